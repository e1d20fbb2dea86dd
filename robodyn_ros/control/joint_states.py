"""Merge joint-state messages into one state, joint by joint, and know how old it is."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import NamedTuple

from robodyn_ros._util.arrays import LARGEST, why_unusable
from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.estimation.velocity import next_velocity

# Old stamps that advance for this many seconds come from a restarted driver, not from a delay.
_RESTART = 2.0


class JointStateMessage(NamedTuple):
    """A sensor_msgs/JointState as plain values. `stamp` is in ns, or zero for none."""

    stamp: int
    names: Sequence[str]
    position: Sequence[float]
    velocity: Sequence[float] = ()
    effort: Sequence[float] = ()

    def why_malformed(self) -> str | None:
        """Which list has the wrong length, if one has."""
        count = len(self.names)
        if len(self.position) != count:
            return f'wrong length: {count} names, but {len(self.position)} positions'
        for kind, values in (('velocities', self.velocity), ('efforts', self.effort)):
            if len(values) not in (0, count):
                return f'wrong length: {count} names, but {len(values)} {kind}'
        return None


class ArmState(NamedTuple):
    """The measured state, merged from however many messages carry it.

    Attributes:
        stamp: The newest stamp of the joints in use, in ns.
        arrival: When the oldest of them arrived, in seconds on the node's clock.
        position: Of all joints: those in use, then the others. In rad or m.
        velocity: Of the joints in use, in rad/s or m/s.
        effort: Of the joints in use, in the driver's units; NaN where it is absent.
    """

    stamp: int
    arrival: float
    position: Vector
    velocity: Vector
    effort: Vector

    @property
    def used_position(self) -> Vector:
        """The positions of the joints in use."""
        return self.position[: len(self.velocity)]


@dataclass(slots=True)
class _Measured:
    turns: bool
    position: float
    velocity: float = 0.0
    effort: float = math.nan
    stamp: int = 0
    arrival: float = -math.inf
    old_stamp: int = 0
    old_since: float = math.inf
    """When the present run of old but advancing stamps began."""

    def accepts(self, stamp: int, arrival: float, timeout: float) -> bool:
        """For a stamp that does not advance: whether its source has started anew."""
        if stamp * 1e-9 <= arrival + timeout < self.stamp * 1e-9:
            return True  # The last stamp lay in the future, and must not block all after it.
        if stamp <= self.old_stamp or self.old_since == math.inf:
            self.old_since = arrival
        self.old_stamp = stamp
        return arrival - self.old_since >= _RESTART

    def estimate_velocity(
        self, position: float, stamp: int, arrival: float, timeout: float
    ) -> float:
        """From the step to this new sample, for a driver that sends none."""
        elapsed = (stamp - self.stamp) * 1e-9 if stamp and self.stamp else arrival - self.arrival
        if elapsed < 0.0 or arrival - self.arrival > timeout:
            return 0.0
        moved = position - self.position
        if self.turns:
            moved = math.remainder(moved, math.tau)
        return next_velocity(self.velocity, moved, elapsed)


class StateTracker:
    """Only the joints in use decide whether the state is complete, and how old it is."""

    def __init__(self, arm: Arm) -> None:
        self._joints = {
            joint.name: _Measured(joint.kind != 'prismatic', joint.home)
            for joint in arm.robot.model.coordinate_joints()
        }
        self._names = arm.names
        self._all = list(self._joints.values())
        self._used = self._all[: len(arm.names)]
        self._unseen = set(arm.names)
        self._waiting = set(arm.names)
        self.state: ArmState | None = None
        """The latest, however old. None until every joint in use has been seen."""

    def copy(self) -> 'StateTracker':
        """One that goes on by itself from here."""
        other = copy.copy(self)
        other._joints = {name: replace(joint) for name, joint in self._joints.items()}
        other._all = list(other._joints.values())
        other._used = other._all[: len(self._names)]
        other._unseen = set(self._unseen)
        other._waiting = set(self._waiting)
        return other

    def agrees_with(self, other: 'StateTracker') -> bool:
        """Whether both have every joint in the same place."""
        return other is self or self.positions() == other.positions()

    def update(
        self,
        message: JointStateMessage,
        arrival: float,
        timeout: float,
        drop: Callable[[str], None],
    ) -> bool:
        """Take a message that is not malformed.

        Args:
            timeout: The age in seconds at which a state is stale.
            drop: Is given the cause for whatever is left out.

        Returns:
            Whether it completes a sample, in which every joint in use is new.
        """
        stamp, names, positions, velocities, efforts = message
        taken = []
        has_old_stamp = False
        for name, position, velocity, effort in zip(
            names,
            positions,
            velocities or repeat(math.nan),
            efforts or repeat(math.nan),
            strict=False,
        ):
            joint = self._joints.get(name)
            if joint is None:
                continue
            if not abs(position) <= LARGEST:
                drop(f'the position of {name!r} is {why_unusable(position)}')
            elif stamp and stamp <= joint.stamp and not joint.accepts(stamp, arrival, timeout):
                has_old_stamp = True
            else:
                if not abs(velocity) <= LARGEST:
                    velocity = joint.estimate_velocity(position, stamp, arrival, timeout)
                joint.position = position
                joint.velocity = velocity
                joint.effort = effort if abs(effort) <= LARGEST else math.nan
                joint.stamp = stamp
                joint.arrival = arrival
                joint.old_since = math.inf
                taken.append(name)
        if has_old_stamp:
            drop('its stamp does not advance')
        return self._assemble(taken) if taken else False

    def _assemble(self, taken: list[str]) -> bool:
        self._unseen.difference_update(taken)
        if not self._unseen:
            used = self._used
            self.state = ArmState(
                max([joint.stamp for joint in used]),
                min([joint.arrival for joint in used]),
                [joint.position for joint in self._all],
                [joint.velocity for joint in used],
                [joint.effort for joint in used],
            )
        self._waiting.difference_update(taken)
        if self._waiting:
            return False
        self._waiting.update(self._names)
        return True

    def forget_times(self) -> None:
        """After the clock jumped back."""
        self.expire()
        for joint in self._all:
            joint.stamp = 0

    def expire(self) -> None:
        """Keep the pose, but as stale under any timeout."""
        for joint in self._all:
            joint.arrival = -math.inf
        if self.state:
            self.state = self.state._replace(arrival=-math.inf)

    def awaited(self, now: float, timeout: float) -> list[str]:
        """The joints in use that nothing was heard of for `timeout` seconds."""
        return [name for name in self._names if now - self._joints[name].arrival > timeout]

    def positions(self) -> dict[str, float]:
        """Where each joint was last seen, or else its home."""
        return {name: joint.position for name, joint in self._joints.items()}
