"""What the loop publishes."""

from operator import mul
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from robodyn_interfaces.msg import Energy
from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.pipeline import ModelOutput
from robodyn_ros.node import wire
from robodyn_ros.node.mailboxes import Letters, Outbox


class Outputs:
    """The publishers of ~/commands, ~/feedforward and ~/energy."""

    def __init__(self, node: Any) -> None:
        # Depth 1: a command that is late must not be delivered after a newer one was made.
        self.commands = Outbox(node, Float64MultiArray, '~/commands', depth=1)
        self._feedforward = Outbox(node, JointState, '~/feedforward')
        self._energy = Outbox(node, Energy, '~/energy')
        self._efforts = wire.JointStateWriter([])
        self._energies = wire.StampedWriter(4)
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

    def send_command(self, command: Vector | None) -> None:
        """In N·m or N, if there is one."""
        if command is not None:
            if self._scale:
                command = list(map(mul, command, self._scale))
            self.commands.send(wire.write_array(command))

    def write(self, output: ModelOutput) -> Letters:
        """The feedforward and the energy, as far as someone listens."""
        letters = []
        if self._is_feedforward_heard:
            data = self._efforts.write_efforts(output.stamp, output.feedforward)
            letters.append((self._feedforward, data))
        if self._is_energy_heard:
            letters.append((self._energy, self._energies.write(output.stamp, output.energy)))
        return letters
