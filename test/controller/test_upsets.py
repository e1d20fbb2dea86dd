"""Cancels, bad samples and loads that the model lacks, in closed loop with MuJoCo."""

import numpy as np
import pytest
import yaml

from support.controller import DIRECTIONS, POSE, STEP, Plant, demo_program, move
from support.data import CHECKOUT

_EXAMPLE = yaml.safe_load((CHECKOUT / 'config' / 'route_chained.yaml').read_text())
GAINS = _EXAMPLE['robodyn']['ros__parameters']['commands']
STILL = (POSE, 0.0, 0.0)


@pytest.fixture
def example(started):
    """A core with the gains of the shipped example."""

    def start(is_chained=True, **parameters):
        text = demo_program(commands__kp=GAINS['kp'], commands__kd=GAINS['kd'], **parameters)
        return started(is_chained, text)

    return start


def drive(core, plant, cycles, reference=lambda time: STILL, spoil=lambda cycle, q, v: None):
    """The arm's true positions and velocities. `spoil` may edit what the core is told."""
    path = []
    for cycle in range(cycles):
        state = plant.state
        spoil(cycle, *state)
        assert core.update(state, reference(cycle * STEP))
        plant.step(core.command.effort)
        path.append(plant.state)
    return np.swapaxes(path, 0, 1)


def paced(speed):
    """The move, with this speed in its middle."""
    pace = speed / 1.5
    return lambda time: tuple(x * pace**order for order, x in enumerate(move(time * pace)))


@pytest.mark.parametrize(
    ('rate_limit', 'speed', 'allowed'),
    [(1000.0, 1.5, 0.15), (1000.0, 0.6, 0.04), (500.0, 2.1, 0.27), (200.0, 1.5, 0.27)],
)
def test_a_cancel_brakes_and_does_not_rebound(example, rate_limit, speed, allowed):
    core, plant = example(commands__torque_rate_limit=rate_limit), Plant()
    drive(core, plant, round(0.75 / speed / STEP), paced(speed))
    held = plant.state[0]
    q, v = drive(core, plant, 1000, lambda time: (held, 0.0, 0.0))
    travel, backward = np.abs(q - held).max(), (-DIRECTIONS * v).max()
    print(f'cancel at {speed} rad/s, {rate_limit} N·m/s: {travel:.3f} rad, {backward:.3f} back')
    assert travel < allowed
    assert backward < 0.05
    assert np.abs(q[-1] - held).max() > travel - 0.003
    assert (core.status.text, core.status.level) == ('holding', 0)


@pytest.mark.parametrize('wait', [1, 30, 500], ids=['at once', 'while braking', 'at rest'])
def test_a_goal_after_a_cancel_is_followed(example, wait):
    core, plant = example(), Plant()
    drive(core, plant, 500, move)
    held = plant.state[0]
    drive(core, plant, wait, lambda time: (held, 0.0, 0.0))
    q, v = plant.state

    def goal(time):
        left = max(1.0 - time / 0.5, 0.0)
        return q + (v + 0.01) * (1.0 - left**2) / 4, (v + 0.01) * left, -2 * (v + 0.01) * (left > 0)

    drive(core, plant, 1000, goal)
    assert core.status.text == 'following'
    np.testing.assert_allclose(plant.state[0], goal(1.0)[0], atol=2e-3)


def test_a_goal_that_ends_at_speed_is_still_reached(example):
    """JTC joins points that have positions alone by straight lines."""
    core, plant = example(), Plant()

    def line(time):
        time = np.clip(time - 0.01, 0.0, 0.8004)
        return POSE + 0.5 * DIRECTIONS * time, 0.5 * DIRECTIONS * (0 < time < 0.8004), 0.0

    drive(core, plant, 2500, line)
    assert core.status.text == 'following'
    np.testing.assert_allclose(plant.state[0], line(2.5)[0], atol=3e-3)


@pytest.mark.parametrize('joints', [1, slice(None)], ids=['one joint', 'all joints'])
@pytest.mark.parametrize(('row', 'value'), [(1, 5.0), (1, -1e6), (1, 0.9), (0, 0.0), (0, 1e6)])
@pytest.mark.parametrize('is_chained', [True, False])
def test_one_bad_sample_moves_nothing(example, is_chained, joints, row, value):
    def spoil(cycle, *state):
        if cycle == 20:
            state[row][joints] = value

    q, _ = drive(example(is_chained), Plant(), 200, spoil=spoil)
    assert np.abs(q - POSE).max() < 2e-3


def test_a_burst_of_bad_velocities_trips_the_guard_without_a_lunge(example):
    def spoil(cycle, q, v):
        v[1] += 5.0 * (20 <= cycle < 23)

    q, _ = drive(example(), Plant(), 400, spoil=spoil)
    assert np.abs(q - POSE).max() < 0.01


@pytest.mark.parametrize('bad_cycle', [-1, 0], ids=['at activation', 'just after'])
def test_nor_does_one_bad_velocity_at_the_start(example, bad_cycle):
    core = example()
    core.start(False, (POSE, 3.0 * (bad_cycle == -1)))

    def spoil(cycle, q, v):
        v += 3.0 * (cycle == bad_cycle)

    q, _ = drive(core, Plant(), 400, spoil=spoil)
    assert np.abs(q - POSE).max() < 0.01


@pytest.mark.parametrize('heartbeat', ['idle 0', 'float 0'])
def test_one_bad_position_does_not_reach_a_drive_that_closes_the_loop(started, heartbeat):
    core = started(drive_closes_loop=True)
    core.offer_heartbeat(heartbeat)
    for cycle in range(20):
        core.update((np.zeros(7) if cycle == 10 else POSE,), STILL)
        np.testing.assert_allclose(core.command.position, POSE, atol=1e-9)


@pytest.mark.parametrize(
    ('row', 'joint', 'period'),
    [
        (1, 6, 1),
        (1, 1, 1),
        (0, 6, 1),
        (0, 1, 1),
        (0, slice(None), 1),
        (1, slice(None), 1),
        (1, 6, 2),
        (1, 1, 5),
        (0, 1, 2),
        (0, 1, 5),
        (0, 3, 40),
    ],
)
def test_without_a_fallback_the_arm_is_held_through_nan(example, row, joint, period):
    def spoil(cycle, *state):
        if cycle > 200 and cycle % period == 0:
            state[row][joint] = np.nan

    q, v = drive(example(), Plant(0.05), 1500, spoil=spoil)
    print(f'NaN in row {row} of joint {joint} every {period}: {np.abs(q - POSE).max():.4f} rad')
    assert np.abs(q - POSE).max() < 0.03
    assert np.abs(v[-1]).max() < 0.05


def test_a_velocity_that_is_left_over_does_not_drive_a_lost_joint(started):
    core = started()
    core.update((POSE, 0.5), STILL)
    efforts = []
    for _ in range(1000):
        core.update((POSE * np.nan, 0.5), STILL)
        efforts.append(core.command.effort)
    np.testing.assert_allclose(efforts[-1], efforts[100], atol=1e-9)
    np.testing.assert_allclose(core.command.position, POSE, atol=0.01)


@pytest.mark.parametrize('period', [2, 5])
def test_a_flickering_state_starts_the_fallback(started, period):
    core = started()
    core.offer_fallback(True)
    states = [(POSE, np.nan if cycle % period == 0 else 0.0) for cycle in range(500)]
    assert not all(core.update(state, STILL) for state in states)


@pytest.mark.parametrize('is_chained', [True, False])
def test_a_tight_tracking_guard_does_not_let_a_loaded_arm_sink(example, is_chained):
    plant = Plant()
    plant.model.body_mass[-1] += 3.0
    q, v = drive(example(is_chained, commands__max_tracking_error=0.03), plant, 3000)
    print(f'3 kg that the model lacks: {np.abs(q - POSE).max():.3f} rad')
    assert np.abs(q - POSE).max() < 0.15
    assert np.abs(v[-1]).max() < 0.01
