"""The core runs the node's compliant laws, on the calibrated arm in MuJoCo."""

import numpy as np
import pytest

from robodyn_ros.control.commander import Phase
from robodyn_ros.control.complying import start_complying
from robodyn_ros.control.modes.compliant import Guide
from robodyn_ros.control.modes.impedance import Impedance
from robodyn_ros.control.realtime import Heartbeat, program_for
from support.cell import PICK, Cell, CellPlant
from support.controller import JOINTS, Core

REST = np.zeros(7)


class Chain:
    """The core behind a trajectory controller that holds the first pose."""

    def __init__(self, bridge, law, is_chained=True, **options):
        self.arm = Cell().pipeline.arm
        self.plant = CellPlant()
        self.core = Core(bridge, JOINTS, **options)
        self.core.offer_program(program_for(self.arm, self.arm.robot.model, law))
        self.core.start(is_chained, self.plant.state()[:2])
        self.run(0.05, 'idle 0')

    def run(self, seconds, heartbeat, reference=(PICK, REST, REST)):
        for _ in range(round(1000 * seconds)):
            assert not heartbeat or self.core.offer_heartbeat(heartbeat)
            self.core.update(self.plant.state()[:2], reference)
            self.plant.step(self.core.command.effort)


@pytest.mark.parametrize('kind', [Guide, Impedance])
def test_it_commands_what_the_node_does(bridge, kind):
    cell = Cell({'commands.torque_rate_limit': 1e9})
    arm = cell.pipeline.arm
    mode = kind(arm)
    mode.compile()
    core = Core(bridge, JOINTS)
    core.offer_program(program_for(arm, arm.robot.model, mode.law))
    state = cell.plant.state()
    core.start(False, state[:2])
    cell.tick(*state)
    start_complying(cell.pipeline, mode, True)
    if kind is Impedance:
        mode.take_target(arm, '', [0.5, 0.1, 0.4], [0.1, 1, 0, 0])
        mode.take_wrench(arm, 'tool', [1, 2, 3, 0.1, 0.2, 0.3], cell.now)
    heartbeat = Heartbeat()
    cell.plant.push((0, 25, -10))
    for _ in range(500):
        _, command = cell.tick(*state)
        if text := heartbeat.next(Phase.ACTIVE, '', mode, cell.now):
            assert core.offer_heartbeat(text)
        core.update(state[:2])
        np.testing.assert_allclose(core.command.effort, command, atol=1e-6)
        cell.plant.step(command)
        state = cell.plant.state()
    assert core.status.text == 'complying'


def test_leaving_holds_the_new_pose_until_a_new_goal(bridge):
    chain = Chain(bridge, 'guide')
    chain.plant.push((0, 10, 0))
    chain.run(0.1, 'law guide 1')
    chain.plant.push((0, 0, 0))
    chain.run(0.4, 'law guide 1')
    left_at = chain.plant.data.qpos.copy()
    assert 0.03 < np.abs(left_at - PICK).max() < 0.1  # Near enough to be pulled back.
    chain.run(1.0, 'idle 1')
    assert chain.core.status.text == 'holding'
    np.testing.assert_allclose(chain.plant.data.qpos, left_at, atol=3e-3)
    chain.run(0.002, 'idle 1', (left_at, REST + 0.01, REST))
    assert chain.core.status.text == 'following'


def test_commands_count_again_afterwards_in_a_controller_that_was_once_chained(bridge):
    chain = Chain(bridge, 'guide')
    chain.core.stop(0.0)
    chain.core.start(False, chain.plant.state()[:2], 5.0)
    chain.run(0.05, 'law guide 1')
    for _ in range(100):
        chain.core.offer_command(chain.core.command.effort)
        chain.run(0.001, 'command 1')
    assert chain.core.status.mode == 'commanded'


@pytest.mark.parametrize('event', ['silence', 'speed', 'restart', 'bad state'])
def test_once_something_has_ended_it_the_arm_stays_held_and_the_node_is_told(bridge, event):
    chain = Chain(bridge, 'guide')
    core = chain.core
    chain.run(0.05, 'law guide 7')
    assert core.status.mode == 'complying'
    if event == 'silence':
        chain.run(0.6, None)
    elif event == 'restart':
        core.stop(0.0)
        core.start(True, chain.plant.state()[:2], 5.0)
    else:
        for _ in range(3):
            core.update((PICK, REST + (9.0 if event == 'speed' else np.nan)))
    chain.run(0.8, 'law guide 7')
    assert (core.status.mode, core.status.stopped_session) == ('holding', 7)
    chain.run(0.01, 'law guide 8')
    assert (core.status.mode, core.status.stopped_session) == ('complying', 0)


@pytest.mark.parametrize('heartbeat', ['law impedance 1', 'law guide 1 0.5'])
def test_without_the_law_that_is_asked_for_it_holds(bridge, heartbeat):
    chain = Chain(bridge, 'guide')
    chain.run(0.2, heartbeat)
    assert chain.core.status.mode == 'holding'


def test_a_new_program_keeps_the_target_and_one_without_the_law_holds(bridge):
    chain = Chain(bridge, 'impedance', is_chained=False, drive_closes_loop=True)
    heartbeat = 'law impedance 1' + ' 0' * 15
    start = chain.plant.position()
    chain.plant.push((0, 10, 0))
    chain.run(1.0, heartbeat)
    chain.core.offer_program(program_for(chain.arm, chain.arm.robot.model, 'impedance'))
    chain.run(0.5, heartbeat)
    np.testing.assert_allclose(chain.plant.position() - start, [0, 0.02, 0], atol=2e-3)
    assert not chain.core.command.kp.any()
    chain.core.offer_program(program_for(chain.arm, chain.arm.robot.model))
    chain.run(0.002, heartbeat)
    assert chain.core.status.mode in ('braking', 'holding')


@pytest.mark.parametrize(
    'text',
    ['law', 'law guide', 'law guide 1 nan', 'law guide 1  2', 'law a 1' + ' 0' * 33, 'idle 1 2'],
)
def test_a_malformed_request_is_dropped(bridge, text):
    assert not Core(bridge, JOINTS).offer_heartbeat(text)
