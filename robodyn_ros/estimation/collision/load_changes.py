"""Keep a declared change of the load from passing for a contact, without going blind.

A new payload or gravity moves the model's torque by a step Δ. The real load seldom changes at that
very sample: it may have changed long before, or change a moment later. So for a short time the
true torque may be anywhere from the old model's to the new one's, and each filter's output r is
judged as

    r - α Δ,    with the α from 0 to 1 that leaves the least.

Whatever does not lie along Δ, or goes beyond it, is still felt at once.
"""

import math
from dataclasses import dataclass

import numpy as np

from robodyn_ros._util.arrays import Array

_NEGLIGIBLE = 0.01  # The share of a step below which it is forgotten.
_MOST_STEPS = 4  # Each costs time at every sample, and gravity may be streamed at any rate.


@dataclass
class _Step:
    """`torque` is Δ, and α is the dot product of r with `dual`. `grace` is what is left, in s."""

    torque: Array
    dual: Array
    grace: float


class LoadChanges:
    """The recent steps of the model's torque.

    Args:
        fade_rate: Of the slowest filter, in 1/s. After a grace, the limit on α falls as fast.

    Attributes:
        is_active: Whether any step still excuses something.
    """

    def __init__(self, fade_rate: float) -> None:
        self.is_active = False
        self._fade_rate = fade_rate
        self._steps: list[_Step] = []

    def add(self, torque: Array, sizes: Array, grace: float) -> None:
        """Note a step. If there are too many, the smallest is forgotten.

        Args:
            torque: The new model's torque less the old one's, in N·m or N, shape (joints,).
            sizes: For each joint, a torque that counts as much as the others', likewise.
            grace: For how many seconds the real load may still be the old one.
        """
        weighted = torque / sizes**2
        square = float(weighted @ torque)
        if not square > 1e-12:
            return
        self._steps.append(_Step(torque, weighted / square, grace))
        self._steps.sort(key=lambda step: -self._limit(step) * np.linalg.norm(step.torque / sizes))
        del self._steps[_MOST_STEPS:]
        self.is_active = True

    def advance(self, outputs: Array, seconds: float) -> Array:
        """Let time pass, and find the part of the filters' outputs that the steps explain.

        Args:
            outputs: As if the new model had always held, in N·m or N, shape (filters, joints).
            seconds: Since the last call.

        Returns:
            The sum of α Δ, shaped like `outputs`.
        """
        excused = np.zeros_like(outputs)
        for step in self._steps:
            step.grace -= seconds
            shares = ((outputs - excused) @ step.dual).clip(0.0, self._limit(step))
            excused += shares[:, None] * step.torque
        self._steps = [step for step in self._steps if self._limit(step) > _NEGLIGIBLE]
        self.is_active = bool(self._steps)
        return excused

    def _limit(self, step: _Step) -> float:
        return math.exp(self._fade_rate * min(step.grace, 0.0))
