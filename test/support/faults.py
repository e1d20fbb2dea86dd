"""The node's decisions in closed loop with MuJoCo, over a link that spoils the joint states."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
import yaml

from robodyn_ros.control.joint_states import JointStateMessage
from support.data import CHECKOUT
from support.pipeline import Rig

mujoco = pytest.importorskip('mujoco')

TEXT = (CHECKOUT / 'config' / 'demo_arm.urdf').read_text()
DEMO = yaml.safe_load((CHECKOUT / 'config' / 'demo.yaml').read_text())
POSE = np.array(DEMO['simulated_arm']['ros__parameters']['initial_position'])
SETTINGS = DEMO['robodyn']['ros__parameters'] | {'robot_description': TEXT, 'rate': 1000}
SETTINGS |= {f'commands.{name}': value for name, value in SETTINGS.pop('commands').items()}
STEP = 1e-3
KINDS = ('degrees', 'counts', 'zeros', 'glitches', 'sign', 'unit', 'stall')


class Fault(NamedTuple):
    kind: str
    start: float
    end: float


def random_faults(seed, duration, count=4):
    """They may overlap."""
    random = np.random.default_rng(seed)
    starts = random.uniform(0.3, duration - 1.0, count)
    lengths = random.choice([0.03, 0.15, 0.3, 0.5], count)
    return list(map(Fault, random.choice(KINDS, count), starts, starts + lengths))


def run(faults, duration, are_missing=False, swing=0.0):
    """The arm's positions and speeds at each step.

    The arm is heavier than its model, so it sags without the PD term. With `are_missing`, every
    message that a fault would spoil, hold up or add is left out instead.
    """
    model = mujoco.MjModel.from_xml_string(TEXT)
    model.opt.timestep, model.opt.integrator = STEP, mujoco.mjtIntegrator.mjINT_RK4
    model.body_mass *= 1.02
    data = mujoco.MjData(model)
    data.qpos = POSE
    rig = Rig(SETTINGS, 'auto')
    backlog, history = deque(), []
    for index in range(round(duration / STEP)):
        rig.wait(STEP)
        kinds = {fault.kind for fault in faults if fault.start <= index * STEP < fault.end}
        q, v = data.qpos.copy(), data.qvel.copy()
        q *= np.degrees(1) if 'degrees' in kinds else 4096 if 'counts' in kinds else 1
        v *= (-1 if 'sign' in kinds else 1) * (np.degrees(1) if 'unit' in kinds else 1)
        stamp = round(rig.now * 1e9)
        backlog.append(JointStateMessage(stamp, rig.names, q.tolist(), v.tolist()))
        # A link that returns sends its backlog twenty times as fast as it was made.
        messages = [] if 'stall' in kinds else [backlog.popleft() for _ in range(len(backlog))[:20]]
        if are_missing:
            is_spoiled = kinds - {'zeros', 'glitches'}
            messages = [] if is_spoiled else [x for x in messages if x.stamp == stamp]
        if 'zeros' in kinds and index % 20 == 0 and not are_missing:
            messages.append(JointStateMessage(stamp + 1000, rig.names, [0.0] * 7))
        if 'glitches' in kinds and index % 30 == 0 and messages and not are_missing:
            spike = np.array(messages[-1].position) + 1.5 * np.eye(7)[index % 7]
            messages.append(replace(messages[-1], position=spike.tolist(), stamp=stamp + 2000))
        for message in messages:
            rig.pipeline.take_state(message, rig.now)
        if index == 100 and swing:
            rest = np.zeros(7)
            rig.follow((duration - 0.5, POSE + swing, rest, rest))
        if (command := rig.pipeline.tick()[1]) is not None:
            data.qfrc_applied = command
        mujoco.mj_step(model, data)
        history.append([data.qpos.copy(), data.qvel.copy()])
    return np.swapaxes(history, 0, 1)
