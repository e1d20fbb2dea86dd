"""What an identification is asked for, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError, Problem, unknown
from robodyn_ros.estimation.identification.coverage import Coverage
from robodyn_ros.model.calibration import Calibration

FITS = ('auto', 'links', 'drives', 'friction', 'payload')
EFFORTS = ('auto', 'torque', 'current')


@dataclass(frozen=True)
class Options:
    """docs/calibration.md describes each under its command-line name."""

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
    """One model that was tried. Errors are weighted RMS values, as shares of the description's."""

    fits: str
    pull: float
    left_out_error: float
    expected_error: float
    """With the uncertainty of its values in poses that the logs never visited."""
    chosen: bool


class Errors(NamedTuple):
    """RMS errors by joint, in the effort's unit. `after` is the fit's, even if it was declined."""

    before: Array
    after: Array


@dataclass(frozen=True, eq=False)
class Identification:
    calibration: Calibration
    """What to change in the robot that was given: nothing, if the fit was declined."""
    declined: str | None
    """The reason, if it was."""
    cutoff: float
    errors: dict[str, Errors]
    """On the 'fitted' samples, on those 'left out' in turn, and on any 'validation' logs."""
    coverage: list[Coverage]
    seen: dict[str, float]
    """For each '<joint>.<value>', the share of its uncertainty that the logs removed."""
    trials: list[Trial]
    problems: list[Problem]
