"""Write small and random URDFs."""

import numpy as np

from robodyn_ros import Robot

LIMIT = '<limit lower="-3" upper="3" effort="50" velocity="5"/>'


def words(values):
    return ' '.join(repr(float(value)) for value in values)


def link(name, mass=1.0, com=(0.1, 0.0, 0.05), moments=(0.02, 0.03, 0.04), rpy=(0, 0, 0)):
    xx, yy, zz = moments
    return (
        f'<link name="{name}"><inertial><origin xyz="{words(com)}" rpy="{words(rpy)}"/>'
        f'<mass value="{mass}"/>'
        f'<inertia ixx="{xx}" ixy="0" ixz="0" iyy="{yy}" iyz="0" izz="{zz}"/></inertial></link>'
    )


def joint(
    name, parent, child, kind='revolute', xyz=(0.3, 0, 0), rpy=(0, 0, 0), axis=(0, 1, 0), more=LIMIT
):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{words(xyz)}" rpy="{words(rpy)}"/><axis xyz="{words(axis)}"/>{more}</joint>'
    )


def urdf(*parts):
    return '\n'.join(['<robot name="test">', '<link name="base"/>', *parts, '</robot>'])


ARM_PARTS = (
    link('upper', 2.0),
    link('fore', 1.5),
    joint('shoulder', 'base', 'upper'),
    joint('elbow', 'upper', 'fore', rpy=(0.4, 0, 0)),
)
ARM = urdf(*ARM_PARTS)


def random_urdf(seed, size=7, mimic=False, losses=False):
    """A branching tree of every joint type, its joints listed in a shuffled order."""
    random = np.random.default_rng(seed)
    links, joints, moving = [], [], []
    for index in range(size):
        half_sizes = random.uniform(0.05, 0.3, 3) ** 2
        mass = random.uniform(0.2, 5.0)
        moments = mass * (half_sizes.sum() - half_sizes) / 3
        com, rpy = random.normal(0, 0.1, 3), random.uniform(-3, 3, 3)
        links.append(link(f'link{index}', mass, com, moments, rpy))
        kinds = ['revolute', 'revolute', 'continuous', 'prismatic', 'fixed']
        kind = 'revolute' if index in (0, size - 1) else random.choice(kinds)
        more = '<limit lower="-100" upper="100" effort="50" velocity="5"/>'
        if kind != 'fixed':
            if mimic and moving and (index == size - 1 or random.random() < 0.3):
                multiplier, offset = random.uniform(-1.5, 1.5, 2)
                leader = random.choice(moving)
                more += f'<mimic joint="{leader}" multiplier="{multiplier}" offset="{offset}"/>'
            damping, friction = losses * random.random(2)
            more += f'<dynamics damping="{damping}" friction="{friction}"/>'
            moving.append(f'joint{index}')
        parent = f'link{random.integers(max(0, index - 2), index)}' if index else 'base'
        xyz, rpy = random.normal(0, 0.2, 3), random.uniform(-3, 3, 3)
        axis = random.normal(size=3) if random.random() < 0.5 else -np.eye(3)[index % 3]
        joints.append(joint(f'joint{index}', parent, f'link{index}', kind, xyz, rpy, axis, more))
    return urdf(*links, *random.permutation(joints))


def random_state(robot, seed=0, rows=()):
    """q, v and a."""
    state = np.random.default_rng(seed).uniform(-1, 1, (3, *rows, robot.nv))
    return (
        state if robot.nq == robot.nv else (robot.integrate(robot.neutral(), state[0]), *state[1:])
    )


def assert_close(actual, expected, tolerance=1e-9):
    """Relative to the largest expected entry."""
    expected = np.asarray(expected)
    assert np.shape(actual) == expected.shape
    scale = max(np.abs(expected).max(initial=0.0), 1e-5)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, equal_nan=False)


def with_calibration(description, found):
    return Robot.from_urdf(description, calibration=found.calibration.to_mapping())
