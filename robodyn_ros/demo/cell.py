"""The demo's day in a cell: pick an unknown load, weigh it, carry it, and be hit."""

import numpy as np

from robodyn_interfaces.msg import Collision
from robodyn_ros._util.arrays import Array
from robodyn_ros.demo.client import DemoClient, point_mass
from robodyn_ros.demo.picture import HitRun, PickRun
from robodyn_ros.demo.plan import DURATION, PUSH_END, PUSH_START, DemoPlan
from robodyn_ros.motion.playback import ramp
from robodyn_ros.node.messages import nanoseconds

# In seconds.
_NOTICE = 0.2  # For a message to arrive before it is due.
_MOVE = 1.4  # Down to the load, or up with it.
_SETTLING = 0.4
_WINDOW = 30.0  # The first weighing waits for a compiler. The window is closed early.


def pick(client: DemoClient, plan: DemoPlan) -> PickRun:
    """Grasp a load that the node knows nothing of, lift it, and have it weighed and applied.

    Args:
        client: Its node has collision thresholds, and holds the arm at the plan's pose.
        plan: Gives the load and the poses.

    Returns:
        What the plot needs. The results are printed too.
    """
    mass, centre = plan.load()
    print(f'\nPicking an unknown {mass:g} kg, with thresholds tuned on the last run')
    low = plan.pick_pose()
    client.wait_until_time(_move(client, plan, plan.pose, low) + _ns(_MOVE + _SETTLING))
    client.call('expect_contact', duration=_WINDOW)
    grasp = client.now + _ns(_NOTICE)
    for share in np.linspace(0.0, 1.0, 9)[1:]:  # As from a table, the weight comes gradually.
        client.load_arm(plan.tool, share * mass, centre, grasp + _ns(share * _MOVE))
    client.wait_until_time(grasp + _ns(_MOVE))
    lift = _move(client, plan, low, plan.pose)
    client.wait_until_time(lift + _ns(_MOVE + _SETTLING))
    weighing = (client.now - grasp) * 1e-9
    reply = client.call('weigh', apply=True)
    if not reply.success:
        client.call('set_payload', link=plan.tool, inertia=point_mass(mass, centre))
    applied = (client.now - grasp) * 1e-9
    client.wait_until_time(client.now + _ns(3 * _SETTLING))
    client.call('expect_contact', duration=0.0)

    log = client.log(grasp, -_SETTLING, np.inf)
    share = ramp(log.time - (lift - grasp) * 1e-9, _MOVE)[0]
    wanted = plan.tool_positions(low + np.outer(share, plan.pose - low))
    sag = np.linalg.norm(plan.tool_positions(log.position) - wanted, axis=1)
    load = reply.payload
    if reply.success:
        print(f'  ~/weigh: {load.mass:.3f} ± {load.mass_deviation:.3f} kg on link {plan.tool!r}')
    else:
        print(f'  ~/weigh: {reply.message}. So the load is declared instead.')
    before = np.interp(weighing, log.time, sag)
    print(f'  The tool sags by {before * 1e3:.2f} mm before it, and {sag[-1] * 1e3:.2f} mm after')
    return PickRun(log.time, sag, applied, load.mass if reply.success else None)


def carry_into_a_hit(client: DemoClient, plan: DemoPlan) -> HitRun:
    """Carry the load, and push the arm on the way.

    Args:
        client: Its node stops at a collision, and holds the arm at the plan's pose.
        plan: Gives the motion and the push.

    Returns:
        What the plot needs. The results are printed too.
    """
    print('\nCarrying it, until something hits the arm')
    start = client.now + _ns(_NOTICE)
    times = np.linspace(0.0, DURATION, 61)
    client.follow(plan.robot.joint_names, start, times, *plan.carry(times))
    link, wrench = plan.push()
    client.push_arm(link, wrench, start + _ns(PUSH_START))
    client.push_arm(link, np.zeros(6), start + _ns(PUSH_END))
    client.wait_until_time(start + _ns(DURATION))

    contacts = [message for message in client.collisions if message.state == Collision.CONTACT]
    # A contact is reported again and again with the same start. Its first report counts.
    reports: dict[int, float] = {}
    for contact in contacts:
        seconds = (nanoseconds(contact.header.stamp) - start) * 1e-9
        reports.setdefault(nanoseconds(contact.start), seconds)
    detection = min((when for when in reports.values() if when >= PUSH_START), default=None)
    verdict = 'not detected'
    if detection is not None:
        delay = (detection - PUSH_START) * 1e3
        verdict = f'collision detected after {delay:.0f} ms, on link {contacts[-1].link!r}'
    print(f'  {np.linalg.norm(wrench[:3]):g} N on link {link!r}: {verdict}')
    print(f'  False alarms before it: {sum(0.0 <= when < PUSH_START for when in reports.values())}')
    mode = client.modes[-1]
    print(f'  ~/mode: {mode.mode}. The {mode.last_mode} ended because of this: {mode.last_cause}')

    log = client.log(start, 0.0, DURATION)
    speed = _tool_speed(plan, log.position, log.velocity)
    return HitRun(log.time, speed, _tool_speed(plan, *plan.carry(log.time)[:2]), detection)


def _move(client: DemoClient, plan: DemoPlan, first: Array, last: Array) -> int:
    """Send a move from rest to rest, and return when it starts, in ns."""
    start = client.now + _ns(_NOTICE)
    poses = np.array([first, last])
    rest = np.zeros_like(poses)
    client.follow(plan.robot.joint_names, start, np.array([0.0, _MOVE]), poses, rest, rest)
    return start


def _tool_speed(plan: DemoPlan, q: Array, v: Array) -> Array:
    speed: Array = np.linalg.norm(plan.robot.link_velocity(q, v, plan.tool)[:, :3], axis=1)
    return speed


def _ns(seconds: float) -> int:
    return round(seconds * 1e9)
