import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from std_srvs.srv import SetBool

from robodyn_ros import Robot
from support.bench import NAMES
from support.robots import ARM
from support.ros import until

ROBOT = Robot.from_urdf(ARM, backend='python')
Q = np.array([0.3, -0.8])
GRAVITY = ROBOT.gravity_torque(Q)
COMMANDING = {'joints': NAMES, 'terms': ['gravity'], 'reference_source': 'trajectory'}


def switch(bench, mode, on=True):
    return bench.call(SetBool, f'robodyn/{mode}', data=on)


def test_guiding_and_impedance_by_service_and_topic(start):
    stiffness = [100.0, 100.0, 100.0, 0.0, 0.0, 0.0]
    bench = start(COMMANDING | {'commands.kp': 100, 'compliance.stiffness': stiffness})
    bench.stream_state(Q)
    bench.feedforward_reaches(GRAVITY)
    assert 'commands are disabled' in switch(bench, 'guide').message
    assert bench.enable().success
    bench.command_reaches(GRAVITY)
    assert switch(bench, 'guide').success
    assert switch(bench, 'guide').message == 'guide is on'
    assert 'until ~/guide is set to false' in switch(bench, 'impedance').message
    bench.follow((0.1, Q + 0.05))
    bench.process.says('refused', 'mode guide')
    assert switch(bench, 'guide', False).success
    until(lambda: bench.status('commands')[1]['mode'] == 'hold', 'holding')

    wrench = WrenchStamped()
    wrench.wrench.force.z = 3.0
    bench.stream('robodyn/target_wrench', lambda: wrench)
    bench.process.says('dropped on target_wrench', '~/impedance is off')
    assert switch(bench, 'impedance').success
    rising = ROBOT.jacobian(Q, 'fore')[2]
    bench.command_reaches(GRAVITY + 3.0 * rising, 1e-6)
    bench.stream('robodyn/target_wrench', None)
    target = PoseStamped()
    position = target.pose.position
    position.x, position.y, position.z = ROBOT.pose(Q, 'fore')[:3, 3] - (0, 0, 0.02)
    bench.stream('robodyn/target_pose', lambda: target)
    bench.command_reaches(GRAVITY - 2.0 * rising, 1e-6)
    assert bench.enable(False).success
    assert bench.status('commands')[1]['last mode ended'] == 'impedance: commands were disabled'
