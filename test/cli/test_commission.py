import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from robodyn_ros import Robot
from robodyn_ros.cli.commission_files import PRESETS, guess_preset
from support.data import shared
from support.logs import QUANTITIES, run_error, run_json, write_csv
from support.plants import NAMES, Plant, arm

PLANT = Plant()
FILES = {'calibration.yaml', 'robodyn.yaml', 'controllers.yaml', 'robot.launch.xml', 'report.html'}


def write(path, log, order=range(6)):
    table = {'time': log.time}
    for quantity in QUANTITIES:
        values = getattr(log, quantity)[:, list(order)].T
        table |= {f'{name}.{quantity}': x for name, x in zip(NAMES, values, strict=True)}
    return write_csv(path, table)


@pytest.fixture(scope='module')
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp('inputs')
    (folder / 'arm.urdf').write_text(arm().replace('name="test"', 'name="&lt;i>: y"'))
    log = PLANT.log(30.0, 50.0)
    write(folder / 'swapped.csv', log, [0, 2, 1, 3, 4, 5])
    return folder / 'arm.urdf', write(folder / 'run.csv', log)


def parameters(folder):
    return yaml.safe_load((folder / 'robodyn.yaml').read_text())['/**']['ros__parameters']


def test_from_a_log_to_a_folder_and_again(capsys, tmp_path, inputs):
    words = 'commission', *inputs, '-o', tmp_path / 'arm'
    result = run_json(capsys, *words, '--preset', 'bare_arm', '--rate', 50)
    folder = tmp_path / 'arm'
    assert (result['ready'], result['reasons']) == (True, [])
    assert {path.name for path in folder.glob('[!.]*')} == FILES
    values = parameters(folder)
    robot = Robot.from_urdf(values['robot_description'], calibration=values['calibration'])
    assert PLANT.miss(robot) < 0.02
    assert all(joint.thresholds for joint in robot.model.coordinate_joints())
    assert (values['joints'], values['rate'], values['commands']['enabled']) == (NAMES, 50.0, False)
    assert values['terms'] == ['inertia', 'coriolis', 'gravity', 'damping', 'friction']
    np.testing.assert_allclose(values['commands']['kp'], list(result['kp'].values()), rtol=0.01)
    controllers = yaml.safe_load((folder / 'controllers.yaml').read_text())
    assert controllers[values['commands']['controller']]['ros__parameters']['joints'] == NAMES
    assert ElementTree.parse(folder / 'robot.launch.xml').find('include') is not None
    page = (folder / 'report.html').read_text()
    assert page.index('Ready.') < page.index('<h2>')
    assert '<i>' not in page
    unseen = write(tmp_path / 'unseen.csv', PLANT.log(10.0, 50.0, seed=1))
    assert (
        run_json(capsys, 'detect', inputs[0], unseen, '-c', values['calibration'])['events'] == []
    )

    good = (folder / 'calibration.yaml').read_text()
    result = run_json(capsys, 'commission', inputs[0], inputs[1].with_stem('swapped'), '-o', folder)
    assert not result['ready']
    assert 'j1 and j2 seem to be swapped' in result['reasons'][0]
    assert 'Not ready' in (folder / 'report.html').read_text()
    assert (folder / 'calibration.yaml').read_text() == good

    (folder / 'robodyn.yaml').write_text('# My gains.')
    assert 'robodyn.yaml was edited since' in run_error(capsys, *words)
    result = run_json(capsys, *words, '--force')
    assert (result['preset'], 'terms' in parameters(folder)) == (None, False)
    assert 'commission.rate' in [problem['code'] for problem in result['problems']]


def test_what_it_did_not_write_is_not_replaced(capsys, tmp_path, inputs):
    shutil.copy(inputs[1], tmp_path / 'controllers.yaml')
    assert 'was not written by' in run_error(capsys, 'commission', *inputs, '-o', tmp_path)
    assert 'no folder' in run_error(capsys, 'commission', *inputs, '-o', tmp_path / 'a/b')
    words = 'commission', *inputs, '-o', tmp_path / 'a'
    assert 'too short' in run_error(capsys, *words, '--end', 2)
    assert '--rate has the value' in run_error(capsys, *words, '--rate', 1e6)
    assert not (tmp_path / 'a').exists()


def test_an_arm_at_rest_is_not_ready(capsys, tmp_path, inputs):
    log = write(tmp_path / 'rest.csv', PLANT.log(6.0, 50.0, amplitude=0.0))
    log.write_text(log.read_text().replace('j1.', 'axis1.'))
    options = '--preset', 'kuka_lbr', '--rename', 'axis=j'
    result = run_json(capsys, 'commission', inputs[0], log, '-o', tmp_path, *options)
    assert 'the node renames nothing' in result['before_enabling'][0]
    assert (result['ready'], result['kp']) == (False, None)
    assert 'stood still' in result['record_next'][0]
    assert parameters(tmp_path)['reference_source'] == 'controller_state'


def test_no_guess_sends_gravity():
    assert [guess_preset([name]) for name in ('left_fr3_joint1', 'lbr_A1')] == [*PRESETS][1:3]
    assert guess_preset(['joint1']) is guess_preset(['shoulder_pan_joint', 'elbow']) is None


@pytest.mark.parametrize(
    ('name', 'preset', 'most'), [('ur10', 'universal_robots', 2.35), ('panda_bag', 'franka', 0.21)]
)
def test_a_real_bag(capsys, tmp_path, name, preset, most):
    folder = shared(f'logs/{name}')
    words = folder / 'robot.urdf', next(folder.glob('*.db3')), '-o', tmp_path
    result = run_json(capsys, 'commission', *words)
    assert (result['ready'], result['preset']) == (True, preset)
    assert np.sqrt(np.mean(np.square(list(result['rmse']['after'].values())))) < most
    assert 'gravity' not in parameters(tmp_path)['terms']
