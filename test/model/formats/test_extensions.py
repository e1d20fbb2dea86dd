"""Other tools' dynamics tags are read, or else reported."""

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.errors import DescriptionError
from support.logs import ARM

ZERO = np.zeros(5)
LIFT = '<origin xyz="0 0 0.1"/>'


def load(top='', in_lift='', **options):
    text = ARM.replace(LIFT, LIFT + in_lift).replace('</robot>', f'{top}</robot>')
    return Robot.from_urdf(text, backend='python', **options)


def transmission(inside, joint='lift', actuator='motor'):
    kind = '<type>transmission_interface/SimpleTransmission</type>'
    parts = f'<joint name="{joint}"/><actuator name="{actuator}">{inside}</actuator>'
    return f'<transmission name="t">{kind}{parts}</transmission>'


DRAKE = '<drake:gear_ratio value="100"/><drake:rotor_inertia value="5e-5"/>'
FROST = '<mechanicalReduction>-50</mechanicalReduction><motorInertia>2e-4</motorInertia>'
ROTORS = {
    'drake': {'top': transmission(DRAKE)},
    'drake ignores the reduction': {
        'top': transmission(DRAKE + '<mechanicalReduction>7</mechanicalReduction>')
    },
    'drake without a gear': {'top': transmission('<drake:rotor_inertia value="0.5"/>')},
    'frost': {'top': transmission(FROST)},
    'two motors': {
        'top': transmission('<motorInertia>0.2</motorInertia>', actuator='a')
        + transmission('<motorInertia>0.3</motorInertia>', actuator='b')
    },
    'raisim': {'in_lift': '<dynamics rotor_inertia="0.5"/>'},
    'for two tools': {'top': transmission(DRAKE), 'in_lift': '<dynamics rotor_inertia="0.5"/>'},
}


@pytest.mark.parametrize('parts', ROTORS.values(), ids=ROTORS)
def test_a_rotor_adds_to_its_joint_alone(parts):
    robot = load(**parts)
    added = robot.mass_matrix(ZERO) - load().mass_matrix(ZERO)
    np.testing.assert_allclose(added, np.diag([0, 0.5, 0, 0, 0]), atol=1e-12)
    assert robot.problems == []


def test_joints_that_share_an_actuator_share_its_rotor():
    robot = load(transmission(FROST) + transmission(FROST, 'elbow'), transmissions=True)
    assert [robot.model.joints[name].rotor_inertia for name in ('lift', 'elbow')] == [0.5, 0.0]


SPRINGS = [
    {'in_lift': '<dynamics stiffness="8" spring_mount="0.25"/>'},
    {
        'top': '<gazebo reference="lift"><springStiffness>8</springStiffness></gazebo>'
        '<gazebo reference="lift"><springReference value="0.25"/></gazebo>'
    },
]


@pytest.mark.parametrize('parts', SPRINGS)
def test_a_spring_takes_torque(parts):
    robot = load(**parts)
    added = robot.inverse_dynamics(ZERO, ZERO, ZERO) - load().inverse_dynamics(ZERO, ZERO, ZERO)
    np.testing.assert_allclose(added, [0, -2, 0, 0, 0], atol=1e-12)
    assert robot.problems == []


@pytest.mark.parametrize(
    ('top', 'in_lift', 'code', 'named'),
    [
        ('', '<dynamics armature="0.1"/>', 'unread', '<dynamics armature>'),
        ('', '<dynamics ixx="0.1"/>', 'unread', '<dynamics ixx>'),
        ('', '<joint_properties damping="0.1"/>', 'unread', '<joint_properties damping>'),
        ('', '<acme:backlash>0.01</acme:backlash>', 'unread', '<acme:backlash>'),
        (
            '<drake:linear_bushing_rpy><a value="1"/></drake:linear_bushing_rpy>',
            '',
            'unread',
            'bush',
        ),
        ('<gazebo reference="hand"><gravity>0</gravity></gazebo>', '', 'unread', '<gravity>'),
        (
            '<gazebo reference="x"><springStiffness>8</springStiffness></gazebo>',
            '',
            'ignored',
            "'x'",
        ),
        ('<gazebo><plugin filename="libJointSpring.so"/></gazebo>', '', 'unread', 'libJointSpring'),
        (transmission(DRAKE, 'knee'), '', 'ignored', 'one existing joint'),
        (transmission(DRAKE), '<dynamics rotor_inertia="0.7"/>', 'repeated', '0.5 and as 0.7'),
    ],
)
def test_what_is_not_read_is_a_warning(top, in_lift, code, named):
    [problem] = load(top, in_lift).problems
    assert (problem.code, problem.severity) == (f'urdf.{code}', 'warning')
    assert named in problem.message


def test_zeros_contact_and_stray_text_are_no_problem():
    contact = '<mu1>2</mu1><kd>1</kd><gravity>true</gravity><plugin><damping>3</damping></plugin>'
    top = f'<gazebo reference="hand">{contact}&#0; &nbsp; &</gazebo>'
    assert load(top, '<joint_properties damping=".0" friction="0"/>').problems == []


def test_a_bad_number_is_refused():
    with pytest.raises(DescriptionError, match=r"joint 'lift'.*drake:gear_ratio"):
        load(transmission(DRAKE.replace('100', '1:100')))


def link(name):
    tensor = '<inertia><ixx>0.2</ixx><iyy>0.2</iyy><izz>0.2</izz></inertia>'
    return f'<link name="{name}"><inertial><mass>2</mass>{tensor}</inertial></link>'


def sdf_model(first='', second=''):
    joints = ''.join(
        f'<joint name="{child}j" type="revolute"><parent>world</parent><child>{child}</child>'
        f'{extra}</joint>'
        for child, extra in (('a', first), ('b', second))
    )
    return f'<model name="m">{link("a")}{link("b")}{joints}</model>'


def load_sdf(inside):
    return Robot.from_sdf(f'<sdf version="1.9">{inside}</sdf>', backend='python')


def test_drakes_tags_in_sdf():
    rotor = (
        '<drake:rotor_inertia>5e-5</drake:rotor_inertia><drake:gear_ratio>100</drake:gear_ratio>'
    )
    limit = '<axis><limit><drake:acceleration>7</drake:acceleration></limit></axis>'
    robot = load_sdf(
        sdf_model(rotor + limit, '<drake:mimic joint="aj" multiplier="-2" offset="1"/>')
    )
    np.testing.assert_allclose(robot.mass_matrix([0.0]), [[0.2 + 0.5 + 4 * 0.2]])
    assert (robot.model.joints['aj'].limits.acceleration, robot.problems) == (7.0, [])
    [problem] = load_sdf(sdf_model('<mujoco:armature>1</mujoco:armature>')).problems
    assert problem.code == 'sdf.unread'


def test_a_world_gives_its_one_robot():
    ground = '<model name="ground"><static>true</static><link name="plane"/></model>'
    scenery = f'<include><uri>model://sun</uri></include>{ground}<gravity>0 0 -9.8</gravity>'
    robot = load_sdf(f'<world name="w">{scenery}{sdf_model()}</world>')
    np.testing.assert_allclose(robot.mass_matrix([0, 0]), 0.2 * np.eye(2))
    assert [(p.code, p.severity) for p in robot.problems] == [('sdf.world', 'info')]
    moon = load_sdf(f'<world name="w"><gravity>0 0 -1.62</gravity>{sdf_model()}</world>')
    assert '--gravity 0 0 -1.62' in moon.problems[0].message
    with pytest.raises(DescriptionError, match="one <model>, but its models are: 'm', 'm'"):
        load_sdf(f'<world name="w">{sdf_model() * 2}</world>')


def test_a_slip_of_units_is_a_problem_of_the_robot():
    robot = Robot.from_urdf(ARM.replace('value="0.3"', 'value="300"'), backend='python')
    assert [problem.code for problem in robot.problems] == ['check.grams']
