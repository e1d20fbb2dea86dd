"""What thresholds are set on: three bands of the external torque, and four causes of doubt."""

import math
from typing import Any, NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.mechanism import Values
from robodyn_ros.dynamics.scalars import Scalar, magnitude, maximum, minimum
from robodyn_ros.estimation.collision.jointwise import Single, jointwise
from robodyn_ros.estimation.collision.observer import PUSH_RATE, Filtered, Sample
from robodyn_ros.model.joints import BANDS, WIDENINGS
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_unit, joint_units

REST_SPEED = 0.06
"""Below about this speed, in rad/s, a gear's friction may be anything up to its Coulomb value."""
_ROWS = len(BANDS) + len(WIDENINGS)


class Banded(NamedTuple):
    """One joint's size in each of `BANDS`, and then its doubt for each of `WIDENINGS`."""

    push: Scalar
    bump: Scalar
    knock: Scalar
    one: Scalar
    speed: Scalar
    acceleration: Scalar
    nearness: Scalar


class Bands:
    """A band's threshold is the sum of its coefficients times `doubt`.

    `sizes` has a row for each of `BANDS`. A push is the slowest and the least noisy. A bump is
    quicker. A knock is the quickest, less the slow part, in which the model's own error lies.

    `doubt` has a row for each of `WIDENINGS`: one, the speed, the acceleration, and the nearness to
    rest, from 0 to 1. Each fades only as fast as the error that it caused leaves the filters.
    """

    def __init__(self, robot: Robot) -> None:
        self.table: Array = np.zeros(_ROWS * robot.nv)
        """Flat, with a row for each field of `Banded`."""
        self.doubt[0] = 1.0
        self._no_nearness = np.zeros(robot.nv)
        self.set_robot(robot)

    @property
    def sizes(self) -> Array:
        return self.table.reshape(_ROWS, -1)[: len(BANDS)]

    @property
    def doubt(self) -> Array:
        return self.table.reshape(_ROWS, -1)[len(BANDS) :]

    def set_robot(self, robot: Robot) -> None:
        self._drives = None
        if robot.model.tree.is_coupled:
            ratios, friction, _ = drives(robot)
            shares = np.abs(ratios) * (friction + 1e-12)[:, None]
            units = [[joint_unit(robot.model.joint_of(body))] for body in robot.model.tree.bodies]
            self._drives = ratios / units, (shares / shares.sum(axis=0)).T
        is_own_drive = np.full(robot.nv, float(self._drives is None))
        self._advance = jointwise(
            robot,
            _advance,
            (is_own_drive, joint_units(robot) ** -2),
            shared=1,
            tables=(Banded, Filtered, Sample, Sample, Single),
            result=Banded,
        )

    def restart(self) -> None:
        self.doubt[1:] = 0.0

    def advance(self, filters: Array, before: Array, after: Array, step: float) -> None:
        """Takes the observer's filters, and the samples at the ends of the step."""
        nearness = self._no_nearness
        if self._drives is not None:
            ratios, shares = self._drives
            first, last = (ratios @ sample.reshape(3, -1)[1] for sample in (before, after))
            nearness = shares @ _near_rest(np.maximum(first * last, 0.0))
        fade = [math.exp(-PUSH_RATE * step)]
        self.table = self._advance(fade, self.table, filters, before, after, nearness)


def _advance(
    constants: Values,
    shared: Values,
    was: Banded,
    filtered: Filtered,
    before: Sample,
    after: Sample,
    coupled_nearness: Single,
) -> Banded:
    (is_own_drive, per_square_unit), (fade,) = constants, shared
    own_nearness = _near_rest(maximum(before.velocity * after.velocity * per_square_unit, 0.0))
    nearness = is_own_drive * own_nearness + coupled_nearness.value
    return Banded(
        push=magnitude(filtered.slow),
        bump=magnitude(filtered.external),
        # When a contact ends, the slow part lags behind: that is no knock.
        knock=minimum(magnitude(filtered.fast), magnitude(filtered.fast - filtered.slow)),
        one=1.0,
        speed=maximum(magnitude(after.velocity), was.speed * fade),
        acceleration=maximum(magnitude(filtered.acceleration), was.acceleration * fade),
        nearness=maximum(nearness, was.nearness * fade),
    )


def _near_rest(product: Any) -> Any:
    """From the product of the speeds at a step's ends, which is zero for a reversal within it."""
    return REST_SPEED**4 / (REST_SPEED**4 + product * product)


def drives(robot: Robot) -> tuple[Array, Array, Array]:
    """Each drive's speed by joint speed, as a matrix; its Coulomb friction; and its damping."""
    bodies = robot.model.tree.bodies
    ratios = np.zeros((len(bodies), robot.nv))
    for row, body in zip(ratios, bodies, strict=True):
        for coordinate, ratio in body.drive_ratios:
            row[coordinate] += ratio
    joints = [robot.model.joints[body.joint] for body in bodies]
    return ratios, np.abs([j.friction for j in joints]), np.abs([j.damping for j in joints])
