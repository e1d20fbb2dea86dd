"""The least that an ordinary rclpy node does: a subscription and a 1 kHz timer.

With --echo it also publishes the latest state's stamp at each tick, so that delays can be measured.
"""

import contextlib
import sys

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

rclpy.init()
node = rclpy.create_node('robodyn')
publisher = node.create_publisher(JointState, '~/feedforward', 10)
echo, echoes = JointState(), '--echo' in sys.argv


def take(state: JointState) -> None:
    echo.header = state.header


def tick() -> None:
    if echoes:
        publisher.publish(echo)


node.create_subscription(JointState, 'joint_states', take, qos_profile_sensor_data)
node.create_timer(1e-3, tick)
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
