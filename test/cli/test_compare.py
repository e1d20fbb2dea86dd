import numpy as np
import pytest

from support.data import shared
from support.logs import ARM, JOINTS, QUANTITIES, arm, columns, run_error, run_json, write_csv


@pytest.fixture
def urdf(tmp_path):
    (tmp_path / 'arm.urdf').write_text(ARM)
    return tmp_path / 'arm.urdf'


@pytest.mark.parametrize(
    ('name', 'cutoff', 'published'),
    [('ur10', 5, 13.74), ('panda_bag', 5, 0.43), ('staubli_tx40', 20, 12.21)],
)
def test_the_published_baselines(capsys, name, cutoff, published):
    folder = shared(f'logs/{name}')
    result = run_json(
        capsys, 'compare', folder / 'robot.urdf', folder / 'test.csv', '--cutoff', cutoff
    )
    assert result['overall'] == pytest.approx(published, abs=0.005)


def test_an_offset_shows_on_its_joint_until_it_is_calibrated(capsys, tmp_path, urdf):
    table = columns()
    table['elbow.effort'] += 2.0
    log = write_csv(tmp_path / 'log.csv', table)
    rmse = run_json(capsys, 'compare', urdf, log, '--plot', tmp_path / 'plot.svg')['rmse']
    assert rmse == pytest.approx(dict.fromkeys(JOINTS, 0.0) | {'elbow': 2.0}, abs=0.03)
    assert 'elbow: RMSE 2' in (tmp_path / 'plot.svg').read_text()
    (tmp_path / 'c.yaml').write_text('joints: {elbow: {offset: 2}}')
    assert (
        run_json(capsys, 'compare', urdf, log, '--calibration', tmp_path / 'c.yaml')['overall']
        < 0.03
    )


def test_joints_that_are_not_in_use_still_move(capsys, tmp_path, urdf):
    log = write_csv(tmp_path / 'log.csv', columns())
    rmse = run_json(capsys, 'compare', urdf, log, '--joints', 'lift')['rmse']
    assert rmse == pytest.approx({'lift': 0.0}, abs=0.05)


@pytest.mark.parametrize(('factor', 'code'), [(-1.0, 'compare.sign'), (0.08, 'compare.scale')])
def test_a_flipped_sign_and_amperes_are_pointed_out(capsys, tmp_path, urdf, factor, code):
    table = columns()
    table['lift.effort'] *= factor
    problems = run_json(capsys, 'compare', urdf, write_csv(tmp_path / 'log.csv', table))['problems']
    assert ['lift' in p['message'] for p in problems if p['code'] == code] == [True]


@pytest.mark.parametrize(
    ('factor', 'at_rest', 'words'),
    [(1000.0, False, 'far larger'), (5.0, True, 'far larger'), (-1.0, True, 'opposite sign')],
)
def test_a_large_effort_and_a_flip_at_rest_are_named(
    capsys, tmp_path, urdf, factor, at_rest, words
):
    table = columns()
    if at_rest:
        pose = np.full(4, 0.3)
        state = pose, np.zeros(4), arm().with_joints(JOINTS).gravity_torque(pose)
        for quantity, values in zip(QUANTITIES, state, strict=True):
            table |= {
                f'{j}.{quantity}': np.full(300, x) for j, x in zip(JOINTS, values, strict=True)
            }
    table['lift.effort'] *= factor
    log = write_csv(tmp_path / 'log.csv', table)
    problems = run_json(capsys, 'compare', urdf, log)['problems']
    [problem] = [problem for problem in problems if problem['code'].startswith('compare.')]
    assert problem['message'].startswith('the effort of lift ')
    assert words in problem['message']


def test_a_plot_never_replaces_an_input(capsys, tmp_path, urdf):
    log = write_csv(tmp_path / 'log.csv', columns())
    assert 'also an input' in run_error(capsys, 'compare', urdf, log, '--plot', log)
