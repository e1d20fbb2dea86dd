"""What the demo does, step by step."""

import time

import numpy as np

from robodyn_ros.demo.cell import carry_into_a_hit, pick
from robodyn_ros.demo.client import DemoClient
from robodyn_ros.demo.picture import DemoResults, TrackingRun
from robodyn_ros.demo.plan import DURATION, DemoPlan
from robodyn_ros.errors import listing
from robodyn_ros.estimation.collision.tuning import tune

_RATE = 1000.0
_ALL_TERMS = ['inertia', 'coriolis', 'gravity', 'damping', 'friction']
_NOISE = 0.005  # Of a joint's peak torque, or of the joints' mean one if that is more.
_APPROACH = 1.0  # Seconds to reach the pose,
_SETTLING = 1.0  # and to settle there.


def run_scenario(client: DemoClient, plan: DemoPlan, description: str) -> DemoResults:
    """Track a motion without and with feedforward, call two services, pick a load, and be hit.

    Each step prints its result.

    Args:
        client: Starts the simulated arm and the dynamics node, and talks to them.
        plan: The motion, load, push and gains.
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
    peaks = plan.peak_torques()
    arm['effort_noise'] = (_NOISE * np.maximum(peaks, peaks.mean())).tolist()
    client.start('robodyn_ros.node.simulated_arm', common | arm)
    node = plan.command_parameters() | {'reference_source': 'trajectory', 'tool': plan.tool}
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

    calibration = client.folder / 'calibration.yaml'
    tune(plan.robot, [full.log]).calibration.save(calibration)
    _restart(client, {'calibration': str(calibration), 'collision.reaction': 'stop'})
    return DemoResults(gravity_only, full, pick(client, plan), carry_into_a_hit(client, plan))


def _restart(client: DemoClient, parameters: dict[str, object]) -> None:
    """Set the dynamics node's parameters while its commands are off."""
    for values in ({'commands.enabled': False}, parameters, {'commands.enabled': True}):
        client.set_parameters(values)
    client.wait_until_time(client.now + round(0.1e9))


def _track(client: DemoClient, plan: DemoPlan, parameters: dict[str, object]) -> TrackingRun:
    """Set the dynamics node's parameters, and run the motion once."""
    _restart(client, parameters)
    # A first point well before the motion brings the arm to the pose, and lets it settle there.
    approach = client.now + round(_APPROACH * 1e9)
    start = approach + round(_SETTLING * 1e9)
    times = np.append(-_SETTLING, np.linspace(0.0, DURATION, 61))
    client.follow(plan.robot.joint_names, approach, times + _SETTLING, *plan.motion(times))
    client.wait_until_time(start)
    began = time.monotonic()
    count = len(client.feedforward)
    client.wait_until_time(start + round(DURATION * 1e9))
    rate = (len(client.feedforward) - count) / (time.monotonic() - began)
    log = client.log(start, 0.0, DURATION)
    return TrackingRun(start, log, log.position - plan.motion(log.time)[0], rate)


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
