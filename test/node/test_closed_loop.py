"""The running node against MuJoCo, a plant that shares no code with it."""

import numpy as np
import pytest
import yaml

from support.data import CHECKOUT
from support.ros import until

TEXT = (CHECKOUT / 'config' / 'demo_arm.urdf').read_text()
DEMO = yaml.safe_load((CHECKOUT / 'config' / 'demo.yaml').read_text())
POSE = np.array(DEMO['simulated_arm']['ros__parameters']['initial_position'])
SETTINGS = DEMO['robodyn']['ros__parameters']
STEP, DURATION = 1e-3, 2.0


def motion(time):
    """Every joint swings 0.5 rad out and back in a second, at up to 2 rad/s and 20 rad/s²."""
    reach, turn = 0.5 * np.array([1, 1, 1, -1, -1, 1, 1]), np.pi
    s, c = np.sin(turn * time), np.cos(turn * time)
    curve = (s**4, 4 * turn * s**3 * c, turn**2 * (12 * s**2 * c**2 - 4 * s**4))
    return POSE + reach * curve[0], reach * curve[1], reach * curve[2]


def tracking_error(start, terms):
    """RMS, in lockstep under simulated time, so that the machine's load plays no part."""
    mujoco = pytest.importorskip('mujoco')
    model = mujoco.MjModel.from_xml_string(TEXT)
    model.opt.timestep, model.opt.integrator = STEP, mujoco.mjtIntegrator.mjINT_RK4
    data = mujoco.MjData(model)
    data.qpos = POSE
    timing = {'use_sim_time': True, 'commands.max_speeds': 99, 'commands.max_tracking_error': 9}
    bench = start(
        SETTINGS | timing | {'robot_description': TEXT, 'terms': terms}, '-r', '/clock:=clock'
    )
    names, commands = SETTINGS['joints'], []
    exchange = bench.lockstep(names, STEP, lambda: (data.qpos, data.qvel), commands.append)
    until(lambda: exchange(0.2), 'a first command')
    bench.follow(*((t, *motion(t)) for t in np.arange(0, DURATION + 0.01, 0.05)), names=names)
    bench.status('commands', 0, 'active')
    bench.status('commands')
    errors = []
    for index in range(round(DURATION / STEP)):
        data.qfrc_applied = commands[-1]
        mujoco.mj_step(model, data)
        errors.append(data.qpos - motion((index + 1) * STEP)[0])
        assert exchange(30)
    assert bench.status('commands')[1]['references discarded'] == '0'
    return np.sqrt(np.mean(np.square(errors)))


def test_feedforward_cuts_the_tracking_error_tenfold(start):
    # The PD term is given gravity, which is the harder comparison.
    without, with_it = tracking_error(start, ['gravity']), tracking_error(start, SETTINGS['terms'])
    print(f'RMS tracking error: {without:.3g} rad without, {with_it:.3g} rad with feedforward')
    assert with_it < without / 10
