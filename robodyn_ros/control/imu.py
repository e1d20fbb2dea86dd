"""Follow gravity with an accelerometer on the base."""

import math
from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.errors import ArgumentError

# Time constants in s. The torque must hardly lag a tilt. A new model need not follow vibration.
_QUICK = 0.015
_STEADY = 0.1
_SHORTEST_STEP = 1e-3  # Samples that arrive together still count.
_WORTH_A_MODEL = 0.02  # In m/s², which is a tilt of 0.12°.
_NEAR_ENOUGH = 0.2  # In m/s². Commands start from the model's holding torque.
# A sample may differ from the parameter `gravity` by this angle, and by this share of its size.
_LARGEST_TILT = math.radians(60.0)
_LARGEST_SHARE = 0.5


class ImuMessage(NamedTuple):
    """What is used of a sensor_msgs/Imu.

    Attributes:
        stamp: In ns, or zero for none.
        acceleration: In m/s², in the sensor's frame. At rest it points up, as REP 145 says.
        variance: The first entry of its covariance. It is -1 if the sensor measures none.
    """

    stamp: int
    acceleration: Sequence[float]
    variance: float = 0.0


class ImuGravity:
    """The gravity that the arm feels, which includes any linear acceleration of its base.

    When the samples stop, the last gravity stays: the base is most likely still where it was.

    Attributes:
        gravity: In m/s², in the world frame. It is the model's until a sample has been taken.
        unfiltered: The same from the latest sample alone, for what has filters of its own.
        is_measured: Whether a sample has been taken.
        is_awaited: Whether `imu_link` is set, and the model has yet to come near the samples.
        refusal: Why the latest sample was refused, if it was.
    """

    def __init__(self, arm: Arm) -> None:
        self.is_measured = False
        self.is_awaited = bool(arm.settings.imu_link)
        self.refusal = ''
        self._stamp = 0
        self._arrival = -math.inf
        self._latest = self._quick = self._steady = [0.0, 0.0, 0.0]  # In the sensor's frame.
        self.configure(arm)

    def configure(self, arm: Arm) -> None:
        """Take the sensor's mounting, the timeout and the expected gravity from `arm`."""
        self._arm = arm
        self.gravity: Vector = arm.robot.model.gravity.tolist()
        self.unfiltered = self.gravity
        if self.is_measured:
            self._refresh()

    def take(self, message: ImuMessage, arrival: float) -> None:
        """Filter a sample in. `arrival` is in seconds on the node's clock.

        Raises:
            ArgumentError: The sample is refused, and has changed nothing but `refusal`.
        """
        self.refusal = self._why_unusable(message, arrival)
        if self.refusal:
            raise ArgumentError(self.refusal)
        step = max(abs(arrival - self._arrival), _SHORTEST_STEP)
        self._quick = _low_passed(self._quick, message.acceleration, step / _QUICK)
        self._steady = _low_passed(self._steady, message.acceleration, step / _STEADY)
        self._latest = list(message.acceleration)
        self._stamp = message.stamp
        self._arrival = arrival
        self._refresh()
        self.is_measured = True

    def age(self, now: float) -> float:
        """The seconds between the last good sample and `now`, even if the clock jumped back."""
        return abs(now - self._arrival)

    def why_unknown(self, now: float) -> str:
        """Why `gravity` may be wrong. It is empty with a fresh sample, and without `imu_link`."""
        refused = f' (the last sample is refused: {self.refusal})' if self.refusal else ''
        if self.is_awaited:
            return f'gravity is unknown: waiting for a sample on ~/imu{refused}'
        if self.is_measured and self.age(now) > self._arm.settings.state_timeout:
            return f'the IMU is stale, so gravity stays as it was last measured{refused}'
        return ''

    def tilt(self) -> float:
        """The angle between `gravity` and the parameter of that name, in rad."""
        return _angle(self.gravity, self._arm.settings.gravity)

    def for_new_model(self) -> Vector | None:
        """The gravity without its vibration, if that has left the model's."""
        has_left = self.is_measured and self._off_model() > _WORTH_A_MODEL
        return self._gravity_of(self._steady) if has_left else None

    def _off_model(self) -> float:
        return math.dist(self._gravity_of(self._steady), self._arm.robot.model.gravity.tolist())

    def _refresh(self) -> None:
        self.gravity = self._gravity_of(self._quick)
        self.unfiltered = self._gravity_of(self._latest)
        if self.is_awaited:
            self.is_awaited = self._off_model() > _NEAR_ENOUGH

    def _gravity_of(self, acceleration: Sequence[float]) -> Vector:
        return [-sum(map(mul, row, acceleration)) for row in self._arm.imu_axes]

    def _why_unusable(self, message: ImuMessage, arrival: float) -> str:
        settings = self._arm.settings
        size = math.hypot(*message.acceleration)
        expected = math.hypot(*settings.gravity)
        if message.variance == -1.0:
            return 'it has no linear acceleration, as its covariance of -1 says'
        if not math.isfinite(size):
            return 'its linear acceleration is not finite'
        if not abs(size - expected) < _LARGEST_SHARE * expected:
            return (
                f'its linear acceleration is {size:.3g} m/s², far from the {expected:.3g} of '
                '`gravity`: it must be in m/s², and include gravity'
            )
        tilt = _angle(self._gravity_of(message.acceleration), settings.gravity)
        if tilt > _LARGEST_TILT:
            return (
                f'it is {math.degrees(tilt):.0f}° from `gravity`: at rest the linear acceleration '
                f'must point up, in the frame of {settings.imu_link!r}'
            )
        # Older stamps after a silence come from a restarted driver.
        is_restart = message.stamp != self._stamp and self.age(arrival) > settings.state_timeout
        if message.stamp and message.stamp <= self._stamp and not is_restart:
            return 'its stamp does not advance'
        return ''


def _low_passed(old: Vector, new: Sequence[float], time_constants: float) -> Vector:
    share = -math.expm1(-time_constants)
    return [was + share * (now - was) for was, now in zip(old, new, strict=True)]


def _angle(a: Sequence[float], b: Sequence[float]) -> float:
    cosine = sum(map(mul, a, b)) / (math.hypot(*a) * math.hypot(*b) or 1.0)
    return math.acos(min(max(cosine, -1.0), 1.0))
