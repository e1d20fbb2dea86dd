import subprocess
import sys

import pytest

from robodyn_ros import RobodynError
from robodyn_ros.__main__ import main
from robodyn_ros._util.files import atomic_path, write_atomically
from robodyn_ros.cli import COMMANDS
from robodyn_ros.cli.output import print_table
from support.logs import ARM, columns, messages, run_error, write_bag, write_csv
from support.sdf import CRANE


@pytest.mark.parametrize('command', COMMANDS)
def test_each_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main([command, '--help'])
    assert stop.value.code == 0
    assert '--json' in capsys.readouterr().out


def test_wrong_usage_is_one_line(capsys):
    with pytest.raises(SystemExit) as stop:
        main(['compare', 'a.urdf', 'a.csv', '--cutoff', 'nan'])
    [line] = capsys.readouterr().err.splitlines()
    assert stop.value.code == 2
    assert "'nan' is not a finite number" in line


def test_a_negative_number_may_have_an_exponent(capsys, tmp_path):
    (tmp_path / 'a.urdf').write_text(ARM)
    outputs = []
    for gravity in ('-10', '-1e1'):
        main(['check', str(tmp_path / 'a.urdf'), '--gravity', '0', '0', gravity])
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1] != ''


def test_a_missing_file_is_one_line_without_control_characters(capsys, tmp_path):
    (tmp_path / 'a.urdf').write_text(ARM)
    assert r'no\x1b such.csv' in run_error(
        capsys, 'compare', tmp_path / 'a.urdf', 'no\x1b\nsuch.csv'
    )


@pytest.mark.parametrize(
    ('words', 'cause'),
    [
        ('identify a.urdf run -o run/metadata.yaml', 'part of a bag'),
        ('simulate a.urdf -o run/run.db3', 'part of a bag'),
        ('simulate a.urdf -o a.png --plot ./a.png', 'the same file'),
        ('simulate a.urdf -o a.csv --plot a.jpg', 'picture format'),
        ('simulate a.urdf --position 1 lift=2', 'numbers alone'),
        ('compare a.urdf run --cutoff 1e-9', 'at least 0.001 Hz'),
        ('excite still.urdf -o a.csv', 'no moving joint'),
        ('export a.urdf -c c.yaml -o a.hpp', '.hpp is not written'),
        ('export a.sdf -c c.yaml -o b.urdf', 'only as C'),
    ],
)
def test_a_slip_is_named_and_changes_no_file(capsys, tmp_path, monkeypatch, words, cause):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob('*.*')}

    still = '<robot name="still"><link name="base"/></robot>'
    texts = {'a.urdf': ARM, 'a.sdf': CRANE, 'still.urdf': still, 'c.yaml': 'format: 1'}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    write_bag(tmp_path / 'run', messages(columns(1.0)))
    monkeypatch.chdir(tmp_path)
    before = files()
    assert cause in run_error(capsys, *words.split(), '--backend', 'python')
    assert files() == before


def test_without_the_optional_libraries(tmp_path):
    (tmp_path / 'a.urdf').write_text(ARM)
    write_csv(tmp_path / 'a.csv', columns())
    script = (
        'import sys; from robodyn_ros.__main__ import main;'
        "sys.modules.update(dict.fromkeys(['scipy', 'matplotlib', 'rich', 'rosbags', 'rclpy']));"
        "sys.modules['jinja2'] = None;"
        "assert main(['check', 'a.urdf']) == 0; sys.exit(main(['compare', 'a.urdf', 'a.csv']))"
    )
    done = subprocess.run(
        [sys.executable, '-c', script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert 'pip install scipy' in done.stderr.splitlines()[-1]
    assert 'Traceback' not in done.stderr


def test_a_table_shows_names_as_they_are_however_narrow_the_terminal(capsys, monkeypatch):
    for name, value in {'COLUMNS': '10', 'FORCE_COLOR': '1', 'TERM': 'dumb'}.items():
        monkeypatch.setenv(name, value)
    name = '[red]a[/b] :smile: ' + 'x' * 200
    print_table(('joint', '[/load]'), [(name, 1.23456), ('b\x1b', None), ('c', 12345.6)])
    assert capsys.readouterr().out.splitlines() == [
        f'{joint:{len(name)}}  {load:>7}'
        for joint, load in (('joint', '[/load]'), (name, '1.235'), (r'b\x1b', '-'), ('c', '12346'))
    ]


def test_a_reader_that_has_seen_enough_is_no_error(tmp_path):
    (tmp_path / 'a.urdf').write_text(ARM)
    command = [sys.executable, '-u', '-m', 'robodyn_ros', 'simulate', 'a.urdf', '--backend=python']
    pipes = {'stdout': subprocess.PIPE, 'stderr': subprocess.PIPE}
    with subprocess.Popen([*command, '--duration=0.01'], cwd=tmp_path, **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b'', 141)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def fail_halfway():
        with atomic_path(tmp_path / 'kept') as temporary:
            temporary.write_text('half')
            raise OSError(28, 'No space left on device')

    write_atomically(tmp_path / 'kept', 'old')
    with pytest.raises(RobodynError, match='No space left'):
        fail_halfway()
    assert [file.read_text() for file in tmp_path.iterdir()] == ['old']


def test_a_write_keeps_links_and_permissions(tmp_path):
    (tmp_path / 'real').touch(0o640)
    (tmp_path / 'link').symlink_to('real')
    write_atomically(tmp_path / 'link', 'new')
    assert (tmp_path / 'real').read_text() == 'new'
    assert (tmp_path / 'real').stat().st_mode & 0o777 == 0o640
