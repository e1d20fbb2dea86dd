import os
import signal
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Inertia, Vector3

from robodyn_interfaces import srv
from robodyn_ros import Robot
from support.bench import NAMES, joint_state, trajectory
from support.robots import ARM, ARM_PARTS, assert_close, joint, link, urdf
from support.ros import PATIENCE, until

ROBOT = Robot.from_urdf(ARM, backend='python')
Q, V, A = [0.3, -0.8], [1.0, -0.5], [2.0, 3.0]


def test_answers_equal_the_librarys_for_a_given_and_for_the_measured_state(start):
    bench = start()
    given = joint_state([5, *Q[::-1]], [5, *V[::-1]], names=['extra', *NAMES[::-1]])
    for state in (given, joint_state([], names=[])):
        reply = bench.call(srv.MassMatrix, 'robodyn/mass_matrix', state=state)
        assert (reply.success, reply.joint_names) == (True, NAMES)
        assert_close(reply.matrix, ROBOT.mass_matrix(Q).ravel())
        reply = bench.call(
            srv.InverseDynamics, 'robodyn/inverse_dynamics', state=state, acceleration=A
        )
        assert_close(reply.torque, ROBOT.inverse_dynamics(Q, V, A))
        reply = bench.call(srv.ForwardDynamics, 'robodyn/forward_dynamics', state=state, torque=A)
        assert_close(reply.acceleration, ROBOT.forward_dynamics(Q, V, A))
        for fields, options in [
            ({}, {}),
            ({'torques': A}, {'torque': A}),
            (
                {'torques': A + V, 'torque_times': [0.0, 0.1]},
                {'torque': [A, V], 'torque_times': [0, 0.1]},
            ),
        ]:
            request = {'state': state, 'duration': 0.25, 'step': 0.002, 'every': 10} | fields
            reply = bench.call(srv.Simulate, 'robodyn/simulate', **request)
            expected = ROBOT.simulate(Q, V, 0.25, 0.002, every=10, **options)
            assert reply.success
            for name in ('time', 'position', 'velocity', 'energy'):
                assert_close(getattr(reply, name), np.ravel(getattr(expected, name)))
        bench.stream_state(Q, V)
        bench.ticks_pass(3)


def test_other_joints_are_held_still_even_if_they_move_no_mass(start):
    grip = joint('grip', 'fore', 'finger', 'prismatic')
    text = urdf(
        *ARM_PARTS, link('finger'), grip, '<link name="tip"/>', joint('idle', 'finger', 'tip')
    )
    bench = start({'robot_description': text, 'joints': NAMES})
    state = joint_state([*Q, 0.2], [*V, 7], names=[*NAMES, 'grip'])
    reply = bench.call(srv.ForwardDynamics, 'robodyn/forward_dynamics', state=state)
    weld = joint('grip', 'fore', 'finger', 'fixed', xyz=(0.3, 0.2, 0))
    welded = Robot.from_urdf(urdf(*ARM_PARTS, link('finger'), weld), backend='python')
    assert_close(reply.acceleration, welded.forward_dynamics(Q, V, [0, 0]))
    assert bench.set_parameters({'joints': [*NAMES, 'idle']}).successful
    reply = bench.call(srv.Simulate, 'robodyn/simulate', state=joint_state([0, 0, 0], names=[]))
    assert not reply.success
    assert "'idle' moves no mass" in reply.message


def test_a_bad_request_gets_the_reason(start):
    bench = start({'robot_description': None})
    assert 'robot description' in bench.call(srv.MassMatrix, 'robodyn/mass_matrix').message
    assert bench.set_parameters({'robot_description': ARM}).successful
    good = joint_state(Q)
    for fields, cause in [
        ({}, 'waiting for shoulder, elbow'),
        ({'state': joint_state([1], names=['elbow'])}, 'lacks the joints shoulder'),
        ({'state': joint_state([1])}, 'wrong length'),
        ({'state': joint_state([1, np.nan])}, "'elbow' is nan"),
        ({'state': joint_state(Q, [0, np.inf])}, 'v[1] is inf'),
        ({'state': good, 'step': 0.0}, 'step'),
        ({'state': good, 'duration': np.nan}, 'duration'),
        ({'state': good, 'duration': 1e7, 'every': 10**9}, 'steps are past the limit'),
        ({'state': good, 'duration': 2000.0}, 'past the size limit'),
        ({'state': good, 'torques': [1.0]}, 'wrong length'),
        ({'state': good, 'torques': [1.0, np.nan]}, 'nan'),
        ({'state': good, 'torques': A, 'torque_times': [0.0, 1.0]}, 'wrong length'),
        ({'state': good, 'torques': A + A, 'torque_times': [1.0, 0.0]}, 'increase'),
        ({'state': good, 'torque_times': [0.0]}, '0 values for 1 torque_times'),
    ]:
        reply = bench.call(srv.Simulate, 'robodyn/simulate', **fields)
        assert not reply.success
        assert cause in reply.message
    reply = bench.call(srv.Simulate, 'robodyn/simulate', state=good, torques=[1e100, 0.0])
    assert not reply.success
    assert reply.problems[-1].code == 'sim.diverged'
    assert len(reply.position) == 2 * len(reply.time) > 0


def test_long_simulations_hold_up_nothing_else_and_their_queue_is_bounded(start):
    bench = start(CC='no-such-compiler')
    bench.stream_state(Q)
    bench.ticks_pass(3)
    request = {'duration': 4000.0, 'every': 10**6}
    futures = []
    while not any(future.done() for future in futures):
        futures.append(bench.start_call(srv.Simulate, 'robodyn/simulate', **request))
        assert bench.call(srv.MassMatrix, 'robodyn/mass_matrix').success
        assert len(futures) < 20
    assert 'busy' in next(future for future in futures if future.done()).result().message
    assert bench.set_parameters({'gravity': [0, 0, 0]}).successful
    bench.feedforward_reaches([0, 0])
    assert not futures[0].done()


def test_the_process_that_simulates_is_replaced_if_it_dies_and_never_outlives_the_node(start):
    bench = start(CC='no-such-compiler')
    request = {'state': joint_state(Q), 'step': 1e-3, 'every': 10**6}

    def busy_child():
        assert bench.call(srv.Simulate, 'robodyn/simulate', duration=0.01, **request).success
        (child,) = bench.process.children()
        future = bench.start_call(srv.Simulate, 'robodyn/simulate', duration=4000.0, **request)
        threads = Path(f'/proc/{child}/task')
        bench.call(srv.MassMatrix, 'robodyn/mass_matrix', state=joint_state(Q))
        until(lambda: len(list(threads.iterdir())) > 1, 'the start of the simulation')
        return child, future

    def is_running(pid):
        try:
            return bool(Path(f'/proc/{pid}/cmdline').read_bytes())
        except OSError:
            return False

    child, future = busy_child()
    os.kill(child, signal.SIGKILL)
    until(future.done, 'a reply')
    assert not future.result().success
    assert 'status -9' in future.result().message
    child, _ = busy_child()
    bench.process.stop(signal.SIGKILL)
    until(lambda: not is_running(child), "the child's end")


def test_ctrl_c_to_the_whole_group_with_simulations_waiting_leaves_nothing(start):
    bench = start(CC='no-such-compiler')
    request = {'state': joint_state(Q), 'duration': 4000.0, 'step': 1e-3, 'every': 10**6}
    for _ in range(4):
        bench.start_call(srv.Simulate, 'robodyn/simulate', **request)
    until(bench.process.children, 'the start of the child')
    os.killpg(bench.process.popen.pid, signal.SIGINT)
    assert bench.process.popen.wait(PATIENCE) == 0
    assert 'Traceback' not in bench.process.log
    with pytest.raises(ProcessLookupError):
        os.killpg(bench.process.popen.pid, 0)


def test_a_payload_is_replaced_refused_or_cleared(start):
    bench = start()
    bench.stream_state(Q)

    def set_payload(link, **inertia):
        return bench.call(
            srv.SetPayload, 'robodyn/set_payload', link=link, inertia=Inertia(**inertia)
        )

    assert set_payload('fore', m=5.0).success
    moments = {'ixx': 0.2, 'iyy': 0.3, 'izz': 0.4, 'ixy': 0.05}
    assert set_payload('fore', m=2.0, com=Vector3(x=0.2), **moments).success
    loaded = ROBOT.with_payload(
        'fore', 2, (0.2, 0, 0), [[0.2, 0.05, 0], [0.05, 0.3, 0], [0, 0, 0.4]]
    )
    assert "'hand'" in set_payload('hand', m=1.0).message
    assert 'negative' in set_payload('fore', m=-1.0).message
    assert 'nan' in set_payload('fore', m=np.nan).message
    assert 'triangle' in set_payload('fore', m=1.0, ixx=1.0).message
    assert bench.set_parameters({'rate': 120}).successful
    bench.feedforward_reaches(loaded.gravity_torque(Q))
    assert_close(
        bench.call(srv.MassMatrix, 'robodyn/mass_matrix').matrix, loaded.mass_matrix(Q).ravel()
    )
    assert set_payload('fore').success
    bench.feedforward_reaches(ROBOT.gravity_torque(Q))


def test_trajectory_effort_keeps_the_order_holds_the_terms_and_names_the_limits(start):
    bench = start({'terms': ['inertia', 'coriolis']})
    hard = [900.0, 0.0]
    points = [
        (t, Q[::-1], v[::-1], a[::-1]) for t, v, a in ((0, V, A), (1, V, hard), (2, [0, 6], A))
    ]
    request = trajectory(*points, names=NAMES[::-1])
    reply = bench.call(srv.TrajectoryEffort, 'robodyn/trajectory_effort', trajectory=request)
    assert (reply.success, reply.trajectory.joint_names) == (True, NAMES[::-1])
    weightless = ROBOT.with_gravity([0, 0, 0])
    for point, (_, q, v, a) in zip(reply.trajectory.points, points, strict=True):
        assert list(point.positions) == q
        assert_close(point.effort, weightless.inverse_dynamics(q[::-1], v[::-1], a[::-1])[::-1])
    messages = {problem.code: problem.message for problem in reply.problems}
    assert (
        "'shoulder' passes its effort limit [-50, 50] at point 1 (t = 1 s)"
        in messages['limit.effort']
    )
    assert "'elbow' passes its velocity limit [-5, 5] at point 2" in messages['limit.velocity']

    request.joint_names[0] = 'knee'
    reply = bench.call(srv.TrajectoryEffort, 'robodyn/trajectory_effort', trajectory=request)
    assert (reply.success, "'knee'" in reply.message) == (False, True)


def test_a_simulation_states_its_accuracy_and_can_compensate_gravity(start):
    bench = start()
    request = {'state': joint_state(Q, V), 'duration': 0.5, 'step': 0.05}
    assert np.isnan(bench.call(srv.Simulate, 'robodyn/simulate', **request).position_error)
    options = {'tolerance': 1e-8, 'energy_balance': True}
    reply = bench.call(srv.Simulate, 'robodyn/simulate', **request, **options)
    exact = ROBOT.simulate(Q, V, 0.5, 1e-4)
    assert reply.substeps > 1
    assert 0 < reply.position_error < 1e-8
    np.testing.assert_allclose(reply.position[-2:], exact.position[-1], rtol=0, atol=1e-8)
    assert np.abs(np.reshape(reply.balance, (11, 3))).max() < 1e-6
    request['state'] = joint_state(Q)
    reply = bench.call(srv.Simulate, 'robodyn/simulate', **request, gravity_compensation=True)
    assert_close(reply.position[-2:], Q)
