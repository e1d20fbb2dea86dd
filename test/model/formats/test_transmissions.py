import pytest

from robodyn_ros import RobodynError, Robot
from support.oracle import Oracle
from support.robots import ARM_PARTS, assert_close, random_state, urdf

SIMPLE = 'transmission_interface/SimpleTransmission'
ROS_1 = f"""<transmission name="{{0}}"><type>{SIMPLE}</type><joint name="{{0}}"/>
  <actuator name="{{2}}"><mechanicalReduction> {{1}} </mechanicalReduction></actuator>
  </transmission>"""
PR2 = """<transmission name="{0}" type="pr2_mechanism_model/SimpleTransmission"><joint name="{0}"/>
  <actuator name="{2}"/><mechanicalReduction>{1}</mechanicalReduction></transmission>"""
ROS_2 = f"""<ros2_control><transmission name="{{0}}"><plugin>{SIMPLE}</plugin>
  <actuator name="{{2}}"/>
  <joint name="{{0}}"><mechanical_reduction>{{1}}</mechanical_reduction></joint>
  </transmission></ros2_control>"""


def geared(form=ROS_1, elbow=('elbow', -25, 'motor')):
    return urdf(*ARM_PARTS, form.format(*elbow), form.format('shoulder', 50, 'motor'))


def load(text):
    return Robot.from_urdf(text, backend='python', transmissions=True)


@pytest.mark.parametrize('form', [ROS_1, PR2, ROS_2])
def test_joints_on_one_actuator_move_by_their_reductions(form):
    robot = load(geared(form))
    assert robot.joint_names == ['shoulder']
    elbow = ARM_PARTS[-1].replace('</joint>', '<mimic joint="shoulder" multiplier="-2"/></joint>')
    twin, state = Oracle(urdf(*ARM_PARTS[:-1], elbow), ['shoulder']), random_state(robot)
    assert_close(robot.inverse_dynamics(*state), twin.inverse_dynamics(*state))


def test_offsets_count():
    text = geared(ROS_2).replace(
        '</mechanical_reduction>', '</mechanical_reduction><offset>0.1</offset>'
    )
    free = Robot.from_urdf(text, backend='python')
    assert_close(load(text).pose([0.3], 'fore'), free.pose([0.3, -0.3], 'fore'))


def test_nothing_is_coupled_unasked_or_without_a_shared_actuator():
    assert Robot.from_urdf(geared(), backend='python').nv == 2
    assert load(geared(elbow=('elbow', 1, 'other'))).nv == 2
    robot = load(geared().replace('Simple', 'Differential', 1))
    assert (robot.nv, [problem.code for problem in robot.problems]) == (2, ['urdf.transmission'])


@pytest.mark.parametrize(
    ('elbow', 'cause'),
    [(('knee', 1), "moving joint 'knee'"), (('elbow', 0), 'zero'), (('elbow', 'high'), 'number')],
)
def test_a_broken_transmission_is_refused(elbow, cause):
    with pytest.raises(RobodynError, match=f'transmission.*{cause}'):
        load(geared(elbow=(*elbow, 'motor')))
