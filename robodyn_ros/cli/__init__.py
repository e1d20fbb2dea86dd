"""The subcommands, one module each.

A module's docstring is its help. It has `add_arguments(parser)`, and `run(args)`, which prints for
people and may return a `Result`. With --json, whatever it prints goes to standard error.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

COMMANDS = {
    'check': 'show what a URDF describes, and what is doubtful in it',
    'torques': 'compute the torques for a motion',
    'simulate': 'simulate the robot',
    'compare': 'compare predicted with measured effort',
    'excite': 'design a trajectory to calibrate from',
    'play': 'send a trajectory to a controller',
    'identify': 'fit a calibration to logs',
    'tune': 'set collision thresholds from contact-free logs',
    'detect': 'find collisions in a log',
    'export': 'write the calibrated robot as a URDF, or as C',
}


@dataclass(frozen=True)
class Result:
    """`data` is what --json prints. It may hold arrays and dataclasses."""

    data: Mapping[str, Any] = field(default_factory=dict)
    failed: bool = False
