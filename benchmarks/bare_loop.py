"""What rclpy, DDS and the wake-ups cost our node: its loop's traffic, with nothing computed.

It sleeps to a 1 kHz grid, takes the joint states as bytes, and sends three fixed messages.
"""

import time

import rclpy
from sensor_msgs.msg import JointState

from robodyn_interfaces.msg import Energy
from robodyn_ros.node import wire
from robodyn_ros.node.mailboxes import Inbox, Outbox

rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
node = rclpy.create_node('robodyn')
states = Inbox.subscribe(node, JointState, 'joint_states', 256)
efforts = wire.JointStateWriter([f'joint{i}' for i in range(7)]).write_efforts(0, [0.0] * 7)
outputs = [
    (Outbox(node, JointState, '~/feedforward'), efforts),
    (Outbox(node, JointState, '~/external_torque'), efforts),
    (Outbox(node, Energy, '~/energy'), wire.StampedWriter(4).write(0, [0.0] * 4)),
]
while True:
    time.sleep(1e-3 - time.time() % 1e-3)
    states.drain_with_info()
    for outbox, data in outputs:
        outbox.send(data)
