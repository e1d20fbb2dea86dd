"""Weigh what a link carries from the pipeline's recent states, while the loop goes on."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.control.configuration import PayloadValues
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.control.recent_states import KEPT_TIME, RecentState
from robodyn_ros.errors import RobodynError, listing
from robodyn_ros.estimation.payload import PayloadEstimate, PayloadEstimator
from robodyn_ros.robot import Robot

_VAGUE_CENTRE = 0.03  # In m.


@dataclass(frozen=True)
class WeighingSnapshot:
    """What weighing needs of the pipeline.

    Attributes:
        robot: The joints in use alone, with any others held where they are.
        terms: What the driver's effort includes.
        tool: The link that is weighed unless another is named.
        states: The oldest first.
        obstacle: Why nothing can be weighed now, if so.
        stamp: Of the latest state, or else the node's time, in ns.
    """

    robot: Robot
    terms: tuple[str, ...]
    tool: str
    states: list[RecentState]
    obstacle: str
    stamp: int

    @classmethod
    def of(cls, pipeline: Pipeline) -> 'WeighingSnapshot':
        """Take one. It copies references only, so the loop hardly waits."""
        state = pipeline.fresh_state()
        return cls(
            robot=pipeline.watch.robot,
            terms=pipeline.arm.settings.measured_terms,
            tool=pipeline.arm.tool,
            states=list(pipeline.recent.ring),
            obstacle=pipeline.imu.why_unknown(pipeline.now) if state else pipeline.why_no_state(),
            stamp=state.stamp if state and state.stamp else round(pipeline.now * 1e9),
        )


class Weigher:
    """Feeds one `PayloadEstimator` from snapshot after snapshot. One thread at a time may use it.

    A new one knows only the last ten seconds.
    """

    def __init__(self) -> None:
        self._estimator: PayloadEstimator | None = None
        self._basis: object = None
        self._fed_until = -math.inf

    def weigh(self, now: WeighingSnapshot, link: str) -> PayloadEstimate:
        """Estimate the payload of a link. A bad link or setting is a reason like any other."""
        try:
            basis = _basis(now, link)
            newest = now.states[-1][0] if now.states else -math.inf
            if self._estimator is None or basis != self._basis or newest < self._fed_until:
                self._estimator = PayloadEstimator(now.robot, link, now.terms)
                self._basis = basis
                self._fed_until = newest - KEPT_TIME
            _feed(self._estimator, (entry for entry in now.states if entry[0] > self._fed_until))
            self._fed_until = newest
            return PayloadEstimate(now.obstacle) if now.obstacle else self._estimator.estimate
        except RobodynError as error:
            self._estimator = None
            return PayloadEstimate(str(error))


def to_apply(found: PayloadEstimate) -> tuple[PayloadValues, Array | None]:
    """A point mass and its covariance, or no payload at all if the link may well be empty."""
    if found.is_empty:
        return (0.0, found.centre, None), None
    return (found.mass, found.centre, None), found.covariance


def describe(found: PayloadEstimate, link: str) -> str:
    """Put a known estimate into words for a user."""
    text = f'{link!r} carries {found.mass:.3f} ± {found.mass_deviation:.3f} kg'
    if found.is_empty:
        return f'{text}, which counts as nothing'
    text += f' at ({", ".join(f"{x:.3f}" for x in found.centre)}) m'
    if vague := [
        x for x, e in zip('xyz', found.centre_deviation, strict=True) if e > _VAGUE_CENTRE
    ]:
        text += (
            f'. The centre is vague in {listing(vague)}: to find it, tilt the load and weigh again'
        )
    return text


def _feed(estimator: PayloadEstimator, states: Iterable[RecentState]) -> None:
    last_gravity = None
    for stamp, state, gravity in states:
        if gravity is not last_gravity:
            estimator.set_gravity(last_gravity := gravity)
        estimator.update(stamp, state.used_position, state.velocity, state.effort)


def _basis(now: WeighingSnapshot, link: str) -> object:
    """Equal while one estimator serves. It needs neither gravity nor the link's own payload."""
    model = now.robot.model
    others = {name: x.parameters().tolist() for name, x in model.payloads.items() if name != link}
    description = (dict(model.links), dict(model.joints), model.coordinates, dict(model.held))
    return link, now.terms, description, others, np.ravel(model.base).tolist()
