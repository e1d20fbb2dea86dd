import codecs
import math

import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.model.formats.urdf_export import updated_urdf
from robodyn_ros.model.joints import Limits
from support.robots import ARM, ARM_PARTS, LIMIT, assert_close, joint, link, urdf

STATE = ([0.3, -0.7], [1.0, 0.5], [-2.0, 3.0])
BOTH_TURNS = ARM.replace('rpy="0.4', 'quat_xyzw="0 0 0 1" rpy="0.4')


def load(source, **options):
    return Robot.from_urdf(source, backend='python', **options)


def assert_is_the_arm(robot):
    assert robot.joint_names == ['shoulder', 'elbow']
    assert_close(robot.inverse_dynamics(*STATE), load(ARM).inverse_dynamics(*STATE), 1e-14)


def with_extra(text):
    return ARM.replace('</robot>', f'{text}</robot>')


def with_tip(**options):
    return urdf(*ARM_PARTS, link('tip'), joint('wrist', 'fore', 'tip', **options))


@pytest.mark.parametrize(
    'content',
    [
        ('\n\n <?xml version="1.0"?>' + ARM).encode(),
        ('<!-- first --><?xml version="1.0" encoding="UTF-16"?>\r\n' + ARM).encode('utf-16'),
        ARM.replace('\n', '\r\n').encode('utf-8-sig'),
        with_extra('<!-- caf\xe9 -- x ---><material name="gr\xfcn"/>').encode('latin-1'),
        with_extra('<sensor:camera a:b="R&D <1>"c=\'"\'>this & that \x07</sensor:camera>').encode(),
        with_extra('<![CDATA[<joint name="no">]]><!-- <link name="no"/> -->').encode(),
        with_extra('<gazebo><joint name="no" type="ball"/><link name="upper"/></gazebo>').encode(),
        (ARM + '\ntrailing <text \0').encode(),
        ('<!DOCTYPE robot [<!ENTITY a "b">]>' + ARM).encode(),
        ARM.replace('<robot', '<robot xmlns="http://www.ros.org"').encode(),
        ARM.replace('xyz="0.0 1.0 0.0"', 'xyz=" 0\t+25e-1\n.0 "').encode(),
        ARM.replace('"', "'").encode(),
    ],
)
def test_ordinary_variations_give_the_same_robot(content, tmp_path):
    path = tmp_path / 'my arm.urdf'
    path.write_bytes(content)
    for source in (path, str(path), content):
        assert_is_the_arm(load(source))
    assert load(path).problems == []


@pytest.mark.parametrize('number', ['nan', 'inf', '2_0', '1,5', '', '2 kg', '1e999', '0x2', '٢'])
def test_a_malformed_number_is_refused_with_its_place(number):
    with pytest.raises(RobodynError, match=r"link 'upper', line 3: <mass value=.*number"):
        load(ARM.replace('value="2.0"', f'value="{number}"'))


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('', 'empty'),
        ('no/such.urdf', 'no/such.urdf.*No such file'),
        ('<html/>', 'not a URDF'),
        ('<robot name="x"/>', 'no <link>'),
        (ARM[:-30], 'XML is broken'),
        (ARM.replace('</inertial>', '', 1), 'line 3.*<inertial>'),
        (ARM.replace('"2.0"', '"${m}"'), "'upper'.*xacro"),
        (ARM.replace('"2.0"', '"1e200"'), "'upper'.*too large"),
        (ARM.replace('<mass value="2.0"/>', ''), "'upper'.*<mass value"),
        (ARM.replace('0.3 0.0 0.0', '0.3 0'), "'shoulder'.*3 finite numbers"),
        (ARM.replace('rpy="0.4 0.0 0.0"', 'quat_xyzw="0 0 0 0"'), "'elbow'.*quat_xyzw"),
        (BOTH_TURNS.replace('<robot', '<robot version="1.1"'), "'elbow'.*both"),
        (with_tip(axis=(0, 0, 0)), "'wrist'.*zero axis"),
        (with_tip(kind='screw'), "'wrist'.*'screw'"),
        (with_tip(more='<mimic joint="elbo"/>'), "'wrist'.*mimic.*'elbo'.*'elbow'"),
        (with_tip(more='<mimic joint="wrist"/>'), "'wrist'.*cycle"),
        (with_extra(link('fore')), "'fore'.*duplicate"),
        (with_extra(link('stray')), "'base', 'stray'.*one root"),
        (with_extra('<link/>'), 'line 7.*no name'),
        (with_extra(joint('j', 'fore', 'hand')), "'j'.*unknown link 'hand'"),
        (with_extra(joint('j', 'base', 'fore')), "'fore' has two parents.*'elbow' and 'j'"),
        (with_extra(joint('j', 'fore', 'base')), "'j'.*cycle"),
        (with_extra(link('a') + joint('j', 'a', 'a')), "'j'.*cycle"),
    ],
)
def test_what_cannot_be_computed_is_refused_with_its_cause(text, cause):
    with pytest.raises(RobodynError, match=cause):
        load(text)


@pytest.mark.parametrize(
    ('text', 'code', 'named'),
    [
        (ARM.replace('izz="0.04"', 'izz="0.4"', 1), 'model.inertia', "'upper'"),
        (ARM.replace('ixx="0.02"', 'ixx="-0.02"', 1), 'model.inertia', "'upper'"),
        (ARM.replace('"2.0"', '"-2"'), 'model.inertia', "'upper'"),
        (ARM.replace('"2.0"', '"0"'), 'model.inertia', "'upper'"),
        (with_extra('<link name="tip"/>' + joint('j', 'fore', 'tip')), 'model.massless', "'tip'"),
        (with_tip(more='<dynamics damping="-1"/>'), 'model.dissipation', "'wrist'"),
        (ARM.replace(' ixy="0"', '', 1), 'urdf.inertial', "'upper'"),
        (with_extra('<xacro:include filename="${x}"/>'), 'urdf.xacro', 'xacro:include'),
        (with_tip(more='<origin xyz="1 1 1"/>'), 'urdf.repeated', "'wrist'"),
        (with_tip(more='<limit lower="1" upper="-1"/>'), 'urdf.limit', "'wrist'"),
        (with_tip(more='<limit effort="-1"/>'), 'urdf.limit', "'wrist'"),
        (with_tip(kind='fixed', more='<mimic joint="gone"/>'), 'urdf.mimic', "'wrist'"),
    ],
)
def test_what_is_doubtful_loads_with_a_problem(text, code, named):
    (problem,) = load(text).problems
    assert problem.code == code
    assert named in problem.message


@pytest.mark.parametrize(
    ('kind', 'attributes', 'limits'),
    [
        ('revolute', 'lower="0" upper="0" effort="0" velocity="0"', Limits()),
        ('continuous', 'lower="-1" upper="1" effort="5"', Limits(effort=5)),
        ('prismatic', 'upper="2" velocity="3" acceleration="4"', Limits(0, 2, math.inf, 3, 4)),
    ],
)
def test_limits_of_zero_are_unset(kind, attributes, limits):
    robot = load(with_tip(kind=kind, more=f'<limit {attributes}/>'))
    assert robot.model.joints['wrist'].limits == limits


def test_a_quaternion_that_urdfdom_ignores_is_reported():
    pin = pytest.importorskip('pinocchio')
    alone = ARM.replace('rpy="0.4 0.0 0.0"', f'quat_xyzw="{math.sin(0.2)} 0 0 {math.cos(0.2)}"')
    assert pin.buildModelFromXML(alone).jointPlacements[2].rotation[1, 1] == 1
    for text in (alone, BOTH_TURNS):
        assert_is_the_arm(load(text))
        assert [problem.code for problem in load(text).problems] == ['urdf.version']
    assert load(alone.replace('<robot', '<robot version="1.1"')).problems == []


def test_the_advice_on_a_quaternion_keeps_the_file_readable_by_every_ros():
    [problem] = load(BOTH_TURNS).problems
    assert 'write rpy alone' in problem.message
    assert '1.1' not in problem.message
    followed = load(BOTH_TURNS.replace('quat_xyzw="0 0 0 1" ', ''))
    assert_is_the_arm(followed)
    assert followed.problems == []


@pytest.mark.parametrize(
    ('mark', 'encoding', 'comment'),
    [
        (b'', 'cp1252', '3 € – Maße'),
        (b'', 'latin-1', '\x81 Maße'),
        (codecs.BOM_UTF8, 'latin-1', 'Maße'),
        (codecs.BOM_UTF16_BE, 'utf-16-be', '腕'),
    ],
)
def test_an_export_keeps_the_encoding(mark, encoding, comment):
    before = with_extra(f'<!-- {comment} -->')
    after = before.replace('value="2.0"', 'value="2.5"')
    exported = updated_urdf(mark + before.encode(encoding), load(after).model)
    assert exported == mark + after.encode(encoding)


def test_a_mimic_of_a_fixed_joint_stays_at_its_offset():
    text = with_tip(more=LIMIT + '<mimic joint="weld" offset="0.5"/>').replace(
        '</robot>', '<link name="plate"/>' + joint('weld', 'base', 'plate', 'fixed') + '</robot>'
    )
    robot, welded = load(text), load(with_tip(kind='fixed', rpy=(0, 0.5, 0)))
    assert [problem.code for problem in robot.problems] == ['urdf.mimic']
    assert_close(robot.inverse_dynamics(*STATE), welded.inverse_dynamics(*STATE))


XACRO = ARM.replace('"2.0"', '"${2 * float($(arg scale))}"').replace(
    '"test">', '"test" xmlns:xacro="http://www.ros.org/wiki/xacro">'
)


def test_a_xacro_file_is_expanded_with_its_arguments(tmp_path):
    pytest.importorskip('xacro')
    path = tmp_path / 'arm.urdf.xacro'
    path.write_text(XACRO)
    assert_is_the_arm(load(path, xacro_args={'scale': '1'}))
    with pytest.raises(RobodynError, match=r'arm\.urdf\.xacro.*scale'):
        load(path)


def test_text_is_never_run_through_xacro():
    with pytest.raises(RobodynError, match='unexpanded xacro'):
        load(XACRO)
