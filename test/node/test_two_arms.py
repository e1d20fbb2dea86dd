"""The example of two arms in one description, with MuJoCo as both of them."""

import numpy as np
import pytest
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64MultiArray

from support.bench import Bench, joint_state, trajectory
from support.data import CHECKOUT
from support.ros import until

TEXT = (CHECKOUT / 'config' / 'two_arms.urdf').read_text()
NAMES = {side: [f'{side}_shoulder', f'{side}_elbow'] for side in ('left', 'right')}
STEP = 2_000_000  # ns


@pytest.fixture
def bench():
    bench = Bench()
    yield bench
    bench.close()


def test_each_arm_follows_its_own_trajectory_while_the_other_moves(spawn, bench):
    mujoco = pytest.importorskip('mujoco')
    model = mujoco.MjModel.from_xml_string(TEXT)
    model.opt.timestep = STEP * 1e-9
    data = mujoco.MjData(model)
    data.qpos = start = np.array([0.6, 1.0, 0.6, 1.0])
    arguments = ['--params-file', CHECKOUT / 'config' / 'two_arms.yaml']
    for topic in ('joint_states', '/clock'):
        arguments += ['-r', f'{topic}:={bench.namespace}/{topic.lstrip("/")}']
    parameters = {'robot_description': TEXT, 'use_sim_time': True}
    nodes = [spawn('dynamics_node', f'/{side}', parameters, *arguments) for side in NAMES]
    commands = [bench.listen(Float64MultiArray, f'/{side}/robodyn/commands') for side in NAMES]
    clock = iter(range(10**9, 10**12, STEP))

    def exchange():
        now = next(clock)
        names = NAMES['left'] + NAMES['right']
        bench.send('joint_states', joint_state(data.qpos, data.qvel, names=names, stamp=now))
        bench.send('clock', Clock(clock=Time(nanoseconds=now).to_msg()))

    def run(steps):
        for _ in range(steps):
            counts = np.array([len(sent) for sent in commands])
            exchange()
            until(lambda counts=counts: (counts < [len(sent) for sent in commands]).all(), 'both')
            data.qfrc_applied = [*commands[0][-1].data, *commands[1][-1].data]
            mujoco.mj_step(model, data)

    until(lambda: exchange() or all(commands), 'commands from both nodes')
    goal = start + np.array([0.4, -0.3, -0.3, 0.4])
    for side, end in zip(NAMES, goal.reshape(2, 2), strict=True):
        move = trajectory((0.5, end, (0, 0), (0, 0)), names=NAMES[side])
        bench.send(f'/{side}/robodyn/joint_trajectory', move)
        run(100)
    assert 0.02 < abs(data.qpos[0] - start[0]) < 0.39, 'the left arm is still on its way'
    run(300)
    np.testing.assert_allclose(data.qpos, goal, atol=2e-3)
    assert [node.lines_with('WARN', 'trajectory') for node in nodes] == [[], []]
