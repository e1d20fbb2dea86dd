"""The core in closed loop with MuJoCo, a plant that shares no code with it."""

import numpy as np
import pytest

from support.controller import DIRECTIONS, KD, KP, POSE, STEP, Plant, demo_arm, demo_program, move


def swing(time):
    """The motion of test/node/test_closed_loop.py: up to 2 rad/s and 20 rad/s²."""
    reach, turn = 0.5 * DIRECTIONS, np.pi
    s, c = np.sin(turn * time), np.cos(turn * time)
    curve = (s**4, 4 * turn * s**3 * c, turn**2 * (12 * s**2 * c**2 - 4 * s**4))
    return POSE + reach * curve[0], reach * curve[1], reach * curve[2]


def node_command(arm, state, reference):
    q, v = state
    wanted_q, wanted_v, wanted_a = reference
    feedforward = arm.feedforward.torque(q, v, wanted_a, wanted_v)
    return feedforward + KP * (wanted_q - q) + KD * (wanted_v - v)


def test_it_tracks_as_well_as_the_law_of_the_node(started):
    core, arm = started(), demo_arm()

    def by_core(state, reference):
        core.update(state, reference)
        return core.command.effort

    def tracking_error(command):
        plant, errors = Plant(), []
        for time in np.arange(0, 2.0, STEP):
            plant.step(command(plant.state, swing(time)))
            errors.append(plant.state[0] - swing(time + STEP)[0])
        return np.sqrt(np.mean(np.square(errors)))

    ours, nodes = tracking_error(by_core), tracking_error(lambda *x: node_command(arm, *x))
    print(f'RMS tracking error: {ours:.3g} rad, and {nodes:.3g} rad by the law of the node')
    assert ours < 1.01 * nodes
    assert ours < 1e-3


def test_chained_it_finishes_the_move_without_the_node(started):
    core, plant = started(), Plant()
    for time in np.arange(0, 2.0, STEP):
        if time < 0.5:
            core.offer_heartbeat('idle 0')
        core.update(plant.state, move(time))
        plant.step(core.command.effort)
    assert 'the node is silent' in core.status.text
    np.testing.assert_allclose(plant.state[0], move(1.0)[0], atol=1e-3)


@pytest.mark.parametrize(
    ('death', 'mass_error', 'allowed'),
    [(0.5, 0.0, 0.15), (0.4, 0.0, 0.15), (0.5, 0.1, 0.16), (0.5, -0.1, 0.16)],
    ids=['at full speed', 'speeding up', 'heavier than its model', 'lighter than its model'],
)
def test_unchained_it_stops_the_arm_when_the_node_dies(started, death, mass_error, allowed):
    core, plant, arm = started(False), Plant(mass_error), demo_arm()
    for time in np.arange(0, death, STEP):
        core.offer_heartbeat('command 1')
        core.offer_command(node_command(arm, plant.state, move(time)))
        core.update(plant.state)
        plant.step(core.command.effort)
    at_death, speed = plant.state
    assert np.abs(speed).max() > move(death)[1].max() - 0.01
    modes, travel = [], 0.0
    for _ in range(4000):
        core.update(plant.state)
        plant.step(core.command.effort)
        modes.append(core.status.mode)
        travel = max(travel, np.abs(plant.state[0] - at_death).max())
    delay = (modes.index('braking') + 1) * STEP - core.options.command_timeout
    print(f'braking {delay * 1e3:.0f} ms after the timeout; the arm went {travel:.3f} rad')
    assert delay <= 2 * STEP
    assert travel < allowed
    assert modes[-1] == 'holding'
    assert np.abs(plant.state[1]).max() < 0.01


def test_a_cancel_holds_in_spite_of_a_leftover_acceleration(started):
    core, plant = started(), Plant()
    for time in np.arange(0, 0.5, STEP):
        core.update(plant.state, move(time))
        plant.step(core.command.effort)
    held = plant.state[0]
    for _ in range(6000):
        core.update(plant.state, (held, 0.0, -5.0))
        plant.step(core.command.effort)
    np.testing.assert_allclose(plant.state[0], core.command.position, atol=1e-3)
    assert np.abs(plant.state[0] - held).max() < 0.15


@pytest.mark.parametrize('cycles', [1, 4], ids=['1 kHz', '250 Hz'])
def test_without_gains_it_still_brakes_and_holds(started, cycles):
    text = demo_program(commands__kp=[], commands__kd=[])
    core, plant = started(text=text, period=cycles * STEP), Plant(0.05)
    plant.data.qvel = 1.5 * DIRECTIONS
    core.start(False, plant.state)
    for _ in range(6000 // cycles):
        core.update(plant.state, elapsed=cycles * STEP)
        for _ in range(cycles):
            plant.step(core.command.effort)
    assert core.status.text == 'holding'
    assert np.abs(plant.state[0] - POSE).max() < 0.15
    assert np.abs(plant.state[1]).max() < 0.05  # These gains are soft, and the base still sways.
