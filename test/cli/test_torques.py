import numpy as np
import pytest

from support.data import shared
from support.logs import ARM, JOINTS, arm, columns, run_error, run_json, sway, write_csv
from support.oracle import Oracle

STEP = 0.002
TIME = np.arange(1500) * STEP


def size(capsys, folder, *words, text=ARM, quantities=('position', 'velocity')):
    (folder / 'arm.urdf').write_text(text)
    table = {k: x for k, x in columns(3.0, STEP).items() if k.endswith(('time', *quantities))}
    path = write_csv(folder / 'path.csv', table)
    return run_json(capsys, 'torques', folder / 'arm.urdf', path, *words)


def test_demands_follow_from_pinocchios_torques(capsys, tmp_path):
    text = ARM.replace('effort="90"', 'effort="90" velocity="1.5"')
    result = size(capsys, tmp_path, '--plot', tmp_path / 'plot.svg', text=text)
    oracle, (q, v, a) = Oracle(text, list(JOINTS)), sway(TIME)
    oracle.offset[-1] = 0.01
    torque = np.array([oracle.inverse_dynamics(*row) for row in zip(q, v, a, strict=True)])
    for name, values in (('torque', torque), ('speed', v), ('power', torque * v)):
        found = [
            [result['joints'][j][f'{kind}_{name}'] for j in JOINTS] for kind in ('peak', 'rms')
        ]
        expected = [np.abs(values).max(axis=0), np.sqrt(np.mean(values**2, axis=0))]
        np.testing.assert_allclose(found, expected, rtol=2e-3)
    too_fast = [p for p in result['problems'] if p['code'] == 'torques.velocity']
    assert len(too_fast) == (np.abs(v).max(axis=0) > 1.5).sum() > 0
    assert 'elbow: peak' in (tmp_path / 'plot.svg').read_text()


def test_the_largest_payload_just_reaches_a_limit(capsys, tmp_path):
    payload = size(capsys, tmp_path, '--com', 0.1, 0, 0)['payload']
    assert (payload['link'], payload['joint']) == ('finger', 'lift')
    loaded = arm().with_joints(JOINTS).with_payload('finger', payload['mass'], (0.1, 0, 0))
    assert np.abs(loaded.inverse_dynamics(*sway(TIME))).max() == pytest.approx(90, rel=1e-3)


def test_positions_alone_will_do(capsys, tmp_path):
    alone, full = size(capsys, tmp_path, quantities=['position']), size(capsys, tmp_path)
    for name in ('peak_torque', 'rms_torque', 'peak_power'):
        assert alone['joints']['lift'][name] == pytest.approx(
            full['joints']['lift'][name], rel=0.03
        )


def test_weak_motors_and_missing_limits(capsys, tmp_path):
    weak = size(capsys, tmp_path, text=ARM.replace('"90"', '"10"'))
    assert weak['payload']['mass'] == 0
    assert 'torques.effort' in [problem['code'] for problem in weak['problems']]
    unlimited = size(capsys, tmp_path, text=ARM.replace('"90"', '"0"'))
    assert unlimited['payload'] == {'link': 'finger', 'mass': None, 'joint': None}
    words = ('torques', tmp_path / 'arm.urdf', tmp_path / 'path.csv', '--link', 'tool')
    assert "link 'tool'" in run_error(capsys, *words)


def test_a_measured_motion_asks_for_a_filter(capsys):
    folder = shared('logs/panda_bag')
    words = ('torques', folder / 'robot.urdf', folder / 'test.csv')
    for more, is_rough in (([], True), (['--cutoff', 5], False)):
        codes = [problem['code'] for problem in run_json(capsys, *words, *more)['problems']]
        assert ('torques.rough' in codes) == is_rough
