"""Noisy logs of an arm whose true values are known. Pinocchio gives its rigid-body torques."""

from dataclasses import dataclass, replace

import numpy as np

from robodyn_ros.logs import Log
from support.oracle import Oracle
from support.robots import joint, link, urdf

NAMES = [f'j{index}' for index in range(6)]
_AXES = [(0, 0, 1), (0, 1, 0), (0, 1, 0), (1, 0, 0), (0, 1, 0), (1, 0, 0)]
_ORIGINS = [(0, 0, 0.2), (0, 0.1, 0.1), (0.4, 0, 0), (0.2, -0.1, 0), (0.2, 0, 0), (0.1, 0, 0)]
_MASSES = np.array([5.0, 6.0, 3.0, 1.5, 1.0, 0.4])
_LIMIT = '<limit lower="-3" upper="3" effort="150" velocity="3"/>'


def arm(error=0.0, payload=0.0, more=(), inertial=link):
    """Six joints and a fixed tool. `error` scatters the masses and their centres."""
    random = np.random.default_rng(1)
    parts = []
    for index, mass in enumerate(_MASSES * (1 + error * random.uniform(-1, 1, 6))):
        com = np.array([*_ORIGINS[1:], (0.05, 0, 0)][index]) / 2 + error * random.normal(0, 0.05, 3)
        parent = f'l{index - 1}' if index else 'base'
        parts += [
            inertial(f'l{index}', mass, com, mass * np.array([0.004, 0.007, 0.008])),
            joint(
                NAMES[index],
                parent,
                f'l{index}',
                xyz=_ORIGINS[index],
                axis=_AXES[index],
                more=_LIMIT,
            ),
        ]
    parts += [
        inertial('tool', 0.3, (0, 0.01, 0.03), (4e-4, 4e-4, 3e-4)),
        joint('flange', 'l5', 'tool', 'fixed', xyz=(0.08, 0, 0), rpy=(0.3, 1.5, 0), more=''),
    ]
    if payload:
        parts += [
            link('load', payload, PAYLOAD_COM, (0, 0, 0)),
            joint('mount', 'tool', 'load', 'fixed', xyz=(0, 0, 0), more=''),
        ]
    return urdf(*parts, *more)


PAYLOAD_COM = (0.05, -0.03, 0.08)
SIZES = np.array([1.0, 1.2, 0.7, 0.25, 0.2, 0.15])


@dataclass(frozen=True)
class Plant:
    """A geared arm. With `gearing` at zero it senses its torques beyond the gears."""

    description: str = arm(error=0.2)
    gearing: float = 1.0
    coupling: tuple = ()
    scale: object = 1.0
    noise: float = 0.3

    @property
    def drives(self):
        """Rotor inertia, damping, friction and offset, by joint."""
        return np.outer(SIZES, [0.5, 4.0, 6.0, 0.4]) * self.gearing

    def torque(self, q, v, a):
        oracle = Oracle(self.description, NAMES)
        rigid = np.array([oracle.inverse_dynamics(*row) for row in zip(q, v, a, strict=True)])
        ratios = np.eye(6)
        for drive, other, ratio in self.coupling:
            ratios[drive, other] = ratio
        rotor, damping, friction, _ = self.drives.T
        speed = v @ ratios.T
        taken = rotor * (a @ ratios.T) + damping * speed + friction * np.tanh(speed / 0.01)
        return rigid + taken @ ratios

    def effort(self, q, v, a):
        return (self.torque(q, v, a) + self.drives[:, 3]) * self.scale

    def log(self, seconds=30.0, rate=100.0, seed=0, amplitude=1.0):
        random = np.random.default_rng(seed)
        time = np.arange(0.0, seconds, 1 / rate)
        omega = 2 * np.pi * random.uniform([0.03, 0.1, 0.3], [0.08, 0.25, 0.6], (6, 3))
        size = np.reshape(amplitude, (-1, 1)) * [1.2, 0.6, 0.2]
        phase = time[:, None, None] * omega + random.uniform(0, 7, (6, 3))
        q, v, a = (
            (size * omega**order * np.sin(phase + order * np.pi / 2)).sum(axis=2)
            for order in range(3)
        )
        effort = self.effort(q, v, a)
        effort += random.normal(size=q.shape) * self.noise * SIZES * np.abs(self.scale)
        q, v = q + random.normal(0, 1e-5, q.shape), v + random.normal(0, 2e-3, q.shape)
        return Log(tuple(NAMES), time, q, v, effort, name=f'run{seed}')

    def but(self, **changes):
        return replace(self, **changes)

    def miss(self, robot):
        """The RMS error of the predicted effort, as a share of the effort, in unseen states."""
        q, v, a = np.random.default_rng(7).uniform(-2, 2, (3, 200, 6))
        true = self.effort(q, v, a) / self.scale
        predicted = robot.with_joints(NAMES).predicted_effort(q, v, a) / self.scale
        return np.linalg.norm(predicted - true) / np.linalg.norm(true)


def write_csv(path, log):
    quantities = ('position', 'velocity', 'effort')
    header = ['time', *(f'{name}.{quantity}' for quantity in quantities for name in log.joints)]
    table = np.column_stack([log.time, *(getattr(log, quantity) for quantity in quantities)])
    np.savetxt(path, table, '%.8g', ',', header=','.join(header), comments='')
    return str(path)
