"""The subcommands, one module each.

A module's docstring is its help. It has `add_arguments(parser)`, and `run(args)`, which prints for
people and returns a `CommandResult`. With --json, whatever it prints goes to standard error.
A `RobodynError` that it raises becomes one line on standard error, and exit status 1.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

COMMANDS = {
    'commission': 'go from a description and logs to a calibrated, configured arm',
    'check': 'show what a URDF describes, and what is doubtful in it',
    'torques': 'compute the torques for a motion',
    'simulate': 'simulate the robot',
    'ik': 'find the joint positions for a pose, or for a path',
    'workspace': 'sample where a link can reach, and what it can hold there',
    'compare': 'compare predicted with measured effort',
    'excite': 'design a trajectory to calibrate from',
    'play': 'send a trajectory to a controller',
    'identify': 'fit a calibration to logs',
    'tune': 'set collision thresholds from contact-free logs',
    'detect': 'find collisions in a log',
    'export': 'write the calibrated robot as a URDF, or as C',
}


class CommandResult(NamedTuple):
    """What a subcommand hands back.

    Attributes:
        data: What --json prints. It may hold arrays and dataclasses.
        failed: Whether the exit status is 1.
    """

    data: Mapping[str, Any]
    failed: bool = False
