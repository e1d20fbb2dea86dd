"""What the controller's core commands, cycle by cycle, for given states and references."""

import numpy as np
import pytest

from support.controller import (
    DEMO_TEXT,
    JOINTS,
    KD,
    KP,
    POSE,
    STEP,
    Core,
    Refused,
    demo_arm,
    demo_program,
)

ROBOT = demo_arm().robot
GRAVITY = ROBOT.gravity_torque(POSE)
REST = np.zeros(7)
ELBOW = np.eye(7)[3]
STILL = (POSE, REST, REST)


def run(core, cycles, measured=(POSE,), reference=None, heartbeat=None, command=None):
    """The effort of each cycle."""
    efforts = []
    for _ in range(cycles):
        if heartbeat:
            assert core.offer_heartbeat(heartbeat)
        if command is not None:
            assert core.offer_command(command)
        core.update(measured, reference)
        efforts.append(core.command.effort)
    return np.array(efforts)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, np.broadcast_to(expected, np.shape(actual)), 0, 1e-9)


@pytest.fixture
def following(started):
    def start(**options):
        core = started(**options)
        run(core, 250, reference=STILL, heartbeat='idle 0')
        assert core.status.text == 'following'
        return core

    return start


@pytest.mark.parametrize('is_chained', [True, False])
def test_it_starts_at_gravity_and_holds_until_it_is_told_more(started, is_chained):
    core = started(is_chained)
    assert_close(core.command.effort, GRAVITY)
    assert_close(run(core, 100), GRAVITY)
    sagged = POSE + 0.01
    assert_close(run(core, 100, (sagged,))[-1], ROBOT.gravity_torque(sagged) - 0.01 * KP)
    assert (core.status.text, core.status.level) == ('holding', 0)


def test_it_does_not_start_from_a_state_that_is_not_finite(started):
    with pytest.raises(Refused, match='not finite'):
        started(pose=POSE * np.nan)


@pytest.mark.parametrize(
    ('joints', 'options', 'cause'),
    [
        ([], {}, 'each joint once'),
        (['a', 'a'], {}, 'each joint once'),
        (['a'], {'command_timeout': 0.0}, 'command_timeout'),
        (['a'], {'deceleration': np.nan}, 'deceleration'),
    ],
)
def test_bad_options_are_refused(bridge, joints, options, cause):
    with pytest.raises(Refused, match=cause):
        Core(bridge, joints, **options)


def test_a_moving_reference_gets_feedforward_and_pd(following):
    core = following()
    v, a = np.full(7, 0.1), np.full(7, 2.0)
    for cycle in range(100):
        wanted = POSE + 1e-4 * cycle
        core.update((POSE, v), (wanted, v, a))
    assert_close(core.command.effort, ROBOT.inverse_dynamics(POSE, v, a) + KP * (wanted - POSE))


def test_the_acceleration_of_a_reference_that_stands_still_is_not_trusted(following):
    assert_close(run(following(), 100, reference=(POSE, REST, np.full(7, -2.0))), GRAVITY)


def test_nor_for_long_is_its_velocity(following):
    assert_close(run(following(), 100, reference=(POSE, REST + 0.3, REST + 2))[-1], GRAVITY)


def test_a_slower_preceding_controller_is_not_taken_to_stand_still(following):
    core = following()
    v = np.full(7, 0.1)
    for cycle in range(100):
        wanted = POSE + 1e-3 * (cycle // 10)
        core.update((wanted, v), (wanted, v, v))
    assert_close(core.command.effort, ROBOT.inverse_dynamics(wanted, v, v))


def test_a_reference_of_positions_alone_is_followed(following):
    absent = REST * np.nan
    efforts = run(following(), 50, reference=(POSE + 0.01, absent, absent))
    assert_close(efforts[-1], GRAVITY + 0.01 * KP)


def test_a_reference_is_taken_up_without_a_jump(started):
    efforts = run(started(), 250, reference=(POSE + 0.09,))
    assert_close(efforts[0], GRAVITY)
    assert_close(efforts[-1], GRAVITY + 0.09 * KP)
    assert np.abs(np.diff(efforts, axis=0)).max() < 0.28


def test_a_distant_reference_is_not_taken_up(started):
    core = started()
    assert_close(run(core, 50, reference=(REST,)), GRAVITY)
    assert core.status.text == 'holding: the reference has yet to rest near the arm'


def test_the_effort_and_its_rate_are_limited_and_a_late_cycle_earns_nothing(following):
    core = following()
    core.update((POSE,), (POSE + 0.4 * ELBOW,), elapsed=0.04)
    assert_close(core.command.effort, GRAVITY + ELBOW)
    efforts = run(core, 200, reference=(POSE - 0.4 * ELBOW,))
    assert np.abs(np.diff(efforts, axis=0)).max() <= 1.0 + 1e-12
    assert efforts[-1, 3] == -110.0
    assert core.status.saturated > 0


@pytest.mark.parametrize(
    ('measured', 'reference', 'cause'),
    [
        ((POSE,), (POSE + 0.51 * ELBOW,), "the tracking error of 'joint4' was too large"),
        ((POSE,), (POSE * np.nan,), 'the reference was not finite'),
        ((POSE,), (POSE, REST, REST + np.inf), 'the reference was not finite'),
    ],
)
def test_a_guard_stops_the_following(following, measured, reference, cause):
    core = following()
    core.update(measured, reference)
    assert (core.status.text, core.status.level) == (f'braking: {cause}', 2)


def test_so_does_the_speed_guard_once_a_second_sample_agrees(following):
    core = following()
    core.update((POSE, 3.4 * ELBOW), STILL)
    assert core.status.text == 'following'
    core.update((POSE, 3.4 * ELBOW), STILL)
    assert (core.status.text, core.status.level) == ("braking: 'joint4' was too fast", 2)


def test_after_a_fault_a_passing_trajectory_is_ignored_and_a_new_goal_is_not(following):
    core = following()
    for offset in np.linspace(0.6, -0.6, 200):
        core.update((POSE,), (POSE + offset, REST - 1.0, REST))
        assert_close(core.command.effort, GRAVITY)
    run(core, 5, reference=(POSE - 0.6,))
    assert core.status.mode == 'holding'
    core.update((POSE,), (POSE, REST + 0.5, REST))
    assert core.status.text == 'following'


def test_an_arm_that_is_dragged_away_does_not_spring_back(started):
    core = started()
    dragged = POSE + 0.6 * ELBOW
    assert_close(run(core, 100, (dragged,))[-1], ROBOT.gravity_torque(dragged))


def test_the_reference_stays_inside_the_limits(started):
    near = POSE + 1.05 * ELBOW  # The elbow's limit is 0.05 rad on.
    core = started(pose=near)
    run(core, 250, (near,), (near,))
    efforts = run(core, 100, (near,), (near + 0.3 * ELBOW,))
    assert_close(efforts[-1], ROBOT.gravity_torque(near) + 0.05 * KP * ELBOW)
    assert 'inside a position limit' in core.status.text


def test_a_continuous_joint_takes_the_short_way(started):
    text = demo_program(robot_description=DEMO_TEXT.replace('"revolute"', '"continuous"'))
    core = started(text=text)
    efforts = run(core, 250, reference=(POSE + 0.01 - 2 * np.pi,))
    assert_close(efforts[-1], GRAVITY + 0.01 * KP)
    assert_close(core.command.position, POSE + 0.01)


@pytest.mark.parametrize(
    'change', [{'payload': 5.0}, {'gravity': [0.0, 0.0, -3.0]}, {'commands__kp': 900.0}], ids=str
)
def test_a_new_program_is_blended_in(following, change):
    core = following()
    reference = (POSE + 0.02,)
    before = run(core, 50, reference=reference)[-1]
    core.offer_program(demo_program(**change))
    efforts = run(core, 210, reference=reference)
    arm = demo_arm(**change)
    after = arm.robot.gravity_torque(POSE) + 0.02 * np.array(arm.kp)
    share = np.minimum(np.arange(210) * STEP / core.options.blend_time, 1.0)
    assert_close(efforts, before + np.outer(share, after - before))


def test_a_change_during_a_blend_is_no_jump_either(following, program):
    core = following()
    core.offer_program(demo_program(payload=5.0))
    before = run(core, 100, reference=STILL)[-1]
    core.offer_program(program)
    efforts = run(core, 210, reference=STILL)
    assert np.abs(efforts[0] - before).max() < 0.2
    assert_close(efforts[-1], GRAVITY)


def test_without_the_node_a_chained_controller_carries_on_and_says_so(following):
    core = following()
    run(core, 510, reference=STILL)
    assert (core.status.mode, core.status.level) == ('following', 1)
    assert 'the node is silent' in core.status.text
    run(core, 1, reference=STILL, heartbeat='idle 0')
    assert (core.status.text, core.status.level) == ('following', 0)


def test_or_it_holds_if_configured_to(following):
    core = following(hold_without_node=True)
    run(core, 495, reference=STILL)
    assert core.status.mode == 'following'
    run(core, 10, reference=STILL)
    assert core.status.text.startswith('holding: no heartbeat')
    assert_close(run(core, 50, reference=(POSE + 0.05,)), GRAVITY)


def test_a_collision_makes_the_arm_float_and_outlasts_the_node(following):
    core = following()
    pushed, v = POSE + 0.05, np.full(7, 0.2)
    efforts = run(core, 100, (pushed, v), STILL, 'float 0')
    assert_close(efforts[-1], ROBOT.gravity_torque(pushed) - KD * v)
    assert core.status.text == 'floating: the node reported a collision'
    assert_close(run(core, 1000, (pushed,), STILL)[-1], ROBOT.gravity_torque(pushed))
    assert core.status.mode == 'holding'
    run(core, 2, (pushed,), STILL, 'idle 0')
    assert core.status.text == 'following'


def test_a_stop_holds_the_arm_until_it_is_reset_and_outlasts_the_node(following):
    core = following()
    pushed = POSE + 0.05
    run(core, 2, (pushed,), STILL, 'idle 0')
    run(core, 100, (pushed,), STILL, 'stop 0')
    assert core.status.text == 'holding: the node reported a collision'
    efforts = run(core, 1000, (pushed + 0.01,), STILL)
    assert_close(efforts[-1], ROBOT.gravity_torque(pushed + 0.01) - 0.01 * KP)
    efforts = run(core, 500, (pushed,), STILL, 'idle 0')
    assert_close(efforts[-1], ROBOT.gravity_torque(pushed))
    run(core, 2, (pushed,), (pushed, REST + 0.01, REST), 'idle 0')
    assert core.status.text == 'following'


@pytest.mark.parametrize('reset_at', [50, 150], ids=['while it runs', 'after its end'])
def test_a_reset_does_not_finish_the_goal_that_a_stop_cut_short(following, reset_at):
    core = following()
    for cycle in range(600):
        speed = ELBOW * 0.1 * (cycle < 100)
        reference = (POSE + ELBOW * 0.1 * STEP * min(cycle, 100), speed, REST)
        is_stopped = 10 <= cycle < reset_at
        efforts = run(core, 1, reference=reference, heartbeat='stop 0' if is_stopped else 'idle 0')
    assert core.status.mode == 'holding'
    assert_close(efforts[-1], GRAVITY)


def test_after_a_stop_the_same_commands_are_taken_and_a_blocked_joint_does_not_press(started):
    core = started(False)
    run(core, 10, (POSE, ELBOW), heartbeat='command 1', command=GRAVITY)
    run(core, 100, (POSE, REST), heartbeat='command 1', command=GRAVITY)
    run(core, 3, (POSE, ELBOW), heartbeat='command 1', command=GRAVITY)
    assert core.status.mode == 'commanded'
    run(core, 1, (POSE, ELBOW), heartbeat='stop 1', command=GRAVITY)
    efforts = run(core, 400, heartbeat='stop 1', command=GRAVITY + 1)
    assert efforts[:, 3].max() > GRAVITY[3] + 5
    assert_close(efforts[-1], GRAVITY)
    assert_close(run(core, 10, heartbeat='command 1', command=GRAVITY + 1)[-1], GRAVITY + 1)


@pytest.mark.parametrize('text', ['', 'float', 'float x', 'float 1 ', 'run 1', 'float -1'])
def test_a_malformed_heartbeat_is_dropped(started, text):
    assert not started().offer_heartbeat(text)


@pytest.mark.parametrize('bad', [np.nan, np.inf, 1e12])
@pytest.mark.parametrize(('policy', 'safe'), [('gravity', GRAVITY), ('zero', REST)])
def test_a_state_that_is_not_finite_gives_the_safe_output_and_then_an_error(
    following, bad, policy, safe
):
    core = following(text=demo_program(commands__stale_policy=policy))
    core.offer_fallback(True)
    run(core, 50, reference=(POSE + 0.01,))
    results = [core.update((REST + bad, REST), STILL) for _ in range(100)]
    assert results.index(False) in (49, 50)
    assert_close(core.command.effort, safe)
    assert core.status.text == "fault: the state of 'joint1' was not finite"
    moved = POSE + 0.3
    assert core.update((moved,), STILL)
    assert_close(run(core, 100, (moved,), STILL)[-1], ROBOT.gravity_torque(moved))


def test_the_joints_that_are_still_measured_are_held(following):
    core = following()
    lost = np.where(ELBOW, np.nan, POSE)
    core.update((lost,), STILL)
    sag = 0.01 * (1 - ELBOW)
    efforts = run(core, 20, (lost + 0.01,), STILL)
    assert_close(efforts[-1], ROBOT.gravity_torque(POSE + sag) - KP * sag)


def test_so_is_a_joint_that_has_lost_only_its_velocity(following):
    efforts = run(following(), 100, (POSE + 0.01, np.where(ELBOW, np.nan, 0.0)), STILL)
    assert_close(efforts[-1], ROBOT.gravity_torque(POSE + 0.01) - KP * 0.01)


def test_commands_pass_through_the_guards(started):
    core = started(False)
    efforts = run(core, 300, command=GRAVITY + 500 * ELBOW)
    assert_close(efforts[0], GRAVITY + ELBOW)
    assert_close(efforts[-1], np.where(ELBOW, 110.0, GRAVITY))
    assert core.status.text == 'commanded'


def test_bad_commands_do_not_feed_the_watchdog(started):
    core = started(False)
    run(core, 5, command=GRAVITY)
    for _ in range(45):
        assert not core.offer_command(GRAVITY[:6])
        assert not core.offer_command(GRAVITY * np.nan)
        core.update((POSE,))
    assert core.status.text == 'holding: no command came within command_timeout'
    run(core, 1, command=GRAVITY)
    assert core.status.mode == 'commanded'


def test_a_command_from_before_the_activation_is_not_used(bridge, program):
    core = Core(bridge, JOINTS)
    core.offer_program(program)
    core.offer_command(GRAVITY + 10)
    core.start(False, (POSE,))
    assert_close(run(core, 10), GRAVITY)


def test_a_node_that_hung_must_be_enabled_anew(started):
    core = started(False)
    run(core, 10, heartbeat='command 7', command=GRAVITY)
    run(core, 1000)
    assert_close(run(core, 50, heartbeat='command 7', command=GRAVITY + 30), GRAVITY)
    assert core.status.stopped_session == 7
    run(core, 1, heartbeat='command 8', command=GRAVITY)
    assert (core.status.text, core.status.stopped_session) == ('commanded', 0)


def test_a_node_that_stops_commanding_leaves_the_arm_held(started):
    core = started(False)
    run(core, 10, heartbeat='command 7', command=GRAVITY)
    assert_close(run(core, 100, heartbeat='idle 7', command=REST), GRAVITY)
    assert (core.status.text, core.status.level) == ('holding', 0)
    run(core, 1, heartbeat='command 7', command=GRAVITY)
    assert core.status.mode == 'commanded'


def test_a_drive_that_closes_the_loop_gets_the_target_and_no_pd_term(following):
    core = following(drive_closes_loop=True)
    v = np.full(7, 0.1)
    run(core, 10, (POSE, v), (POSE + 0.02, v, REST))
    command = core.command
    assert_close(command.effort, ROBOT.inverse_dynamics(POSE, v, REST))
    assert_close([command.position, command.velocity], [POSE + 0.02, v])
    assert_close([command.kp, command.kd], [KP, KD])
    core.offer_heartbeat('float 0')
    run(core, 2, (POSE + 0.3, v), STILL)
    command = core.command
    assert_close([command.position, command.velocity], [POSE + 0.3, REST])
    assert_close([command.kp, command.kd], [REST, KD])


def test_such_a_drive_does_not_resist_torque_commands(started):
    core = started(False, drive_closes_loop=True)
    run(core, 5, (POSE + 0.2, REST + 0.1), command=GRAVITY)
    run(core, 5, (POSE + 0.3, REST + 0.1), command=GRAVITY)
    command = core.command
    assert_close([command.position, command.velocity], [POSE + 0.3, REST + 0.1])
    assert_close([command.kp, command.kd], 0.0)


def test_stopping_leaves_the_safe_output_and_a_restart_goes_on_without_a_jump(following):
    core = following()
    before = run(core, 50, reference=(POSE + 0.02,))[-1]
    core.stop(now=5.0)
    assert_close(core.command.effort, GRAVITY)
    core.start(False, (POSE,), now=5.01)
    assert_close([core.command.effort, *run(core, 50)], before)
    core.stop(now=6.0)
    core.start(False, (POSE,), now=7.0)
    assert_close([core.command.effort, *run(core, 50)], GRAVITY)


def test_the_scale_is_applied_after_the_guards(started):
    scale = np.array([0.1, -0.1, 1.0, 200.0, 1.0, 1.0, 1.0])
    text = demo_program(commands__scale=scale.tolist())
    assert_close(run(started(text=text), 5), scale * GRAVITY)
    core = started(False, text=text)
    efforts = run(core, 300, command=scale * (GRAVITY + 500 * ELBOW)) / scale
    assert_close(efforts[0], GRAVITY + ELBOW)
    assert_close(efforts[-1], np.where(ELBOW, 110.0, GRAVITY))
