import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.codegen import columns
from robodyn_ros.kernels import symbols
from support.robots import assert_close, random_state, random_urdf


@pytest.mark.parametrize('floating_base', [False, True])
def test_columns_equal_the_whole_kernels(monkeypatch, backend, floating_base):
    text = random_urdf(1, size=5, mimic=True, losses=True)

    def load():
        robot = Robot.from_urdf(text, backend=backend, floating_base=floating_base)
        return robot.with_payload('base', 2.0).with_spring('joint0', 3.0)

    whole = load()
    q, v, a = random_state(whole, rows=(3,))
    mass, derivatives = whole.mass_matrix(q), whole.inverse_dynamics_derivatives(q, v, a[0])
    monkeypatch.setattr(columns, '_MOST_PAIRS', dict.fromkeys(columns._MOST_PAIRS, 0))
    deep = load()
    assert_close(deep.mass_matrix(q), mass)
    assert_close(deep.inverse_dynamics_derivatives(q, v, a[0]), derivatives)
    single = deep.mass_matrix(q[0])
    assert_close(single, mass[0])
    assert (single == single.T).all()
    assert ('mass_matrix',) not in deep._kernels._bound
    with pytest.raises(RobodynError, match=r'^q must have shape'):
        deep.mass_matrix([0.0])


def test_a_deep_tree_agrees_with_pinocchio():
    from support.oracle import Oracle

    text = random_urdf(0, size=120)
    robot = Robot.from_urdf(text, backend='python')
    assert columns.is_too_deep(robot.model.tree, 'mass_matrix')
    q = random_state(robot)[0]
    assert_close(robot.mass_matrix(q), Oracle(text, robot.joint_names).mass_matrix(q))


def test_a_kernel_that_would_be_too_long_is_refused(monkeypatch):
    monkeypatch.setattr(symbols, 'MOST_NODES', 500)
    robot = Robot.from_urdf(random_urdf(77), backend='python')
    with pytest.raises(RobodynError, match='too many for a kernel'):
        robot.inverse_dynamics(*random_state(robot))
