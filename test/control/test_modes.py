import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.control.modes.mode import Mode, Torque
from support.pipeline import Rig
from support.robots import ARM, assert_close

ROBOT = Robot.from_urdf(ARM, backend='python')
Q = np.array([0.3, -0.8])
ENABLED = {'joints': ['shoulder', 'elbow'], 'terms': ['gravity'], 'commands.enabled': True}
ENABLED |= {'commands.torque_rate_limit': 1e9}


@pytest.mark.parametrize('source', ['acceleration', 'trajectory'])
@pytest.mark.parametrize('terms', [['gravity', 'spring'], ['spring'], ['gravity']])
def test_holding_and_every_fallback_have_the_spring_if_terms_has_it(tmp_path, source, terms):
    weight = ROBOT.gravity_torque(Q)
    # A spring that bears the shoulder's whole load at Q.
    spring = np.array([-weight[0], 0.0])
    path = tmp_path / 'calibration.yaml'
    path.write_text(
        f'joints: {{shoulder: {{stiffness: 10, rest_position: {Q[0] + weight[0] / 10}}}}}'
    )
    expected = weight * ('gravity' in terms) + spring * ('spring' in terms)
    rig = Rig(ENABLED | {'calibration': str(path), 'terms': terms, 'reference_source': source})
    output, command = rig.tick(Q)
    assert_close([output.feedforward, command], [expected] * 2)
    rig.wait(1)
    assert_close(rig.pipeline.tick()[1], expected)
    rig.tick(Q)
    rig.set({'commands.enabled': False})
    assert_close(rig.tick(Q)[1], expected)


def test_each_mode_is_told_why_it_ended():
    rig = Rig(ENABLED | {'reference_source': 'trajectory'})
    supervisor = rig.pipeline.supervisor
    rig.tick(Q)
    for name, event, cause in [
        ('hold', lambda: rig.follow((1, Q + 0.1)), 'trajectory took over'),
        ('trajectory', lambda: rig.tick(Q, [0, 9]), 'the speed is 9'),
        ('hold', lambda: rig.set({'commands.enabled': False}), 'commands were disabled'),
    ]:
        mode = supervisor.mode
        assert (mode.name, mode.ending) == (name, '')
        event()
        assert cause in mode.ending
        assert supervisor.last_ending == f'{name}: {mode.ending}'


def test_a_mode_of_ones_own_commands_through_the_guard_until_it_finishes():
    class Push(Mode):
        name = 'push'

        def torque(self, arm, state, reference, step):
            return Torque(arm.holding_torque(state.position), [1.0, 1e3], [])

        def why_finished(self, arm, now):
            return 'enough' if now > end else None

    rig = Rig(ENABLED)
    rig.tick(Q)
    end = rig.now + 0.1
    rig.pipeline.start(lambda arm, state: Push())
    assert_close(rig.tick(Q)[1], [ROBOT.gravity_torque(Q)[0] + 1, 50])
    assert_close(rig.tick(Q, seconds=0.2)[1], ROBOT.gravity_torque(Q))
    assert rig.pipeline.supervisor.last_ending == 'push: enough'
