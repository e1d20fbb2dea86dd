"""What the demo does, step by step."""

import time

import numpy as np

from robodyn_interfaces.msg import Collision
from robodyn_ros.control.joint_states import JointStateMessage
from robodyn_ros.demo.client import DemoClient
from robodyn_ros.demo.picture import DemoResults, TrackingRun
from robodyn_ros.demo.plan import DURATION, PUSH_END, PUSH_START, DemoPlan
from robodyn_ros.errors import listing
from robodyn_ros.estimation.collision.tuning import tune
from robodyn_ros.logs import Log
from robodyn_ros.node.messages import nanoseconds

_RATE = 1000.0
_ALL_TERMS = ['inertia', 'coriolis', 'gravity', 'damping', 'friction']
_NOISE = 0.005  # Of each joint's peak torque.
_APPROACH = 1.0  # Seconds to reach the pose,
_SETTLING = 1.0  # and to settle there.


def run_scenario(client: DemoClient, plan: DemoPlan, description: str) -> DemoResults:
    """Track a motion without and with feedforward, call two services, and detect a push.

    Each step prints its result.

    Args:
        client: Starts the simulated arm and the dynamics node, and talks to them.
        plan: The motion, push and gains.
        description: The URDF or SDF text from which `plan` was made.

    Returns:
        What the plot needs.

    Raises:
        RobodynError: A node died, refused a parameter or did not answer.
    """
    names = plan.robot.joint_names
    print(f'Robot {plan.robot.model.name!r}, joints: {listing(names)}')
    common = {'robot_description': description, 'joints': names, 'rate': _RATE}
    arm = {'initial_position': plan.pose.tolist()}
    arm['effort_noise'] = (_NOISE * plan.peak_torques()).tolist()
    client.start('robodyn_ros.node.simulated_arm', common | arm)
    node = plan.command_parameters() | {'reference_source': 'trajectory'}
    client.start('robodyn_ros.node', common | node)
    client.wait_for_log(' kernels')
    client.wait_until(lambda: client.feedforward, 'the first torque')

    print('\nTracking a fast motion, with the same PD gains')
    gravity_only = _track(client, plan, {'terms': ['gravity']})
    print(f'  PD and gravity:      RMS error {gravity_only.rms * 1e3:8.3f} mrad')
    full = _track(client, plan, {'terms': _ALL_TERMS})
    gain = gravity_only.rms / full.rms
    print(f'  PD and feedforward:  RMS error {full.rms * 1e3:8.3f} mrad, {gain:.0f} times less')
    print(f'  Rate held: {full.rate:.0f} Hz of {_RATE:.0f} Hz, in real time')
    _ask_the_services(client, len(names))
    return DemoResults(gravity_only, full, *_detect_push(client, plan, full.log))


def _track(
    client: DemoClient, plan: DemoPlan, parameters: dict[str, object], is_pushed: bool = False
) -> TrackingRun:
    """Set the dynamics node's parameters, and run the motion once."""
    for values in ({'commands.enabled': False}, parameters, {'commands.enabled': True}):
        client.set_parameters(values)
    client.wait_until_time(client.now + round(0.1e9))
    # A first point well before the motion brings the arm to the pose, and lets it settle there.
    approach = client.now + round(_APPROACH * 1e9)
    start = approach + round(_SETTLING * 1e9)
    times = np.append(-_SETTLING, np.linspace(0.0, DURATION, 61))
    client.follow(plan.robot.joint_names, approach, times + _SETTLING, *plan.motion(times))
    if is_pushed:
        link, wrench = plan.push()
        client.push_arm(link, wrench, start + round(PUSH_START * 1e9))
        client.push_arm(link, np.zeros(6), start + round(PUSH_END * 1e9))
    client.wait_until_time(start)
    began = time.monotonic()
    count = len(client.feedforward)
    client.wait_until_time(start + round(DURATION * 1e9))
    rate = (len(client.feedforward) - count) / (time.monotonic() - began)
    log = _as_log(client.states, start)
    return TrackingRun(start, log, log.position - plan.motion(log.time)[0], rate)


def _as_log(messages: list[JointStateMessage], start: int) -> Log:
    """The messages of the motion that began at `start` ns, with times counted from then."""
    chosen = [message for message in messages if 0 <= message.stamp - start <= DURATION * 1e9]
    stamps, names, position, velocity, effort = map(np.array, zip(*chosen, strict=True))
    return Log(tuple(names[0].tolist()), (stamps - start) * 1e-9, position, velocity, effort)


def _ask_the_services(client: DemoClient, size: int) -> None:
    mass = client.call('mass_matrix')
    print('\n~/mass_matrix at the measured pose')
    print(np.array2string(np.reshape(mass.matrix, (size, size)), 100, 3, suppress_small=True))
    fall = client.call('simulate', duration=0.5, every=10, energy_balance=True)
    print('\n~/simulate: let go of the arm for 0.5 s')
    if not fall.success:
        print(f'  {fall.message}')
        return
    energy = np.reshape(fall.energy, (-1, 3))
    _, dissipated, residual = fall.balance[-3:]
    print(
        f'  Kinetic energy {energy[0, 0]:.3f} J -> {energy[-1, 0]:.3f} J, '
        f'total {energy[0, 2]:.3f} J -> {energy[-1, 2]:.3f} J'
    )
    print(f'  {dissipated:.3f} J dissipated in the joints, {abs(residual):.1e} J unaccounted for')


def _detect_push(client: DemoClient, plan: DemoPlan, free: Log) -> tuple[Log, float | None]:
    """Tune on a `free` run, and push. Return the external torques and the time of detection."""
    print('\nA push on the moving arm, with thresholds tuned on the last run')
    calibration = client.folder / 'calibration.yaml'
    tune(plan.robot, [free]).calibration.save(calibration)
    run = _track(client, plan, {'calibration': str(calibration)}, is_pushed=True)
    contacts = [message for message in client.collisions if message.state == Collision.CONTACT]
    # A contact is reported again and again with the same start. Its first report counts.
    reports: dict[int, float] = {}
    for contact in contacts:
        seconds = (nanoseconds(contact.header.stamp) - run.start) * 1e-9
        reports.setdefault(nanoseconds(contact.start), seconds)
    detection = min((when for when in reports.values() if when >= PUSH_START), default=None)
    false_alarms = [when for when in reports.values() if 0.0 <= when < PUSH_START]
    verdict = 'not detected'
    if detection is not None:
        delay = (detection - PUSH_START) * 1e3
        verdict = f'collision detected after {delay:.0f} ms, on link {contacts[-1].link!r}'
    link, wrench = plan.push()
    print(f'  {np.linalg.norm(wrench[:3]):g} N on link {link!r}: {verdict}')
    print(f'  False alarms before it: {len(false_alarms)}')
    return _as_log(client.external_torques, run.start), detection
