"""How long one update of robodyn_controller's core takes, chained and following a sine.

An update holds the guards and the whole control law, but not ros2_control's own work.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from report import print_machine, print_table

from robodyn_ros.control.configuration import Configuration
from robodyn_ros.control.realtime import program_for
from robodyn_ros.robot.terms import TERMS

CHECKOUT = Path(__file__).resolve().parents[1]
CYCLES = 1_000_000
SELECTIONS = {'gravity': ['gravity'], 'rigid body': list(TERMS[:3]), 'all': list(TERMS)}


def program(terms: list[str], folder: Path) -> str:
    """For the demo arm, with friction on every joint."""
    joints = [f'joint{number}' for number in range(1, 8)]
    drives = ', '.join(f'{joint}: {{friction: 1.0}}' for joint in joints)
    (folder / 'friction.yaml').write_text(f'joints: {{{drives}}}')
    parameters = {
        'robot_description': (CHECKOUT / 'config' / 'demo_arm.urdf').read_text(),
        'calibration': str(folder / 'friction.yaml'),
        'joints': joints,
        'terms': terms,
    }
    arm = Configuration().with_parameters(parameters).arm('python')
    return program_for(arm, arm.robot.model)


def rows(folder: Path) -> Iterator[list[object]]:
    """Build the core as colcon does, and time each selection of terms."""
    source = CHECKOUT / 'robodyn_controller' / 'test'
    subprocess.check_output(['cmake', '-S', source, '-B', folder, '-DCMAKE_BUILD_TYPE=Release'])
    subprocess.check_output(['cmake', '--build', folder, '--target', 'benchmark'])
    for name, terms in SELECTIONS.items():
        text = program(terms, folder)
        (folder / 'arm.program').write_text(text)
        times = subprocess.check_output([folder / 'benchmark', folder / 'arm.program', str(CYCLES)])
        steps = text.partition('\nsteps ')[2].partition('\n')[0]
        yield [name, steps, *map(float, times.split())]


if __name__ == '__main__':
    print_machine()
    with tempfile.TemporaryDirectory() as temporary:
        header = ['Terms, 7 joints', 'Steps', 'Median, µs', '99.9%', 'Longest']
        print_table(header, rows(Path(temporary)))
