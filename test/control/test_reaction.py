"""What a contact does to an arm in MuJoCo, and the ways out of it."""

import numpy as np
import pytest

from robodyn_ros import RobodynError
from robodyn_ros.estimation.collision import State
from robodyn_ros.motion.trajectory import Waypoint
from support.cell import CARRIED, LIFTED, PICK, Cell

STOP = {'collision.reaction': 'stop'}
NO_GAINS = {'commands.kp': 0, 'commands.kd': 0}


def mode_of(cell):
    return cell.pipeline.supervisor.mode.name


def swing(time):
    """The first joint speeds up to 1 rad/s within half a second."""
    speeding = min(time, 0.5)
    turn = np.eye(7)[0]
    position = PICK + turn * (speeding**2 + time - speeding)
    return Waypoint(0, position, turn * 2 * speeding, turn * 2.0 * (time < 0.5))


@pytest.mark.parametrize('source', ['trajectory', 'acceleration', 'controller_state'])
def test_a_hit_stops_the_arm_and_it_is_held_until_the_reset(source):
    gains = NO_GAINS if source == 'acceleration' else {}
    cell = Cell(STOP | gains | {'reference_source': source})
    pipeline = cell.pipeline
    began = cell.now

    def drive(_):
        point = swing(cell.now - began)
        if source == 'acceleration':
            pipeline.take_acceleration(point.accelerations, cell.now)
        elif source == 'controller_state':
            pipeline.take_controller_state(cell.names, point, cell.now)

    if source == 'trajectory':
        cell.follow(*[(time, *swing(time)[1:]) for time in np.arange(0.1, 2.0, 0.1)])
    cell.run(0.7, drive)
    at_hit, speed, _ = cell.plant.state()
    assert speed[0] > 0.5
    cell.plant.push((0, -40, 0))
    cell.run(0.06, drive)
    assert mode_of(cell) == 'stop'
    cell.plant.push((0, 0, 0))
    cell.run(1.0, drive)
    held = cell.reference()
    assert abs(cell.plant.data.qpos[0] - at_hit[0]) < 0.15
    assert np.abs(cell.plant.data.qvel).max() < 0.01
    assert 'is stopped after a collision' in pipeline.supervisor.mode.refusal

    pipeline.reset_collision()
    cell.run(0.5)
    assert mode_of(cell) == 'hold'
    assert cell.reference() == held


def test_after_a_stop_an_arm_without_gains_is_still_held_once_it_was_dragged_away():
    changes = {'reference_source': 'acceleration', 'commands.max_tracking_error': 0.05}
    cell = Cell(NO_GAINS | changes)
    cell.pipeline.stop('a test')
    cell.run(0.2)
    cell.plant.push((0, 40, 0))
    cell.run(0.3)
    assert 'tracking error' in cell.pipeline.supervisor.last_cause
    cell.plant.push((0, 0, 0))
    cell.run(1.0)
    assert mode_of(cell) == 'hold'


def test_a_stopped_arm_does_not_press_on_what_it_hit():
    cell = Cell(STOP)
    cell.start_move(CARRIED, 1.5)
    forces = []

    def wall(_):
        forces.append(2e4 * max(cell.plant.position()[1] - 0.25, 0.0))
        cell.plant.push((0, -forces[-1], 0))

    cell.run(1.5, wall)
    assert mode_of(cell) == 'stop'
    assert max(forces) > 100
    assert forces[-1] < 0.25 * max(forces)


@pytest.mark.parametrize('gains', [{}, NO_GAINS], ids=['with gains', 'without'])
@pytest.mark.parametrize(('mass', 'verb'), [(1.5, 'sank'), (-1.5, 'rose')])
def test_floating_notices_a_runaway_and_holds(mass, verb, gains):
    cell = Cell(gains | {'collision.reaction': 'float'})
    height = cell.plant.position()[2]
    cell.plant.push((0, 0, -9.81 * mass))
    cell.run(3.0)
    assert mode_of(cell) == 'stop'
    assert f'the tool {verb}' in cell.pipeline.reaction.refusal
    assert abs(cell.plant.position()[2] - height) < 0.07
    assert np.abs(cell.plant.data.qvel).max() < 0.01


def test_a_floating_arm_can_still_be_pushed_aside():
    cell = Cell(NO_GAINS | {'collision.reaction': 'float'})
    cell.plant.push((0, 20, 0))
    cell.run(0.15)
    cell.plant.push((0, 0, 0))
    cell.run(1.0)
    assert mode_of(cell) == 'float'
    assert cell.plant.position()[1] > 0.06


def test_an_expected_contact_is_reported_and_does_nothing_else():
    cell = Cell(STOP)
    cell.pipeline.expect_contact(1.0)
    cell.plant.push((0, 0, 30))
    cell.run(0.3)
    assert (cell.monitor.state, mode_of(cell)) == (State.CONTACT, 'hold')
    cell.plant.push((0, 0, 0))
    cell.run(1.5)
    assert (cell.monitor.latched, mode_of(cell)) == (False, 'hold')


@pytest.mark.parametrize('ending', ['time', 'request'])
def test_a_contact_that_outlasts_its_window_causes_the_reaction(ending):
    cell = Cell(STOP)
    cell.pipeline.expect_contact(0.3 if ending == 'time' else 30.0)
    cell.plant.grasp(1.5)
    cell.run(0.29)
    assert mode_of(cell) == 'hold'
    if ending == 'request':
        cell.pipeline.expect_contact(0.0)
    cell.run(0.02)
    assert mode_of(cell) == 'stop'


def test_there_is_a_way_out_of_a_contact_that_goes_on():
    cell = Cell(STOP)
    cell.plant.grasp(1.5)
    cell.run(0.5)
    with pytest.raises(RobodynError, match=r'goes on.*expect_contact'):
        cell.pipeline.reset_collision()
    cell.pipeline.expect_contact(5.0)
    cell.run(0.1)
    with pytest.raises(RobodynError, match='is stopped after a collision'):
        cell.start_move(LIFTED, 0.5)
    cell.pipeline.reset_collision()
    cell.move(LIFTED, 0.5)
    assert mode_of(cell) == 'trajectory'
    assert cell.reference().position == pytest.approx(LIFTED)


def test_a_steady_contact_can_be_tared_away():
    cell = Cell(STOP)
    cell.plant.push((0, 0, -20))
    cell.run(1.5)
    cell.monitor.tare(in_contact=True)
    cell.run(0.5)
    cell.pipeline.reset_collision()
    cell.run(0.5)
    assert (cell.monitor.state, mode_of(cell)) == (State.CLEAR, 'hold')


@pytest.mark.parametrize('duration', [-1.0, 30.1, np.inf, np.nan])
def test_the_window_is_bounded(duration):
    with pytest.raises(RobodynError, match='from 0 to 30 s'):
        Cell().pipeline.expect_contact(duration)


def test_a_trajectory_controller_is_told_to_stop_again_while_it_moves():
    cell = Cell(STOP | {'reference_source': 'controller_state'})
    stop = cell.pipeline.controller_stop
    names = [*cell.names, 'gripper']
    requests = []

    def controller(speed):
        def publish(time):
            point = Waypoint(0, [*PICK, speed * time], [0.0] * 7 + [speed], ())
            cell.pipeline.take_controller_state(names, point, cell.now)
            requests.extend(filter(None, [stop.wanted]))
            stop.wanted = None

        return publish

    cell.run(0.1, controller(0.0))
    assert not requests
    cell.plant.push((0, 0, 30))
    cell.run(1.0, controller(0.0))
    ((joints, end),) = requests
    assert (joints, end.positions, end.velocities) == (names, [*PICK, 0.0], [0.0] * 8)
    cell.run(0.5, controller(1.0))
    assert len(requests) == 4
    assert requests[1][1].positions[-1] == pytest.approx(0.5 * end.time, abs=2e-3)
