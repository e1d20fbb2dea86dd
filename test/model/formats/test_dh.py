import numpy as np
import pytest

from robodyn_ros import Inertia, RobodynError, Robot
from support.oracle import Oracle
from support.robots import LIMIT, assert_close, joint, link, random_state, urdf

RIGHT = np.pi / 2
# The Puma 560 of Corke and Armstrong-Hélouvry (1994): d, a, alpha, mass, centre, moments.
PUMA = [
    (0, 0, RIGHT, 0, (0, 0, 0), (0, 0.35, 0)),
    (0, 0.4318, 0, 17.4, (-0.3638, 0.006, 0.2275), (0.13, 0.524, 0.539)),
    (0.15005, 0.0203, -RIGHT, 4.8, (-0.0203, -0.0141, 0.07), (0.066, 0.086, 0.0125)),
    (0.4318, 0, RIGHT, 0.82, (0, 0.019, 0), (0.0018, 0.0013, 0.0018)),
    (0, 0, -RIGHT, 0.34, (0, 0, 0), (0.0003, 0.0004, 0.0003)),
    (0, 0, 0, 0.09, (0, 0, 0.032), (0.00015, 0.00015, 0.00004)),
]
ROWS = [dict(zip(('d', 'a', 'alpha', 'mass', 'com', 'inertia'), row, strict=True)) for row in PUMA]


def puma_urdf():
    parts, parent = [], 'base'
    for n, (d, a, alpha, *inertial) in enumerate(PUMA, 1):
        parts += [
            f'<link name="hub{n}"/>',
            link(f'link{n}', *inertial),
            joint(f'joint{n}', parent, f'hub{n}', xyz=(0, 0, 0), axis=(0, 0, 1), more=LIMIT),
            joint(f'weld{n}', f'hub{n}', f'link{n}', 'fixed', (a, 0, d), (alpha, 0, 0)),
        ]
        parent = f'link{n}'
    return urdf(*parts)


def test_a_puma_560_equals_its_urdf_twin(backend):
    robot = Robot.from_dh(ROWS, backend=backend)
    twin, (q, v, a) = Oracle(puma_urdf(), robot.joint_names), random_state(robot)
    assert_close(robot.inverse_dynamics(q, v, a), twin.inverse_dynamics(q, v, a), 1e-13)
    assert_close(robot.mass_matrix(q), twin.mass_matrix(q), 1e-13)
    assert_close(robot.pose(q, 'link6'), twin.pose(q, 'link6'), 1e-13)


def test_the_pumas_gravity_load_is_the_published_one():
    # In the nominal pose of Corke's Robotics, Vision and Control.
    load = Robot.from_dh(ROWS, backend='python').gravity_torque(
        np.pi * np.array([0, 1, 4, 0, 1, 0]) / 4
    )
    assert load == pytest.approx([0, 31.6399, 6.0351, 0, 0.0283, 0], abs=5e-4)


def test_a_modified_table_describes_the_same_arm():
    rows = []
    for before, row in zip([{'a': 0, 'alpha': 0}, *ROWS], ROWS, strict=False):
        c, s = np.cos(row['alpha']), np.sin(row['alpha'])
        shift = [[1, 0, 0, row['a']], [0, c, -s, 0], [0, s, c, 0], [0, 0, 0, 1]]
        inertia = Inertia(row['mass'], row['com'], np.diag(row['inertia'])).transformed(shift)
        rows.append({'a': before['a'], 'alpha': before['alpha'], 'd': row['d'], 'inertia': inertia})
    modified = Robot.from_dh(rows, modified=True, backend='python')
    standard, state = Robot.from_dh(ROWS, backend='python'), random_state(modified)
    assert_close(modified.inverse_dynamics(*state), standard.inverse_dynamics(*state))


def test_offsets_sliders_and_names():
    rows = [
        {'theta': RIGHT, 'a': 2, 'name': 'turn', 'damping': 3},
        {'type': 'prismatic', 'd': 1, 'mass': 2},
        {'type': 'fixed', 'a': 1, 'link': 'tool'},
    ]
    robot = Robot.from_dh(rows, backend='python')
    assert robot.joint_names == ['turn', 'joint2']
    assert_close(robot.pose([0, 0.5], 'tool')[:3, 3], [0, 3, 1.5])
    assert_close(robot.inverse_dynamics([0, 0], [1, 0], [1, 0]), [3 + 8, 2 * 9.81])


@pytest.mark.parametrize(
    ('rows', 'cause'),
    [
        ([[0, 0, 0, 0]], 'list of rows'),
        ([{}, {'alfa': 1}], "row 2.*'alfa'.*'alpha'"),
        ([{'a': np.nan}], 'row 1.*a is nan'),
        ([{'type': 'ball'}], "'ball'"),
        ([{'link': 'base'}], 'name'),
        ([{'lower': 1, 'upper': 0}], 'lower'),
        ([{'inertia': Inertia(1), 'mass': 2}], 'own mass'),
    ],
)
def test_a_bad_table_is_refused_with_its_row(rows, cause):
    with pytest.raises(RobodynError, match=cause):
        Robot.from_dh(rows, backend='python')
