import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.model.calibration import Calibration
from support.robots import ARM, assert_close, random_state


@pytest.fixture
def calibrated(tmp_path):
    def load(text, encoding='utf-8', description=ARM):
        path = tmp_path / 'calibration.yaml'
        path.write_bytes(text.encode(encoding))
        return Robot.from_urdf(description, calibration=path, backend='python')

    return load


PLAIN = Robot.from_urdf(ARM, backend='python')
Q, V, A = random_state(PLAIN)


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-8-sig', 'utf-16'])
def test_a_position_offset_is_added_to_the_reported_position(calibrated, encoding):
    robot = calibrated('format: 1\r\njoints:\r\n  elbow: {position_offset: 2e-1}', encoding)
    moved = Q + np.array([0, 0.2])
    assert_close(robot.inverse_dynamics(Q, V, A), PLAIN.inverse_dynamics(moved, V, A))
    assert_close(robot.rigid().pose(Q, 'fore'), PLAIN.pose(moved, 'fore'))


def test_drive_values(calibrated):
    robot = calibrated("""
        joints:
          elbow: {damping: 2, friction: 3, friction_speed: 0.5, rotor_inertia: 4,
                  stiffness: 5, rest_position: 0.1}
        coupling:
          elbow: {shoulder: -1}
    """)
    speed, acceleration = V[1] - V[0], A[1] - A[0]
    drive = 2 * speed + 3 * np.tanh(speed / 0.5) + 4 * acceleration
    added = np.array([-drive, drive + 5 * (Q[1] - 0.1)])
    assert_close(robot.inverse_dynamics(Q, V, A), PLAIN.inverse_dynamics(Q, V, A) + added)
    assert_close(robot.rigid().inverse_dynamics(Q, V, A), PLAIN.inverse_dynamics(Q, V, A))


def test_links_are_replaced_and_payloads_kept_apart(calibrated):
    robot = calibrated('links: {upper: {mass: 3}}\npayloads: {fore: {mass: 1, com: [0.2, 0, 0]}}')
    heavier = Robot.from_urdf(ARM.replace('"2.0"', '"3"'), backend='python')
    assert_close(robot.mass_matrix(Q), heavier.with_payload('fore', 1, (0.2, 0, 0)).mass_matrix(Q))
    assert_close(robot.with_payload('fore', 0).mass_matrix(Q), heavier.mass_matrix(Q))


def test_names_stay_text(calibrated):
    robot = calibrated('joints: {on: {damping: 1}}', description=ARM.replace('elbow', 'on'))
    assert robot.model.joints['on'].damping == 1


@pytest.mark.parametrize('text', ['# nothing yet', 'format: 1\njoints:\nlinks: ~'])
def test_every_key_is_optional(calibrated, text):
    assert_close(calibrated(text).mass_matrix(Q), PLAIN.mass_matrix(Q))


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('format: 3\nnovelty: 1', 'format 3.*upgrade'),
        (' \n', 'empty'),
        ('joints:\n\telbow: {}', r"line 2.*'\\t'"),
        ('joint: {}', "unknown key 'joint'"),
        ('joints: {elbow: {dampng: 1}}', "joints.elbow.*'dampng'.*'damping'"),
        ('joints: {knee: {damping: 1}}', "'knee'"),
        ('links: {shin: {mass: 1}}', "'shin'"),
        ('coupling: {elbow: {knee: 1}}', "'knee'"),
        ('coupling: {elbow: {elbow: 1}}', 'coupling.elbow.*itself'),
        ('joints: {elbow: {damping: .nan}}', 'joints.elbow.damping.*finite'),
        ('joints: {elbow: {friction: -1}}', 'joints.elbow.friction.*negative'),
        ('joints: {elbow: {friction_speed: 0}}', 'friction_speed.*zero'),
        ('joints:\n  elbow: {}\n  elbow: {}', "line 3: 'elbow' is given twice"),
        ('links: {fore: {com: [1, 2]}}', 'links.fore.com.*3 numbers'),
        ('payloads: {fore: {mass: -1}}', 'payloads.fore.*negative'),
        ('joints: [elbow]', 'joints must hold'),
        ('joints: {', 'line 1'),
    ],
)
def test_a_bad_file_is_refused_by_name(calibrated, text, cause):
    with pytest.raises(RobodynError, match=cause):
        calibrated(text)


def test_a_saved_calibration_reads_back_the_same(tmp_path):
    content = {
        'format': 1,
        'links': {'a: #b': {'mass': 1e-7, 'com': [0.1, 1 / 3, -2e22]}},
        'joints': {name: {'friction': np.float64(0.5)} for name in ('on', '1', 'null', 'é\n"')},
        'coupling': {'on': {'1': -1.0}},
    }
    Calibration.from_mapping(content).save(tmp_path / 'c.yaml', 'from a\x00\nformat: 2')
    assert Calibration.load(tmp_path / 'c.yaml').to_mapping() == content


def test_what_could_not_be_read_is_not_written(tmp_path):
    path = tmp_path / 'c.yaml'
    path.write_text('format: 1')
    with pytest.raises(RobodynError, match='finite'):
        Calibration(joints={'elbow': {'friction': np.nan}}).save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == 'format: 1'


def test_an_update_replaces_only_the_values_that_it_holds():
    old = Calibration(joints={'a': {'friction': 1.0, 'offset': 2.0}})
    new = old.updated(Calibration(joints={'a': {'offset': 3.0}, 'b': {'scale': -1.0}}))
    assert new.joints == {'a': {'friction': 1.0, 'offset': 3.0}, 'b': {'scale': -1.0}}
    assert old.joints['a']['offset'] == 2.0
