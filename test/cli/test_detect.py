import numpy as np
import pytest
import yaml

from robodyn_ros.__main__ import main
from support.logs import ARM, JOINTS, arm, columns, run_error, run_json, write_csv

GIVEN = {'format': 1, 'payloads': {'hand': {'mass': 0.5}}, 'joints': {'lift': {'scale': -0.1}}}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    robot = arm(GIVEN).with_joints(JOINTS)
    (tmp_path / 'arm.urdf').write_text(ARM)
    (tmp_path / 'given.yaml').write_text(yaml.dump(GIVEN))
    write_csv(tmp_path / 'free.csv', columns(12.0, robot=robot))
    table = columns(4.0, robot=robot, seed=1)
    table['elbow.effort'][200:250] += 3.0
    table['time'] += 1.7e9
    write_csv(tmp_path / 'touched.csv', table)
    write_csv(tmp_path / 'mislabelled.csv', table | {'contact': 1 * (np.arange(400) < 100)})
    return tmp_path


def test_tune_then_detect(capsys, folder):
    tuning = run_json(capsys, 'tune', 'arm.urdf', 'free.csv', '-c', 'given.yaml', '-o', 'c.yaml')
    assert 0.0 < tuning['in_motion']['elbow'] < 0.5
    written = yaml.safe_load((folder / 'c.yaml').read_text())
    assert (written['payloads'], written['joints']['lift']['scale']) == (GIVEN['payloads'], -0.1)
    assert tuple(written['collision']) == JOINTS

    detect = ('detect', '--calibration', 'c.yaml', 'arm.urdf')
    assert run_json(capsys, *detect, 'free.csv')['events'] == []
    [event] = run_json(capsys, *detect, 'touched.csv')['events']
    assert (event['start'] - 1.7e9, event['link']) == (pytest.approx(2.0), 'forearm')
    assert 2.5 < event['end'] - 1.7e9 < 3.0
    assert event['peak'] == pytest.approx(3.0, rel=0.02)
    assert run_json(capsys, *detect, 'mislabelled.csv', '--plot', 'p.svg')['events'] == [event]
    assert 'threshold' in (folder / 'p.svg').read_text()


def test_without_thresholds_nothing_is_called_clear(capsys, folder):
    line = run_error(capsys, 'detect', 'arm.urdf', 'touched.csv', '-c', 'given.yaml')
    assert 'no collision thresholds for pan' in line


def test_thresholds_by_hand(capsys, folder):
    def write(entry):
        thresholds = {joint: {'push': 50} for joint in JOINTS} | {'elbow': entry}
        (folder / 'c.yaml').write_text(yaml.dump(GIVEN | {'collision': thresholds}))
        return 'detect', 'arm.urdf', 'touched.csv', '-c', 'c.yaml'

    assert len(run_json(capsys, *write({'bump': 2}))['events']) == 1
    assert run_json(capsys, *write({'bump': [9, 0, 0, 0]}))['events'] == []
    assert 'collision.elbow.bump must be' in run_error(capsys, *write({'bump': [1, 2]}))
    assert 'above zero' in run_error(capsys, *write({'push': 0}))
    assert "did you mean 'knock'" in run_error(capsys, *write({'knok': 1}))


def test_a_heavy_joint_that_moves_unused_is_pointed_out(capsys, folder):
    assert main(['tune', 'arm.urdf', 'touched.csv', '-o', 'c.yaml', '--joints', 'elbow,wrist']) == 0
    assert 'pan, lift moved' in capsys.readouterr().err
