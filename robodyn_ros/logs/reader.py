"""Read a log for a robot: find its format, choose the joints, and mend what can be mended."""

import os
import zlib
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros._util.files import PathLike
from robodyn_ros.errors import ArgumentError, listing, unknown
from robodyn_ros.logs import frozen, stated_units, strays, timeline, units
from robodyn_ros.logs.channels import QUANTITIES, Channels
from robodyn_ros.logs.log import TIME_UNITS, Log, LogError, LogOptions, stretches
from robodyn_ros.logs.names import JointNameMap
from robodyn_ros.logs.selection import choose_joints
from robodyn_ros.robot import Robot

FORMATS = ('bag', 'csv_file')
"""The modules of this folder that read a format. The first that recognises a path reads it.

Each has `recognises(path) -> bool` and `read(path, names, options) -> Channels`.
"""


def read_log(path: PathLike, robot: Robot, options: LogOptions | None = None) -> Log:
    """Read a bag or a CSV file, mend what can be mended, and refuse the rest.

    docs/logs.md lists the formats, and what is mended and refused.

    Args:
        path: A bag's folder or file, or a CSV file.
        robot: The robot that was recorded. Its joint names, kinds and limits are used.
        options: The choice of joints, topic, units and time span.

    Returns:
        The samples in SI units. The columns follow `options.joints`, or else the robot's order.

    Raises:
        LogError: The file cannot be read or does not suit the robot. The message names the file,
            and the option that would mend it if there is one.
        ArgumentError: `options` names an unknown time unit, or a joint that a log cannot hold.
    """
    options = options or LogOptions()
    if options.time_unit not in (None, *TIME_UNITS):
        raise ArgumentError(unknown('time unit', options.time_unit, TIME_UNITS))
    if options.joints:
        chosen = robot.model.with_coordinates(options.joints, {}).coordinate_joints()
        if compound := [joint.name for joint in chosen if joint.is_compound]:
            raise ArgumentError(f'a log holds joints of one coordinate, unlike {listing(compound)}')
    file = Path(os.path.expanduser(path))
    try:
        formats = (import_module(f'robodyn_ros.logs.{name}') for name in FORMATS)
        read = next(module.read for module in formats if module.recognises(file))
        channels = read(file, _name_map(robot, options), options)
        joints = choose_joints(channels, robot, options)
        _mend(channels, robot, joints, options)
    except (OSError, EOFError, zlib.error) as error:
        raise LogError(f'cannot read {path}: {getattr(error, "strerror", None) or error}') from None
    except LogError as error:
        raise LogError(f'{path}: {error}') from None
    return _assemble(channels, robot, joints, file.absolute().name)


def _name_map(robot: Robot, options: LogOptions) -> JointNameMap:
    order = [joint.name for joint in robot.model.coordinate_joints() if not joint.is_compound]
    chosen = () if options.joints_are_inherited else options.joints or ()
    return JointNameMap(list(robot.model.joints), options.rename, order, chosen)


def _mend(channels: Channels, robot: Robot, joints: tuple[str, ...], options: LogOptions) -> None:
    independent = (*robot.joint_names, *robot.model.held)
    known = {name for name in independent if not robot.model.joints[name].is_compound}
    channels.columns = {key: column for key, column in channels.columns.items() if key[0] in known}
    timeline.keep_samples_of(channels, joints)
    in_use = [robot.model.joints[name] for name in joints]
    recorded = [
        robot.model.joints[name]
        for (name, quantity), column in channels.columns.items()
        if quantity == 'position' and not np.isnan(column).all()
    ]
    time_is_stated = stated_units.convert(channels, recorded, options.degrees)
    timeline.put_in_order(channels)
    if not time_is_stated:
        units.require_seconds(channels)
    if not options.degrees and len(channels.time) > 1:
        units.require_radians(channels, in_use)
    # A real joint has stops. A simulated one, as `torques` reads it, may slide on.
    if options.need_effort and len(channels.time) > 1:
        recorded = [j for j in recorded if units.keep_metres(channels, j, j.name in joints)]
        strays.refuse_counts(channels, in_use)
        strays.drop_second_publisher(channels, in_use)
    for joint in recorded:  # Before anything interpolates over a jump.
        units.unwrap(channels, joint)
    timeline.fill_holes(channels, joints)
    timeline.drop_duplicates(channels)
    timeline.crop(channels, options.start, options.end)
    if len(channels.time) < 2:
        raise LogError('it has fewer than two complete samples')
    if options.need_effort:
        frozen.drop_frozen(channels, joints)
    units.settle_velocities(channels, in_use, time_is_stated, options.degrees)
    if gaps := stretches(channels.time)[1:]:
        row = gaps[0].start
        length = channels.time[row] - channels.time[row - 1]
        message = f'gaps: {len(gaps)}, the first of {length:.3g} s before {channels.place(row)}'
        channels.note('log.gaps', f'{message}; nothing is filtered across them', 'info')


def _assemble(channels: Channels, robot: Robot, joints: tuple[str, ...], name: str) -> Log:
    def table(quantity: str) -> Array:
        # Column by column in memory, so that each source is freed as its copy is made.
        values = np.empty((len(channels.time), len(joints)), order='F')
        for index, joint in enumerate(joints):
            values[:, index] = channels.columns.pop((joint, quantity), np.nan)
        return values

    position, velocity, effort = map(table, QUANTITIES)
    others = {
        joint: np.nan_to_num(column, copy=False, nan=robot.model.joints[joint].home)
        for (joint, _), column in channels.columns.items()
    }
    contact = None if channels.contact is None else np.nan_to_num(channels.contact) != 0.0
    problems = tuple(replace(p, message=f'{name}: {p.message}') for p in channels.problems)
    samples = (channels.time, position, velocity, effort, contact)
    return Log(joints, *samples, others, name, problems, channels.without_velocity)
