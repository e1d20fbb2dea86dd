import csv

import numpy as np
import pytest

from support.logs import ARM, arm, run_error, run_json
from support.robots import assert_close


@pytest.fixture
def urdf(tmp_path):
    (tmp_path / 'arm.urdf').write_text(ARM)
    return tmp_path / 'arm.urdf'


def test_the_csv_is_the_librarys_result_and_reads_back_as_a_log(capsys, tmp_path, urdf):
    log, plot = tmp_path / 'run.csv', tmp_path / 'run.svg'
    options = ['--position', 'lift=1.2', '--torque', 0.1, -1, 0, 0, -0.5, '--duration', 0.6]
    summary = run_json(capsys, 'simulate', urdf, *options, '-o', log, '--plot', plot)
    expected = arm().simulate([0, 1.2, 0, 0, 0.01], np.zeros(5), 0.6, torque=[0.1, -1, 0, 0, -0.5])
    table = np.loadtxt(log, delimiter=',', skiprows=1)
    assert_close(table[:, :6], np.column_stack([expected.time, expected.position]), 1e-12)
    assert summary['energy']['residual'] < 1e-6 < abs(summary['energy']['work'])
    assert summary['error']['position'] < 1e-6
    assert 'elbow' in plot.read_text()
    assert run_json(capsys, 'compare', urdf, log, '--cutoff', 100)['overall'] < 0.01


def test_compensation_locks_and_a_floating_base(capsys, urdf):
    held = run_json(capsys, 'simulate', urdf, '--gravity-compensation', '--joints', 'lift,elbow')
    assert held['position'] == pytest.approx({'lift': 0, 'elbow': 0})
    fallen = run_json(
        capsys, 'simulate', urdf, '--floating-base', '--lock', 'pan', '--tolerance', 1e-6
    )
    assert fallen['position']['root_joint.z'] == pytest.approx(-9.81 / 2)


def test_divergence_fails_and_keeps_the_rows(capsys, tmp_path, urdf):
    words = ('simulate', urdf, '--torque', 'lift=1e200', '-o', tmp_path / 'run.csv')
    assert 'sim.diverged' in [p['code'] for p in run_json(capsys, *words, status=1)['problems']]
    assert len((tmp_path / 'run.csv').read_text().splitlines()) == 2


def test_names_stay_text(capsys, tmp_path, urdf):
    urdf.write_text(ARM.replace('"pan"', '"=1+1,$x^$"'))
    run_json(capsys, 'simulate', urdf, '-o', tmp_path / 'run.csv', '--plot', tmp_path / 'run.svg')
    with (tmp_path / 'run.csv').open() as file:
        assert next(csv.reader(file))[1] == "'=1+1,$x^$.position"


@pytest.mark.parametrize(
    ('words', 'cause'),
    [
        (['--position', 1, 2], 'needs 5'),
        (['--torque', 'elbo=1'], "did you mean 'elbow'"),
        (['--lock', 'knee'], "'knee'"),
        (['--velocity', 'pan=1e200'], 'too fast'),
    ],
)
def test_bad_options_are_named(capsys, urdf, words, cause):
    assert cause in run_error(capsys, 'simulate', urdf, *words)
