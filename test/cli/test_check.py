import re

import pytest

from robodyn_ros.__main__ import main
from support.data import example_urdf
from support.logs import ARM, run_json


def times(factor, attribute, text=ARM):
    def scale(found):
        return found[1] + ' '.join(str(float(x) * factor) for x in found[2].split())

    return re.sub(f'((?:{attribute})=")([^"]*)', scale, text)


SLIPS = {
    'all in grams': (times(1e3, 'mass value|i[xyz]{2}'), 'check.grams'),
    'one in grams': (ARM.replace('value="0.3"', 'value="300"'), 'check.grams'),
    'all in millimetres': (times(1e3, 'origin xyz'), 'check.millimetres'),
    'centre in millimetres': (ARM.replace('0.08 0.01 0.02', '80 10 20'), 'check.millimetres'),
    'tensor in kg mm2': (times(1e6, 'i[xyz]{2}'), 'check.tensor'),
    'placeholder': (re.sub(r'(ixx|iyy|izz)="[^"]*"', r'\1="1.0"', ARM), 'check.placeholder'),
    'not physical': (ARM.replace('ixx="0.004"', 'ixx="0.04"'), 'model.inertia'),
    'weak joint': (ARM.replace('effort="90"', 'effort="20"'), 'check.gravity_load'),
}


@pytest.mark.parametrize(('text', 'code'), SLIPS.values(), ids=SLIPS)
def test_a_slip_is_found(capsys, tmp_path, text, code):
    (tmp_path / 'a.urdf').write_text(text)
    problems = run_json(capsys, 'check', tmp_path / 'a.urdf')['problems']
    assert code in {problem['code'] for problem in problems}
    assert all(set(problem) == {'code', 'severity', 'message'} for problem in problems)
    assert main(['check', str(tmp_path / 'a.urdf'), '--strict']) == 1


def test_a_sound_arm_shows_its_tree_and_loads(capsys, tmp_path):
    (tmp_path / 'a.urdf').write_text(ARM)
    assert main(['check', str(tmp_path / 'a.urdf'), '--strict']) == 0
    assert re.search(r'\. \. \. forearm +2 +elbow +revolute', capsys.readouterr().out)
    result = run_json(capsys, 'check', tmp_path / 'a.urdf')
    outstretched = 9.81 * (4 * 0.16 + 2 * 0.48 + 1 * 0.79 + 0.3 * 1.062)
    assert result['gravity_load']['lift'] == pytest.approx(outstretched, rel=0.03)
    assert (result['problems'], result['mass']) == ([], pytest.approx(10.3))


@pytest.mark.parametrize('name', ['ur5_robot.urdf', 'panda.urdf'])
def test_a_vendors_arm_raises_no_suspicion(capsys, name):
    problems = run_json(capsys, 'check', example_urdf(name))['problems']
    assert [problem for problem in problems if problem['code'].startswith('check.')] == []


def test_a_broken_urdf_is_a_problem_and_a_failure(capsys, tmp_path):
    (tmp_path / 'a.urdf').write_text(ARM.replace('value="2.0"', 'value="two"'))
    [problem] = run_json(capsys, 'check', tmp_path / 'a.urdf', status=1)['problems']
    assert problem['severity'] == 'error'
    assert "link 'forearm'" in problem['message']
