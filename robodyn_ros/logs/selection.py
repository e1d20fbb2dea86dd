"""Decide which of a robot's joints a log is about."""

from collections.abc import Sequence

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import Problem, listing
from robodyn_ros.logs.channels import Channels
from robodyn_ros.logs.log import STILL, Log, LogError, LogOptions
from robodyn_ros.logs.names import renaming_advice
from robodyn_ros.robot import Robot

_LIGHT = 0.05  # Of the arm's mass.
# Beyond these, an effort in any unit is uninitialized memory or rounding noise.
_LEAST_EFFORT = 1e-8
_LARGEST_EFFORT = 1e15


def choose_joints(channels: Channels, robot: Robot, options: LogOptions) -> tuple[str, ...]:
    """Choose the joints in use: those that become the columns of the `Log`.

    Args:
        channels: The file's columns. Empty ones are removed, and notes are added.
        robot: The robot that was recorded.
        options: `joints`, `need_effort` and `joints_are_inherited` apply here.

    Returns:
        `options.joints`, or else the largest group that is recorded together and has an effort,
        in the robot's order.

    Raises:
        LogError: A joint that is needed has no position, no effort or a dead effort channel.
    """
    channels.columns = {key: x for key, x in channels.columns.items() if not np.isnan(x).all()}
    recorded = dict.fromkeys(joint for joint, _ in channels.columns)
    foreign = [joint for joint in recorded if joint not in robot.model.joints]
    simple = [joint.name for joint in robot.model.coordinate_joints() if not joint.is_compound]
    wanted = list(options.joints or simple)
    if not wanted:
        raise LogError('the robot has no joint of one coordinate for a log to record')
    missing = [joint for joint in wanted if (joint, 'position') not in channels.columns]
    advice = ''
    if foreign and missing:
        advice = f', and the URDF has no {listing(foreign)}: {renaming_advice(foreign, missing)}'
    if missing and (options.joints or missing == wanted):
        raise LogError(f'it has no position for {listing(missing)}{advice}')

    needed = ('position', 'effort') if options.need_effort else ('position',)
    complete = [j for j in wanted if all((j, kind) in channels.columns for kind in needed)]
    if not complete or (options.joints and complete != wanted):
        lacking = [joint for joint in wanted if joint not in complete + missing]
        cause = f'it has no effort for {listing(lacking)}: does the driver report it?'
        raise LogError(f'{cause} If a CSV file has it under another heading, give --columns')
    if not options.joints:
        complete = _largest_group(channels, complete, needed)
    if options.need_effort:
        complete = _with_live_effort(channels, robot, complete, options)
    if not options.joints:
        _report_the_rest(channels, robot, complete, missing, advice)
    return tuple(complete)


def unused_motion(log: Log, robot: Robot) -> list[Problem]:
    """Warn if a part of the arm moved without being in use. A light gripper may.

    Args:
        log: A log that was read for `robot`.
        robot: The whole robot, with the joints that are not in use.

    Returns:
        One `log.unused_motion` warning if such a joint carries over 5% of the arm's mass, or none.
    """
    model = robot.model

    def carried(joint: str) -> float:
        return sum(model.links[link].mass for link in model.links_from(model.joints[joint].child))

    arm = max(map(carried, log.joints))
    heavy = [j for j in log.others if moves(log.others[j]) and carried(j) > _LIGHT * arm]
    message = (
        f'{log.name}: {listing(heavy)} moved without being in use, '
        'so the torques of that motion count as errors of the model'
    )
    return [Problem('log.unused_motion', 'warning', message)] if heavy else []


def moves(position: Array) -> bool:
    """Tell whether a joint's positions, in rad or m, span more than `STILL`. NaN is skipped."""
    return _spread(position) > STILL


def _spread(column: Array) -> float:
    return float(np.nanmax(column) - np.nanmin(column))


def _largest_group(channels: Channels, joints: list[str], needed: Sequence[str]) -> list[str]:
    """An arm and its gripper often send separate messages on one topic."""
    present = {
        joint: np.logical_and.reduce([~np.isnan(channels.columns[joint, q]) for q in needed])
        for joint in joints
    }
    counts = {joint: np.count_nonzero(rows) for joint, rows in present.items()}

    def group(leader: str) -> list[str]:
        half = counts[leader] / 2
        return [j for j in joints if np.count_nonzero(present[j] & present[leader]) >= half]

    return max(map(group, sorted(joints, key=lambda joint: -counts[joint])), key=len)


def _with_live_effort(
    channels: Channels, robot: Robot, joints: list[str], options: LogOptions
) -> list[str]:
    chosen = bool(options.joints) and not options.joints_are_inherited
    efforts = {joint: channels.columns[joint, 'effort'] for joint in joints}
    tiny = [joint for joint in joints if np.nanmax(np.abs(efforts[joint])) < _LEAST_EFFORT]
    for joint in tiny:
        if tiny == joints or moves(channels.columns[joint, 'position']):
            efforts[joint] *= 0.0
    for joint in joints:
        if (largest := np.nanmax(np.abs(efforts[joint]))) > _LARGEST_EFFORT:
            raise LogError(f'the effort of {joint} reaches {largest:.3g}, which is no measurement')
    live = [joint for joint in joints if _spread(efforts[joint]) > 0.0]
    zero = [j for j in joints if j not in live and np.nanmax(efforts[j]) == 0.0]
    if zero == joints and not chosen:
        raise LogError(
            'every effort is zero throughout, or as good as zero, so the effort channel is dead; '
            'if that is the true effort, name the joints with --joints'
        )
    if not live:
        return joints
    dead = [j for j in joints if j not in live and moves(channels.columns[j, 'position'])]
    # Drivers fill in zeros for a gripper that has no sensor.
    grippers = [] if options.joints else [j for j in zero if not _carried_by(robot, j) & set(live)]
    if dead := [joint for joint in dead if joint not in grippers]:
        cause = f'the effort of {listing(dead)} never changes although it moves: a dead channel?'
        if not chosen:
            rest = ','.join(joint for joint in joints if joint not in dead + grippers)
            raise LogError(f'{cause} Leave it out with --joints {rest}')
        channels.note('log.dead', f'{cause} It is used, as --joints says')
    if grippers:
        cause = f'the effort of {listing(grippers)} is zero throughout, as of a dead channel'
        channels.note('log.dead', f'{cause}: it is not in use, unless --joints names it')
    return [joint for joint in joints if joint not in grippers]


def _report_the_rest(
    channels: Channels, robot: Robot, used: list[str], missing: list[str], advice: str
) -> None:
    carriers = [joint for joint in missing if _carried_by(robot, joint) & set(used)]
    if inner := [j for j in carriers if any(j in _carried_by(robot, other) for other in used)]:
        raise LogError(
            f'it has no position for {listing(inner)}, in the middle of the arm'
            + (advice or '; if that stood at zero, name the other joints with --joints')
        )
    if missing:
        message = f'it has no position for {listing(missing)} (held at zero or the nearest limit)'
        channels.note('log.joints', message + advice, 'warning' if carriers or advice else 'info')
    if rest := [joint for joint in robot.joint_names if joint not in used + missing]:
        message = f'not in use, for want of an effort in the same samples: {listing(rest)}'
        is_moving = any(moves(channels.columns.get((j, 'position'), np.zeros(1))) for j in rest)
        channels.note('log.joints', message, 'warning' if is_moving else 'info')


def _carried_by(robot: Robot, joint: str) -> set[str]:
    """The joints further out."""
    links = robot.model.links_from(robot.model.joints[joint].child)
    return {name for name, other in robot.model.joints.items() if other.parent in links}
