import re
from dataclasses import replace

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros._util.text import decode
from robodyn_ros.model.formats.urdf import read_urdf
from robodyn_ros.model.formats.urdf_export import updated_urdf
from robodyn_ros.model.inertia import Inertia
from support.data import example_urdf, shared
from support.logs import ARM, run_error, run_json

pinocchio = pytest.importorskip('pinocchio')

ODD = """<?xml version="1.0"?>
<!-- Maße: <link name="a"><mass value="9"/> -- old -->
<robot name='r &amp; d'>
\t<link name="a" />
\t<link name='b'><inertial><mass  value = '1.50'/><origin rpy="0 0 1"/>
\t\t<inertia ixx="1" ixy="0" ixz="0" iyy="2" iyz="0" izz="2"/></inertial></link>
\t<joint name="j" type="continuous">
\t\t<parent link="a"/><child link="b"/>
\t</joint>
\t<gazebo><joint name="j"><dynamics damping="5"/></joint></gazebo>
</robot> trailing
""".replace('\n', '\r\n')


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-8-sig', 'latin-1', 'utf-16'])
def test_only_the_fitted_values_change(encoding):
    calibration = {'links': {'b': {'mass': 2.25}}, 'joints': {'j': {'friction': 0.5}}}
    model = Robot.from_urdf(ODD, calibration=calibration).model
    expected = ODD.replace('1.50', '2.25')
    expected = expected.replace('uous">', 'uous">\r\n\t\t<dynamics friction="0.5"/>')
    assert updated_urdf(ODD.encode(encoding), model) == expected.encode(encoding)


def changed_at_random(model, rng):
    links = {
        n: Inertia(rng.uniform(1, 2), rng.normal(size=3), np.diag(rng.uniform(1, 2, 3)))
        for n in model.links
    }
    joints = {
        n: replace(j, damping=rng.random()) if j.moves else j for n, j in model.joints.items()
    }
    return replace(model, links=links, joints=joints)


def test_public_urdfs_read_back_exactly_and_keep_everything_else():
    def rest(text):
        fitted = r'<inertial\s*/>|<inertial\b.*?</inertial>|<dynamics\b[^>]*>|</link>|[\s/]'
        return re.sub(fitted, '', re.sub('<!--.*?-->', '', text, flags=re.S), flags=re.S)

    rng, count = np.random.default_rng(0), 0
    for original in (
        ODD.encode(),
        *(p.read_bytes() for p in sorted(shared('urdf').rglob('*.urdf'))),
    ):
        try:
            model = read_urdf(decode(original))
        except RobodynError:
            continue
        assert updated_urdf(original, model) == original
        wanted = changed_at_random(model, rng)
        text = decode(updated_urdf(original, wanted))
        found = read_urdf(text)
        assert rest(text) == rest(decode(original))
        assert [j.damping for j in found.joints.values()] == [
            j.damping for j in wanted.joints.values()
        ]
        for name, link in wanted.links.items():
            np.testing.assert_array_equal(found.links[name].parameters(), link.parameters())
        count += 1
    assert count > 50


def test_pinocchio_reads_the_calibrated_dynamics(capsys, tmp_path):
    urdf, calibration, output = (
        example_urdf('ur5_robot.urdf'),
        tmp_path / 'c.yaml',
        tmp_path / 'o.urdf',
    )
    calibration.write_text("""
        links: {forearm_link: {mass: 3, com: [0.01, 0, 0.2], inertia: [0.6, 0.01, 0, 0.5, 0, 0.2]}}
        payloads: {tool0: {mass: 2, com: [0, 0, 0.1]}}
        joints: {elbow_joint: {damping: 4, friction: 7, rotor_inertia: 0.3}}""")
    words = ('export', urdf, '--calibration', calibration, '-o', output)
    assert 'payload on tool0 is left out' in str(run_json(capsys, *words)['problems'])
    [problem] = run_json(capsys, *words, '--with-payloads')['problems']
    assert 'rotor_inertia' in problem['message']
    theirs = pinocchio.buildModelFromUrdf(str(output))
    q, v, a = np.random.default_rng(0).normal(size=(3, 6))
    ours = Robot.from_urdf(urdf, calibration=calibration).rigid().inverse_dynamics(q, v, a)
    np.testing.assert_allclose(
        pinocchio.rnea(theirs, theirs.createData(), q, v, a), ours, atol=1e-9
    )
    assert (theirs.damping[2], theirs.friction[2]) == (4, 7)


def test_the_source_is_never_overwritten(capsys, tmp_path):
    urdf = tmp_path / 'a.urdf'
    urdf.write_text(ARM)
    assert 'also an input' in run_error(capsys, 'export', urdf, '-o', urdf)
    assert 'give --calibration' in run_error(capsys, 'export', urdf, '-o', tmp_path / 'b.urdf')
    assert urdf.read_text() == ARM
