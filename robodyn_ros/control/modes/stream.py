"""Follow a reference that arrives sample by sample."""

import math
from collections.abc import Sequence

from robodyn_ros._util.arrays import LARGEST, why_unusable
from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.modes.mode import Mode, Reference
from robodyn_ros.errors import ArgumentError, listing
from robodyn_ros.motion.trajectory import AT_REST, Waypoint


class Stream(Mode):
    """Each sample is held until the next, or until `reference_timeout` has passed."""

    name = 'stream'
    _position: Vector | None = None

    def take(self, sample: Reference, arrival: float) -> None:
        """Go on with this sample, which came at `arrival` on the node's clock."""
        is_unmoved = self._position in (None, sample.position)
        if is_unmoved and sample.velocity and max(map(abs, sample.velocity)) < AT_REST:
            # A trajectory controller repeats its last point for ever, with its deceleration.
            sample = sample._replace(acceleration=[0.0] * len(sample.velocity))
        self._position = sample.position
        self._sample = sample
        self._arrival = arrival

    def reference(self, now: float) -> Reference:
        """The latest sample."""
        return self._sample

    def why_finished(self, arm: Arm, now: float) -> str | None:
        """A stream ends when its latest sample is too old."""
        has_lapsed = now - self._arrival > arm.settings.reference_timeout
        return 'no sample came within reference_timeout' if has_lapsed else None


def acceleration_reference(arm: Arm, values: Sequence[float]) -> Reference:
    """From one acceleration for each joint in use. Raises ArgumentError if they are unusable."""
    if len(values) != len(arm.names):
        raise ArgumentError(f'wrong length: {len(values)} values for {len(arm.names)} joints')
    return Reference(_usable('acceleration', arm.names, values))


def controller_reference(arm: Arm, names: Sequence[str], point: Waypoint) -> Reference:
    """From a trajectory controller's reference `point`.

    Args:
        names: The controller's joints, which may be in another order than ours, or more.

    Raises:
        ArgumentError: A joint is missing, or a value is unusable.
    """
    if missing := [name for name in arm.names if name not in names]:
        raise ArgumentError(f'it lacks the joints {listing(missing)}')
    columns = [names.index(name) for name in arm.names]

    def picked(kind: str, values: Sequence[float]) -> Vector:
        if kind != 'position' and all(map(math.isnan, values)):
            return [0.0] * len(columns)
        if len(values) != len(names):
            raise ArgumentError(
                f'wrong length: {len(values)} {kind} values for {len(names)} joints'
            )
        return _usable(kind, arm.names, [values[column] for column in columns])

    return Reference(
        picked('acceleration', point.accelerations),
        picked('position', point.positions),
        picked('velocity', point.velocities),
    )


def _usable(kind: str, names: Sequence[str], values: Sequence[float]) -> Vector:
    for name, value in zip(names, values, strict=True):
        if not abs(value) <= LARGEST:
            raise ArgumentError(f'the {kind} of {name!r} is {why_unusable(value)}')
    return list(values)
