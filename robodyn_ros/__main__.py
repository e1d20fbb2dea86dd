"""The command line: `python -m robodyn_ros SUB`, also installed as `robodyn SUB`."""

import argparse
import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any, NoReturn

from robodyn_ros.cli import COMMANDS, Result
from robodyn_ros.cli.output import one_line, plain_data
from robodyn_ros.errors import RobodynError


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Before Python 3.14, a value such as -1e-3 is taken for an option.
        self._negative_number_matcher = re.compile(r'-\.?\d')

    def error(self, message: str) -> NoReturn:
        self.exit(2, f'{self.prog}: error: {one_line(message)} (see {self.prog} --help)\n')


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return the exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        args = _parser(words[0] if words else '').parse_args(words or ['--help'])
        with redirect_stdout(sys.stderr if args.json else sys.stdout):
            result = args.run(args) or Result()
        if args.json:
            print(json.dumps(plain_data(result.data), indent=2))
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (RobodynError, OSError, MemoryError) as error:
        cause = 'out of memory' if isinstance(error, MemoryError) else one_line(str(error))
        print(f'robodyn {words[0]}: error: {cause}', file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return int(result.failed)


def _parser(chosen: str) -> argparse.ArgumentParser:
    """Only the chosen subcommand is imported, so that none pays for another's libraries."""
    parser = _Parser(prog='robodyn', description='Robot dynamics from a URDF and from logs.')
    commands = parser.add_subparsers(title='commands', metavar='COMMAND', required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name == chosen:
            module = import_module(f'robodyn_ros.cli.{name}')
            command.description = module.__doc__
            module.add_arguments(command)
            command.add_argument(
                '--json', action='store_true', help='print JSON, and nothing else, on stdout'
            )
            command.set_defaults(run=module.run)
    return parser


if __name__ == '__main__':
    sys.exit(main())
