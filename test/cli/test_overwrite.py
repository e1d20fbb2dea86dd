"""An output destroys nothing but an earlier output of its kind, unless --force is given."""

import os
import shlex
from pathlib import Path

import pytest

from robodyn_ros.__main__ import main
from robodyn_ros.model.calibration import Calibration
from support.logs import ARM, JOINTS, arm, columns, run_error, write_csv

FIT = 'identify arm.urdf run1.csv --fit drives --no-coupling-search'
TUNE = 'tune arm.urdf run1.csv'
XACRO = '<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    true = arm({'joints': {name: {'damping': 2.0} for name in JOINTS}}).with_joints(JOINTS)
    for name in ('run1.csv', 'run2.csv'):
        write_csv(tmp_path / name, columns(6.0, 0.02, true))
    Path('arm.urdf').write_text(ARM)
    Path('c.yaml').write_text('links: {hand: {mass: 1.1}}')


def run(line):
    assert main(shlex.split(line)) == 0


def assert_refused(capsys, line, path, cause):
    before = Path(path).read_bytes()
    error = run_error(capsys, *shlex.split(line))
    assert cause in error
    assert '--force' in error
    assert Path(path).read_bytes() == before


def test_a_forgotten_calibration_wipes_no_fit(capsys):
    run(f'{FIT} -o arm.yaml')
    assert_refused(capsys, f'{TUNE} -o arm.yaml', 'arm.yaml', '-c arm.yaml')
    assert_refused(capsys, f'{TUNE} -c c.yaml -o arm.yaml', 'arm.yaml', 'joints.pan.')
    run(f'{TUNE} -c arm.yaml -o arm.yaml')
    for line in (TUNE, FIT):
        assert_refused(capsys, f'{line} -o arm.yaml', 'arm.yaml', 'would be lost')
    run(f'{FIT} -c arm.yaml -o arm.yaml')
    run(f'{TUNE} -o arm.yaml --force')
    assert 'damping' not in Calibration.load('arm.yaml').joints['pan']


def test_a_rerun_replaces_its_own_calibration_but_no_edit(capsys):
    for line in (f'{TUNE} -o a.yaml', f'{TUNE} --joints pan,lift -o a.yaml'):
        run(line)
    for start in ('links: {hand: {mass: 1.1}}', 'links: {forearm: {mass: 2.1}}'):
        Path('c.yaml').write_text(start)
        run(f'{TUNE} -c c.yaml -o b.yaml')
    for mass in (0.1, 0.2):
        run(f'{FIT} --payload hand={mass} -o loaded.yaml')
    for _ in range(2):
        run(f'{FIT} -o arm.yaml')
    Path('arm.yaml').write_text(Path('arm.yaml').read_text() + 'payloads: {hand: {mass: 2}}')
    assert_refused(capsys, f'{FIT} -o arm.yaml', 'arm.yaml', 'payloads.hand.mass')


COMMANDS = {
    'out.yaml': f'{TUNE} -o {{}}',
    'out.html': f'{FIT} -o fit.yaml --report {{}}',
    'path.csv': 'excite arm.urdf --duration 10 --joints pan,lift -o {}',
    'run.csv': 'simulate arm.urdf --duration 0.01 -o {}',
    'reach.csv': 'workspace arm.urdf --link hand --samples 50 -o {}',
    'out.urdf': 'export arm.urdf -c c.yaml -o {}',
    'out.h': 'export arm.urdf -o {}',
    **{
        f'out.{kind}': 'simulate arm.urdf --duration 0.01 --plot {}'
        for kind in ('png', 'svg', 'pdf')
    },
}


@pytest.mark.parametrize('name', COMMANDS)
def test_only_an_earlier_output_is_replaced(capsys, name):
    line = COMMANDS[name].format(name)
    Path('run2.csv').rename(name)
    assert_refused(capsys, line, name, 'exists, and is not')
    run(f'{line} --force')
    run(line)


def test_force_spares_an_input(capsys):
    assert 'also an input' in run_error(capsys, *shlex.split(f'{TUNE} -o run1.csv --force'))


def test_export_spares_what_its_xacro_includes_and_what_was_added_by_hand(capsys):
    pytest.importorskip('xacro')
    Path('a.xacro').write_text(XACRO.format('<xacro:include filename="arm.urdf"/>'))
    assert_refused(capsys, 'export a.xacro -c c.yaml -o arm.urdf', 'arm.urdf', 'is included by')
    line = 'export a.xacro -c c.yaml -o out.urdf'
    run(line)
    run(line)
    Path('out.urdf').write_text(
        Path('out.urdf').read_text().replace('</robot>', '<gazebo/></robot>')
    )
    assert_refused(capsys, line, 'out.urdf', 'not an export')


def test_export_spares_a_variant_of_its_source_but_follows_either_input(capsys):
    line = 'export arm.urdf -c c.yaml -o out.urdf'
    variants = ARM.replace('xyz="0 ', 'xyz="0.5 '), ARM.replace('</robot>', '<!--Mine--></robot>')
    for variant in variants:
        Path('out.urdf').write_text(variant)
        os.utime('out.urdf', (0, 0))
        assert_refused(capsys, line, 'out.urdf', 'that arm.urdf lacks')
    run(f'{line} --force')
    Path('c.yaml').write_text('joints: {pan: {damping: 3.0}}')
    run(line)
    Path('arm.urdf').write_text(ARM.replace('</robot>', '<!--First--></robot>'))
    run(line)
    Path('arm.urdf').write_text(ARM.replace('</robot>', '<!--Second--></robot>'))
    run(line)
    Path('out.urdf').write_text(Path('out.urdf').read_text().replace('Second', 'Edited'))
    os.utime('arm.urdf', (0, 0))
    assert_refused(capsys, line, 'out.urdf', 'that arm.urdf lacks')


@pytest.mark.parametrize('line', [f'{TUNE} -o a.yaml', 'export arm.urdf --params p -o a.program'])
def test_notes_are_no_earlier_output(capsys, line):
    name = line.split()[-1]
    Path(name).write_text('# Order a new gear.\n')
    assert_refused(capsys, line, name, 'exists, and is not')
