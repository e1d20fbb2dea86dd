"""~/inverse_kinematics on a real node, with Pinocchio as the judge."""

import numpy as np
from geometry_msgs.msg import Inertia, Point, Pose, Quaternion

from robodyn_interfaces import srv
from support.bench import NAMES, joint_state
from support.oracle import Oracle, pin
from support.robots import ARM

ORACLE = Oracle(ARM, NAMES)
Q = np.array([0.3, -0.8])


def message(q):
    x, y, z, *turn = pin.SE3ToXYZQUAT(pin.SE3(ORACLE.pose(np.array(q), 'fore'))).tolist()
    orientation = Quaternion(**dict(zip('xyzw', turn, strict=True)))
    return Pose(position=Point(x=x, y=y, z=z), orientation=orientation)


def ask(bench, **fields):
    fields = {'link': 'fore', 'target': message(Q)} | fields
    return bench.call(srv.InverseKinematics, 'robodyn/inverse_kinematics', **fields)


def test_it_solves_from_a_given_or_the_measured_state_and_knows_the_payload(start):
    bench = start()
    assert 'the request has no state' in ask(bench).message
    reply = ask(bench, state=joint_state([0.0, 0.0]))
    assert (reply.success, reply.message, reply.joint_names) == (True, '', NAMES)
    np.testing.assert_allclose(reply.position, Q, atol=1e-5)
    assert max(reply.position_error, reply.orientation_error) <= 1e-6

    bench.stream_state([0.0, 1.0], [0.0, 0.0])
    bench.ticks_pass(3)
    reply = ask(bench, axes=['x', 'y', 'z'], nearby_only=True, tolerance=1e-10)
    np.testing.assert_allclose(reply.position, [Q[0], 1.0], atol=1e-8)
    reply = ask(bench, axes=['x', 'y', 'z'], posture=[0.0, -2.0])
    np.testing.assert_allclose(reply.position, [Q[0], -2.0], atol=1e-5)

    reply = ask(bench, axes=['z'], tool=Pose(position=Point(x=0.2)), solutions=3)
    rows = np.reshape(reply.position, (3, 2))
    heights = [(ORACLE.pose(q, 'fore') @ [0.2, 0, 0, 1])[2] for q in rows]
    np.testing.assert_allclose(heights, message(Q).position.z, atol=1e-6)

    assert ask(bench, within_effort=True).success
    assert bench.call(
        srv.SetPayload, 'robodyn/set_payload', link='fore', inertia=Inertia(m=30.0)
    ).success
    reply = ask(bench, within_effort=True)
    assert not reply.success
    assert 'effort limits' in reply.message


def test_a_miss_and_a_bad_request_get_the_reason(start):
    bench = start()
    state = joint_state([0.0, 0.0])
    reply = ask(bench, state=state, target=Pose(position=Point(x=2.0)))
    assert (reply.success, len(reply.position)) == (False, 2)
    assert 'out of reach' in reply.message
    assert abs(reply.position_error - 1.4) < 1e-3
    beyond = {'state': joint_state([2.9, 0.0]), 'target': message([-2.9, 0.0])}
    assert 'next to the state' in ask(bench, nearby_only=True, **beyond).message
    assert ask(bench, **beyond).success
    for fields, cause in [
        ({'link': ''}, "unknown link ''"),
        ({'target': Pose(orientation=Quaternion(w=0.0))}, 'target: the length of the quaternion'),
        ({'target': Pose(position=Point(x=np.nan))}, 'is nan'),
        ({'axes': ['up']}, "unknown axis 'up'"),
        ({'posture': [0.0]}, 'posture has the wrong length'),
        ({'tolerance': -1.0}, 'tolerance must be at least'),
        ({'solutions': 10**6}, 'from 1 to 1000'),
        ({'solutions': 2, 'nearby_only': True}, 'gives one solution'),
    ]:
        reply = ask(bench, state=state, **fields)
        assert (reply.success, len(reply.position)) == (False, 0)
        assert cause in reply.message
        assert np.isnan(reply.position_error)
