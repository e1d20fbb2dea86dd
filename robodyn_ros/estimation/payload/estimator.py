"""`PayloadEstimator`: the one class that both the node and a replay feed with joint states."""

import math
from collections import deque
from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import LARGEST, Array, finite_array
from robodyn_ros.errors import ArgumentError, listing, unknown
from robodyn_ros.estimation.payload.readings import Reading, ReadingTaker
from robodyn_ros.estimation.payload.verdict import PayloadEstimate, PayloadJudge
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import require_single_axes
from robodyn_ros.robot.terms import TERMS

_MOST_READINGS = 100
_RESTING_READINGS = 10  # Of a long rest, so many are kept from its start, and as many from its end.
_RESTING_TRAVEL = 1e-3  # In rad, during one reading.
_READING_TIME = 0.095  # In s. At a round rate, a reading then takes 0.1 s whatever the rounding.
_GAP = 0.25  # In s. Nothing is known of the motion within a longer step.
_MOST_REPEATS = 100
_FIELDS = ('position', 'velocity', 'effort')


class PayloadEstimator:
    """Weighs what one link carries, from the last ten seconds in which the arm moved.

    It follows a pick and a release by itself. The result is the link's whole payload, whether or
    not the robot already declares one there. An estimator is not safe to share between threads.

    Args:
        robot: The calibrated model, with the joints in use only.
        link: The link that carries the payload.
        measured_terms: Those of `TERMS` that the driver's effort includes.

    Raises:
        ArgumentError: The link or a term is unknown, no joint in use moves the link, a joint has
            several coordinates, or the effort does not include gravity.
    """

    def __init__(self, robot: Robot, link: str, measured_terms: Collection[str] = TERMS) -> None:
        require_single_axes(robot)
        if robot.model.last_moved_body(link) is None:
            raise ArgumentError(f'no joint in use carries link {link!r}, so none feels its load')
        for term in measured_terms:
            if term not in TERMS:
                raise ArgumentError(unknown('term', term, TERMS))
        if 'gravity' not in measured_terms:
            raise ArgumentError('measured_terms lacks gravity, so the effort shows no weight')
        self._names = robot.joint_names
        self._gravity = robot.model.gravity
        self._taker = ReadingTaker(robot, link, measured_terms)
        self._judge = PayloadJudge(robot.model, link)
        self._run: list[tuple[float, Array, Array]] = []
        self._readings: deque[Reading] = deque(maxlen=_MOST_READINGS)
        self._stamp = -math.inf
        self._repeats = 0
        self._rest = 0
        self._fault = ''
        self._estimate: PayloadEstimate | None = None

    def update(
        self, stamp: float, position: ArrayLike, velocity: ArrayLike, effort: ArrayLike | None
    ) -> bool:
        """Take in one joint state. Vectors have the shape (joints,), in the robot's order.

        Args:
            stamp: When it was measured, in s, on any one clock.
            position: In rad or m.
            velocity: In rad/s or m/s.
            effort: In the driver's unit.

        Returns:
            False if it told nothing new: it is a duplicate, is out of order, or lacks values.

        Raises:
            ArgumentError: A vector is neither empty nor as long as the robot has joints.
        """
        sample = self._checked(stamp, (position, velocity, effort))
        if sample is None:
            self._run = []
            return False
        step = stamp - self._stamp
        if -_GAP <= step < 1e-6:
            self._repeats += 1
            if self._repeats >= _MOST_REPEATS:
                self._fault = "the joint states' stamps do not advance"
            return False
        self._stamp = float(stamp)
        self._repeats = 0
        self._fault = ''
        if abs(step) > _GAP:  # The load may have been changed meanwhile.
            self._run = []
            self._readings.clear()
            self._rest = 0
            self._estimate = None
        self._run.append((self._stamp, sample, self._gravity))
        if stamp - self._run[0][0] >= _READING_TIME:
            self._take_reading()
        return True

    def set_gravity(self, gravity: ArrayLike) -> None:
        """Use another gravity for the samples from now on, as on a base that tilts.

        Args:
            gravity: In m/s², shape (3,), in the world frame.

        Raises:
            ArgumentError: It is not three finite numbers.
        """
        self._gravity = finite_array('gravity', gravity, (3,))

    @property
    def estimate(self) -> PayloadEstimate:
        """The mass and the centre with their uncertainty, or why they cannot be told.

        It changes ten times a second, and the first look after each change takes milliseconds.
        """
        if self._fault:
            return PayloadEstimate(self._fault)
        if self._estimate is None:
            self._estimate = self._judge.judge(self._readings)
        return self._estimate

    @property
    def mass(self) -> float | None:
        """In kg, or None while it cannot be told."""
        return None if self.reason else self.estimate.mass

    @property
    def reason(self) -> str:
        """Why `mass` is None, and otherwise empty."""
        return self.estimate.reason

    def _checked(self, stamp: float, vectors: tuple[ArrayLike | None, ...]) -> Array | None:
        """The sample as rows, or None, with the fault noted, if a value is absent or absurd."""
        sample = np.empty((len(_FIELDS), len(self._names)))
        for row, values in enumerate(vectors):
            count = 0 if values is None else len(values)  # type: ignore[arg-type]
            if count not in (0, len(self._names)):
                raise ArgumentError(f'{_FIELDS[row]} has {count} values, not {len(self._names)}')
            sample[row] = values if count else math.nan
        if not abs(stamp) < 1e100:
            self._fault = 'the joint states have no stamp'
        elif np.abs(sample).max() <= LARGEST:
            return sample
        else:
            missing = ~(np.abs(sample) <= LARGEST)
            row = int(missing.any(axis=1).argmax())
            names = listing(np.array(self._names)[missing[row]])
            self._fault = f'the joint states have no {_FIELDS[row]} for {names}'
        return None

    def _take_reading(self) -> None:
        run = self._run
        self._run = run[-1:]
        try:
            reading = self._taker.read(*map(np.array, zip(*run, strict=True)))
        except ArgumentError as error:
            self._estimate = PayloadEstimate(str(error))
            return
        self._rest = self._rest + 1 if reading.travel.max() < _RESTING_TRAVEL else 0
        if self._rest > 2 * _RESTING_READINGS:
            # A rest tells nothing new, and must not crowd out the motion before it.
            del self._readings[_RESTING_READINGS]
        self._readings.appendleft(reading)
        self._estimate = None
