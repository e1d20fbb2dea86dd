"""Picking, weighing and placing an unknown load, in closed loop against MuJoCo."""

import numpy as np
import pytest

from robodyn_ros.control.weighing import Weigher, WeighingSnapshot, describe
from robodyn_ros.estimation.collision import State
from support.cell import CARRIED, LIFTED, PICK, Cell, calibrated_robot


def sag(cell, q):
    """How far the tool is below where the pose `q` puts it, in m."""
    return calibrated_robot().pose(q, 'tool')[2, 3] - cell.plant.position()[2]


def test_an_unknown_load_is_picked_weighed_carried_and_placed():
    cell = Cell({'collision.reaction': 'stop'})
    cell.pipeline.expect_contact(3.0)
    cell.plant.grasp(1.5, from_table=True)
    assert 'too little motion' in cell.weigh(apply=True).reason
    cell.move(LIFTED, 1.0)
    assert cell.monitor.state is State.CONTACT
    assert sag(cell, LIFTED) > 0.015

    found = cell.weigh(apply=True)
    assert found.mass == pytest.approx(1.5, rel=0.05)
    assert 'vague in z' in describe(found, 'tool')
    cell.run(0.06)
    assert cell.monitor.state is State.CLEAR
    cell.pipeline.expect_contact(0.0)
    cell.run(1.5)  # Static friction lets go of the last millimetre slowly.
    assert abs(sag(cell, LIFTED)) < 1e-3

    cell.move(CARRIED, 1.2)
    assert abs(sag(cell, CARRIED)) < 1e-3
    cell.move(LIFTED, 1.2)
    cell.pipeline.expect_contact(1.6)
    cell.move(PICK, 1.0)
    cell.plant.release()
    cell.run(0.3)
    cell.set_payload('tool', 0.0)
    cell.move(LIFTED, 1.0)
    assert (cell.pipeline.reaction.kind, cell.monitor.state) == ('', State.CLEAR)
    assert cell.weigh().is_empty


def test_a_load_that_stopped_the_arm_can_be_weighed_and_the_stop_reset():
    cell = Cell({'collision.reaction': 'stop'})
    cell.start_move(LIFTED, 1.0)
    cell.run(0.3)
    cell.plant.grasp(1.5)
    cell.run(1.0)
    assert cell.pipeline.reaction.kind == 'stop'
    assert cell.weigh(apply=True).mass == pytest.approx(1.5, rel=0.05)
    cell.run(0.1)
    cell.pipeline.reset_collision()
    cell.run(0.5)
    assert cell.pipeline.reaction.kind == ''


def test_a_hit_just_after_the_load_is_applied_stops_the_arm():
    cell = Cell({'collision.reaction': 'stop'})
    cell.plant.grasp(1.5)
    cell.set_payload('tool', 1.5, (0.02, -0.01, 0.05))
    cell.run(0.03)
    assert cell.monitor.state is State.CLEAR
    cell.plant.push((0.0, 15.0, 0.0), 'forearm')
    cell.run(0.06)
    assert cell.pipeline.reaction.kind == 'stop'


def test_the_margin_of_a_weighed_load_hides_no_light_push_and_goes_with_it():
    cell = Cell({'collision.reaction': 'stop'})
    plain = cell.monitor.thresholds
    cell.pipeline.expect_contact(1.2)
    cell.plant.grasp(1.5, (0.0, 0.0, 0.15), from_table=True)
    cell.move(LIFTED, 1.0)
    cell.weigh(apply=True)
    cell.move(CARRIED, 1.2)
    cell.start_move(LIFTED, 1.5)
    cell.run(0.6)
    assert cell.pipeline.reaction.kind == ''
    cell.plant.push((0.0, 0.0, -6.0))
    cell.run(0.07)
    assert cell.pipeline.reaction.kind == 'stop'
    cell.plant.push((0.0, 0.0, 0.0))
    cell.plant.release()
    cell.set_payload('tool', 0.0)
    cell.run(1.2)
    np.testing.assert_allclose(cell.monitor.thresholds[:2], plain[:2], rtol=0.15)


def test_the_published_estimate_outlasts_an_applied_payload_and_names_obstacles():
    cell = Cell()
    follower = Weigher()

    def follow(link='tool'):
        return follower.weigh(WeighingSnapshot.of(cell.pipeline), link)

    cell.plant.grasp(1.0)
    cell.move(LIFTED, 1.0)
    found = follow()
    cell.set_payload('tool', found.mass, found.centre)
    cell.pipeline.recent.ring.popleft()
    assert follow() is found
    np.testing.assert_allclose(found.mass, 1.0, rtol=0.05)
    assert 'unknown link' in follow('gripper').reason
    cell.wait(1.0)
    assert 'stale' in follow().reason
