"""What an identification is asked for, and what it answers."""

from dataclasses import dataclass
from typing import NamedTuple

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError, Problem, unknown
from robodyn_ros.estimation.identification.coverage import Coverage
from robodyn_ros.model.calibration import Calibration

FITS = ('auto', 'links', 'drives', 'friction', 'payload')
"""The choices for `Options.fit`."""
EFFORTS = ('auto', 'torque', 'current')
"""The choices for `Options.effort`."""


@dataclass(frozen=True)
class Options:
    """What to fit, and how. docs/calibration.md describes each under its command-line name.

    Attributes:
        fit: 'auto' fits the drives, and the links too if that validates better. 'links' and
            'drives' force that choice. 'friction' and 'payload' keep only those values.
        link: The link that carries the payload, for `fit='payload'` only.
        pull: How strongly the links are held to the description: at 10 they may stray by about a
            tenth, and at 1 by their own size. None lets cross-validation choose.
        effort: 'torque' if the effort is in N·m, 'current' to fit a scale for each joint, or
            'auto' to let the data decide.
        find_coupling: Whether to search for drives that turn with a neighbouring joint.
        cutoff: Of the low-pass filter, in Hz. None takes ten times the motion's frequency.

    Raises:
        ArgumentError: A value is unknown or out of range, or two do not go together.
    """

    fit: str = 'auto'
    link: str | None = None
    pull: float | None = None
    effort: str = 'auto'
    find_coupling: bool = True
    cutoff: float | None = None

    def __post_init__(self) -> None:
        for name, valid in (('fit', FITS), ('effort', EFFORTS)):
            if getattr(self, name) not in valid:
                raise ArgumentError(unknown(name, getattr(self, name), valid))
        for name, value in (('pull', self.pull), ('cutoff', self.cutoff)):
            if value is not None and not 1e-3 <= value <= 1e4:
                raise ArgumentError(f'{name} is {value}: it must be from 0.001 to 10000')
        if (self.fit == 'payload') != (self.link is not None):
            raise ArgumentError('--fit payload and --link, the link that carries it, go together')
        if self.pull is not None and self.fit in ('drives', 'payload'):
            raise ArgumentError(f'--pull acts on the links, which --fit {self.fit} leaves alone')
        if self.effort == 'current' and self.fit in ('friction', 'payload'):
            raise ArgumentError(
                f'--fit {self.fit} fits no effort scales: identify without it first, '
                'and pass that result as --calibration'
            )


@dataclass(frozen=True)
class Trial:
    """One model that was tried. Its errors are weighted RMS values, as shares of the description's.

    Attributes:
        fits: What was free, such as 'drives' or 'links and drives'.
        pull: The strength of the prior on the links or the payload, or else on the drives.
        left_out_error: In cross-validation.
        expected_error: That, with the uncertainty of its values in poses that no log visited.
        chosen: Whether it is the model that was picked.
    """

    fits: str
    pull: float
    left_out_error: float
    expected_error: float
    chosen: bool


class Errors(NamedTuple):
    """RMS errors of the predicted effort, in the effort's unit, shape (joints,).

    Attributes:
        before: Of the robot as it was given.
        after: Of the fit, even if it was declined.
    """

    before: Array
    after: Array


@dataclass(frozen=True, eq=False)
class Identification:
    """The result of `identify`.

    Attributes:
        calibration: What to change in the robot that was given. It is empty after a decline.
        declined: Why the fit was declined, or None if it was accepted.
        cutoff: The frequency at which the logs were filtered, in Hz.
        errors: On the 'fitted' samples, on those 'left out' in turn, and on any 'validation' logs.
            A fit of only friction or a payload has no 'left out'.
        coverage: How each joint moved.
        seen: For each '<joint>.<parameter>', the share of its uncertainty that the logs removed,
            from 0 to 1.
        trials: The models that were compared.
        problems: Warnings and notes, with codes `identify.*`.
    """

    calibration: Calibration
    declined: str | None
    cutoff: float
    errors: dict[str, Errors]
    coverage: list[Coverage]
    seen: dict[str, float]
    trials: list[Trial]
    problems: list[Problem]
