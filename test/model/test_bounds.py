"""Descriptions that are too large, or damaged at random."""

import random
import re
import subprocess
import sys

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from support.robots import ARM, assert_close, joint, link, random_state, random_urdf, urdf
from support.sdf import CRANE


def chain(count, kind='revolute'):
    names = ['base', *(f'link{n}' for n in range(count))]
    joints = (joint(f'joint{n}', *names[n : n + 2], kind, rpy=(1, 0, 0)) for n in range(count))
    return urdf(*map(link, names[1:]), *joints)


def test_a_robot_of_250_joints_loads():
    robot = Robot.from_urdf(chain(250), backend='python')
    q, _, _ = random_state(robot)
    assert_close(robot.gravity_torque(q), robot.inverse_dynamics(q, 0 * q, 0 * q))


CAPPED = """
import resource, sys
from robodyn_ros import RobodynError, Robot
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
for path in sys.argv[1:]:
    try:
        (Robot.from_sdf if path.endswith('.sdf') else Robot.from_urdf)(path, backend='python')
        print('loaded')
    except RobodynError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != 'linux', reason='only Linux caps the address space')
def test_what_is_too_large_is_refused_under_a_cap_on_time_and_memory(tmp_path, monkeypatch):
    entities = ''.join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    doctype = f'<!DOCTYPE robot [<!ENTITY e0 "1">{entities}]>'
    cases = {
        'bytes.urdf': (ARM + ' ' * 9_000_000, '8,000,000 bytes'),
        'tags.urdf': (urdf('<a/>' * 1_000_000), 'character <'),
        'quotes.urdf': (urdf('<a ' + '""' * 3_000_000 + '/>'), 'character "'),
        'deep.urdf': (urdf('<a>' * 100_000), '100 levels'),
        'deep.sdf': (CRANE.replace('<pose>', '<a>' * 100_000, 1), '100 levels'),
        'links.urdf': (chain(2001, 'fixed'), '2,000 links'),
        'joints.urdf': (chain(1001), '1,000 joint coordinates'),
        'name.urdf': (ARM.replace('upper"', 'u' * 100_000 + '"'), 'characters in a name'),
        'parent.urdf': (ARM.replace('link="upper', 'link="' + 'u' * 3_000_000), 'characters'),
        'entities.urdf': (doctype + ARM.replace('"2.0"', '"&e12;"'), '&e12;.*not a finite'),
        'entities.sdf': (doctype + CRANE.replace('>2<', '>&e12;<'), '&e12;.*not a finite'),
    }
    for name, (text, _) in cases.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setenv('OPENBLAS_NUM_THREADS', '1')
    command = [sys.executable, '-c', CAPPED, *(str(tmp_path / name) for name in cases)]
    lines = subprocess.check_output(command, text=True).splitlines()
    for line, (_, cause) in zip(lines, cases.values(), strict=True):
        assert re.search(cause, line)


GEARS = ''.join(
    f'<transmission name="t{n}"><type>SimpleTransmission</type><joint name="{name}"/>'
    f'<actuator name="m"><mechanicalReduction>{n + 2}</mechanicalReduction>'
    '</actuator></transmission>'
    for n, name in enumerate(('shoulder', 'elbow'))
)
SAMPLES = [CRANE, random_urdf(1, 4, mimic=True), ARM.replace('</robot>', f'{GEARS}</robot>')]
WORDS = [
    '', '0', '-1', '1e50', '1e-320', '1e308', 'nan', 'world', '__model__', 'ball', 'universal',
    'planar', 'floating', 'fixed', 'true', '<', '>', '"', '&', '&#0;', '<!--', '<![CDATA[', '\0',
]  # fmt: skip


def damaged(text, seed):
    choose = random.Random(seed)
    pieces = re.findall(r'[\w.+-]+|.', text, re.DOTALL) if seed % 3 else re.split('(?=<)', text)
    places = [index for index, piece in enumerate(pieces) if piece[:1].isalnum() or seed % 3 < 2]
    for _ in range(choose.randint(1, 3)):
        pieces[choose.choice(places)] = choose.choice(choose.choice([WORDS, pieces]))
    return ''.join(pieces)


def loads(text):
    try:
        robot = Robot.from_description(text, backend='python', transmissions=True)
    except RobodynError:
        return False
    assert np.isfinite(robot.model.body_inertias()).all()
    assert np.isfinite([body.placement for body in robot.model.tree.bodies]).all()
    assert all(problem.message for problem in robot.problems)
    return True


@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize('text', SAMPLES, ids=['sdf', 'urdf', 'transmissions'])
def test_a_damaged_description_loads_or_is_refused(text):
    assert 0 < sum(loads(damaged(text, seed)) for seed in range(300)) < 300
