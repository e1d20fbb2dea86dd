"""A day in a pick-and-place cell: the running node, its services, and MuJoCo as the arm."""

import numpy as np
from std_srvs.srv import Trigger

from robodyn_interfaces.msg import Collision, Mode
from robodyn_interfaces.srv import ExpectContact, SetPayload, Weigh
from support import cell
from support.ros import PATIENCE, until

REST = np.zeros(7)


class Day:
    """The node and the plant in lockstep, so that the machine's load plays no part."""

    def __init__(self, bench, plant, names):
        self.bench = bench
        self.plant = plant
        self.names = names
        self._commands = []
        self._exchange = bench.lockstep(names, cell.STEP, plant.state, self._commands.append)
        self.modes = bench.listen(Mode, 'robodyn/mode')
        self.collisions = bench.listen(Collision, 'robodyn/collision')
        bench.process.says(' kernels')
        until(lambda: self._exchange(0.2), 'a first command')

    def run(self, seconds):
        for _ in range(round(seconds / cell.STEP)):
            self.plant.step(self._commands[-1])
            assert self._exchange(PATIENCE), self.bench.process.log

    def call(self, kind, service, **fields):
        """Time goes on while the node answers."""
        future = self.bench.start_call(kind, f'robodyn/{service}', **fields)
        until(lambda: self.run(0.01) or future.done(), service)
        assert future.result().success, future.result().message
        return future.result()

    def start_move(self, q, seconds):
        count = len(self.modes)
        self.bench.follow((seconds, q, REST, REST), names=self.names)
        until(lambda: self.run(0.002) or len(self.modes) > count, lambda: self.bench.process.log)

    def move(self, q, seconds):
        self.start_move(q, seconds)
        self.run(seconds + 0.2)

    def reactions(self):
        return [mode for mode in self.modes if mode.mode not in ('hold', 'trajectory', 'idle')]


def test_pick_weigh_carry_and_place_an_unknown_load_then_be_hit(start):
    settings = cell.parameters() | {'collision.reaction': 'stop', 'use_sim_time': True}
    day = Day(start(settings, '-r', '/clock:=clock'), cell.CellPlant(), settings['joints'])
    plant = day.plant
    day.run(0.4)

    def sag(q):
        wanted = cell.calibrated_robot().pose(q, 'tool')[:3, 3]
        return np.linalg.norm(plant.position() - wanted)

    day.call(ExpectContact, 'expect_contact', duration=10.0)
    plant.grasp(1.5, from_table=True)
    day.move(cell.LIFTED, 0.7)
    unweighed = sag(cell.LIFTED)
    load = day.call(Weigh, 'weigh', apply=True).payload
    day.run(0.7)
    print(f'{load.mass:.4f} kg; sag {1e3 * unweighed:.2f} mm, then {1e3 * sag(cell.LIFTED):.2f} mm')
    assert abs(load.mass - 1.5) < 0.05 * 1.5
    assert sag(cell.LIFTED) < 1e-3 < unweighed
    assert any(message.state == Collision.CONTACT for message in day.collisions)
    day.call(ExpectContact, 'expect_contact', duration=0.0)

    day.move(cell.CARRIED, 1.2)
    assert day.collisions[-1].state == Collision.CLEAR
    assert sag(cell.CARRIED) < 1e-3
    assert day.reactions() == []

    day.start_move(cell.LIFTED, 1.2)
    day.run(0.5)
    speed = np.abs(plant.data.qvel).max()
    plant.push((0.0, 30.0, 0.0), 'forearm', (0.0, 0.0, 0.17))
    day.run(0.1)
    plant.push((0.0, 0.0, 0.0), 'forearm')
    day.run(0.6)
    [stop] = day.reactions()
    assert (stop.mode, stop.last_mode, stop.last_cause) == ('stop', 'trajectory', 'a collision')
    assert np.abs(plant.data.qvel).max() < 0.02 < 1.0 < speed
    assert sag(cell.LIFTED) > 0.1

    day.call(Trigger, 'reset_collision')
    day.move(cell.LIFTED, 0.9)
    day.call(ExpectContact, 'expect_contact', duration=10.0)
    day.move(cell.PICK, 0.6)
    plant.release()
    day.call(SetPayload, 'set_payload', link='tool')
    day.move(cell.LIFTED, 0.6)
    day.call(ExpectContact, 'expect_contact', duration=0.0)
    day.run(0.2)
    assert day.collisions[-1].state == Collision.CLEAR
    assert day.reactions() == [stop]
    assert sag(cell.LIFTED) < 1e-3
