"""What the loop publishes."""

from operator import mul
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from robodyn_interfaces.msg import Energy
from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.pipeline import ModelOutput
from robodyn_ros.node import wire
from robodyn_ros.node.mailboxes import Outbox


class Outputs:
    """The publishers of ~/commands, ~/feedforward and ~/energy."""

    def __init__(self, node: Any) -> None:
        # Depth 1: a command that is late must not be delivered after a newer one was made.
        self.commands = Outbox(node, Float64MultiArray, '~/commands', depth=1)
        self._feedforward = Outbox(node, JointState, '~/feedforward')
        self._energy = Outbox(node, Energy, '~/energy')
        self._efforts = wire.JointStateWriter([])
        self._energies = wire.StampedWriter()
        self._scale: Vector | None = None
        self._is_feedforward_heard = self._is_energy_heard = False

    def configure(self, arm: Arm) -> None:
        """Take the joint names and the scale of commands from `arm`."""
        self._scale = arm.command_scale if arm.settings.commands_scale else None
        self._efforts = wire.JointStateWriter(arm.names)

    def count_subscribers(self) -> None:
        """Start or stop the feedforward and the energy. Call it often, but not at every tick."""
        self._is_feedforward_heard = bool(self._feedforward.listeners())
        self._is_energy_heard = bool(self._energy.listeners())

    def publish(self, output: ModelOutput | None, command: Vector | None) -> None:
        """Send what is given, the command first, and the rest only if someone listens."""
        if command is not None:
            if self._scale:
                command = list(map(mul, command, self._scale))
            self.commands.send(wire.write_array(command))
        if output is None:
            return
        if self._is_feedforward_heard:
            self._feedforward.send(self._efforts.write_efforts(output.stamp, output.feedforward))
        if self._is_energy_heard:
            self._energy.send(self._energies.write(output.stamp, output.energy))
