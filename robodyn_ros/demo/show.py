"""What the demo does, step by step."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from robodyn_interfaces.msg import Collision
from robodyn_ros._util.arrays import Array
from robodyn_ros.control.joint_states import JointStateMessage
from robodyn_ros.demo.picture import Outcome, Run
from robodyn_ros.demo.plan import DURATION, Plan
from robodyn_ros.demo.stage import Stage
from robodyn_ros.errors import listing
from robodyn_ros.estimation.collision.tuning import tune
from robodyn_ros.logs import Log
from robodyn_ros.node.messages import nanoseconds

_RATE = 1000.0
_ALL_TERMS = ['inertia', 'coriolis', 'gravity', 'damping', 'friction']
_NOISE = 0.005  # Of each joint's peak torque.
_APPROACH, _SETTLING = 1.0, 1.0
_PUSH_START, _PUSH_LENGTH = 1.9, 0.2


def perform(stage: Stage, plan: Plan, description: str, folder: Path) -> Outcome:
    names = plan.robot.joint_names
    print(f'Robot {plan.robot.model.name!r}, joints: {listing(names)}')
    common = {'robot_description': description, 'joints': names, 'rate': _RATE}
    arm = {'initial_position': plan.pose.tolist()}
    arm['effort_noise'] = (_NOISE * plan.peak_torques()).tolist()
    stage.start('robodyn_ros.node.simulated_arm', common | arm)
    stage.start(
        'robodyn_ros.node', common | plan.command_parameters() | {'reference_source': 'trajectory'}
    )
    stage.wait_for_log(' kernels')
    stage.wait_until(lambda: stage.feedforward, 'the first torque')

    print('\nTracking a fast motion, with the same PD gains')
    without, _ = _track(stage, plan, {'terms': ['gravity']})
    print(f'  PD and gravity:      RMS error {without.rms * 1e3:8.3f} mrad')
    full, rate = _track(stage, plan, {'terms': _ALL_TERMS})
    print(
        f'  PD and feedforward:  RMS error {full.rms * 1e3:8.3f} mrad, '
        f'{without.rms / full.rms:.0f} times less'
    )
    print(f'  Rate held: {rate:.0f} Hz of {_RATE:.0f} Hz, in real time')
    _ask_the_services(stage, len(names))
    return _push(stage, plan, folder, Outcome(without, full))


def _track(
    stage: Stage, plan: Plan, parameters: dict[str, object], push: tuple[str, Array] | None = None
) -> tuple[Run, float]:
    """Run the motion once. Returns it, and the feedforward messages a second of real time."""
    for values in ({'commands.enabled': False}, parameters, {'commands.enabled': True}):
        stage.set_parameters(values)
    stage.wait_until_time(stage.now + round(0.1e9))
    # A first point well before the motion brings the arm to the pose, and lets it settle there.
    approach = stage.now + round(_APPROACH * 1e9)
    start = approach + round(_SETTLING * 1e9)
    times = np.append(-_SETTLING, np.linspace(0.0, DURATION, 61))
    stage.follow(plan.robot.joint_names, approach, times + _SETTLING, *plan.motion(times))
    if push:
        link, wrench = push
        stage.push(link, wrench, start + round(_PUSH_START * 1e9))
        stage.push(link, 0 * wrench, start + round((_PUSH_START + _PUSH_LENGTH) * 1e9))
    stage.wait_until_time(start)
    began, count = time.monotonic(), len(stage.feedforward)
    stage.wait_until_time(start + round(DURATION * 1e9))
    rate = (len(stage.feedforward) - count) / (time.monotonic() - began)

    time_, position, velocity, effort = _arrays(stage.states, start)
    log = Log(tuple(plan.robot.joint_names), time_, position, velocity, effort)
    external = _arrays(stage.external_torques, start) if push else None
    errors = position - plan.motion(time_)[0]
    return Run(start, log, errors, external and (external[0], external[3])), rate


def _arrays(messages: list[JointStateMessage], start: int) -> tuple[Array, Array, Array, Array]:
    """Seconds since `start`, positions, velocities and efforts, over the motion."""
    chosen = [m for m in messages if 0 <= m.stamp - start <= DURATION * 1e9]
    stamps, _, position, velocity, effort = zip(*chosen, strict=True)
    return (
        (np.array(stamps) - start) * 1e-9,
        np.array(position),
        np.array(velocity),
        np.array(effort),
    )


def _ask_the_services(stage: Stage, size: int) -> None:
    mass = stage.call('mass_matrix')
    print('\n~/mass_matrix at the measured pose')
    print(np.array2string(np.reshape(mass.matrix, (size, size)), 100, 3, suppress_small=True))
    fall = stage.call('simulate', duration=0.5, every=10, energy_balance=True)
    print('\n~/simulate: let go of the arm for 0.5 s')
    if not fall.success:
        print(f'  {fall.message}')
        return
    energy, (_, dissipated, residual) = np.reshape(fall.energy, (-1, 3)), fall.balance[-3:]
    print(
        f'  Kinetic energy {energy[0, 0]:.3f} J -> {energy[-1, 0]:.3f} J, '
        f'total {energy[0, 2]:.3f} J -> {energy[-1, 2]:.3f} J'
    )
    print(f'  {dissipated:.3f} J dissipated in the joints, {abs(residual):.1e} J unaccounted for')


def _push(stage: Stage, plan: Plan, folder: Path, outcome: Outcome) -> Outcome:
    print('\nA push on the moving arm, with thresholds tuned on the last run')
    calibration = folder / 'calibration.yaml'
    tune(plan.robot, [outcome.full.log]).calibration.save(calibration)
    link, wrench = plan.push(_PUSH_START)
    run, _ = _track(stage, plan, {'calibration': str(calibration)}, (link, wrench))
    contacts = [m for m in stage.collisions if m.state == Collision.CONTACT]
    first_reports = {
        nanoseconds(m.start): (nanoseconds(m.header.stamp) - run.start) * 1e-9
        for m in contacts[::-1]
    }
    starts = sorted(first_reports.values())
    found = [start for start in starts if start >= _PUSH_START]
    push = f'{np.linalg.norm(wrench[:3]):g} N on link {link!r}'
    if found:
        delay = (found[0] - _PUSH_START) * 1e3
        print(f'  {push}: collision detected after {delay:.0f} ms, on link {contacts[-1].link!r}')
    else:
        print(f'  {push}: not detected')
    print(f'  False alarms before it: {sum(0.0 <= start < _PUSH_START for start in starts)}')
    span = (_PUSH_START, _PUSH_START + _PUSH_LENGTH)
    return replace(outcome, pushed=run, push_span=span, detection=found[0] if found else None)
