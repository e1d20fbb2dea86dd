import re
import signal
import subprocess
import sys
from pathlib import Path

from support.robots import ARM_PARTS, joint, urdf
from support.ros import Process, until


def demo(folder, *arguments):
    command = [sys.executable, '-m', 'robodyn_ros.demo', *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)


def test_the_demo_runs_a_given_robot_to_its_end(tmp_path):
    path = tmp_path / 'my robot.urdf'
    path.write_text(urdf(*ARM_PARTS, '<link name="finger"/>', joint('massless', 'fore', 'finger')))
    result = demo(tmp_path, path)
    assert result.returncode == 0, result.stderr
    assert 'joints: shoulder, elbow\n' in result.stdout
    without, with_it = map(float, re.findall(r'RMS error +([\d.]+)', result.stdout))
    assert with_it < without / 10
    for words in ('Rate held', '~/mass_matrix', 'unaccounted for', 'collision detected'):
        assert words in result.stdout, result.stdout
    load, weighed = map(float, re.findall(r'(?:unknown|~/weigh:) ([\d.]+) ', result.stdout))
    # Two joints hardly tell a mass from its lever, and the node must say so.
    [deviation] = map(float, re.findall(r'± ([\d.]+) kg', result.stdout))
    assert abs(weighed - load) < 2 * deviation < 0.4 * load
    before, after = map(float, re.findall(r'([\d.]+) mm', result.stdout))
    assert after < before / 5
    assert 'False alarms before it: 0' in result.stdout
    assert '~/mode: stop' in result.stdout
    assert (tmp_path / 'robodyn_demo.png').read_bytes().startswith(b'\x89PNG')


def test_a_bad_description_is_one_line(tmp_path):
    result = demo(tmp_path, 'missing.urdf')
    assert result.returncode == 1
    assert result.stderr == "demo: cannot read 'missing.urdf': No such file or directory\n"


def test_ctrl_c_ends_the_demo_and_its_nodes_quietly(tmp_path):
    command = [sys.executable, '-m', 'robodyn_ros.demo', '--plot', tmp_path / 'plot.png']
    process = Process(command, tmp_path / 'log')
    until(lambda: len(process.children()) == 2, lambda: f'both nodes:\n{process.log}')
    nodes = process.children()
    assert process.stop(signal.SIGINT) == 130
    assert 'Traceback' not in process.log
    assert not any(Path(f'/proc/{pid}').exists() for pid in nodes)
