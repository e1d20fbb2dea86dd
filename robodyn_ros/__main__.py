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

from robodyn_ros.cli import COMMANDS, overwrite
from robodyn_ros.cli.output import one_line, plain_data
from robodyn_ros.errors import RobodynError


class _Parser(argparse.ArgumentParser):
    """Reports wrong usage in one line, and takes negative numbers with an exponent."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Before Python 3.14, a value such as -1e-3 is taken for an option.
        self._negative_number_matcher = re.compile(r'-\.?\d')

    def error(self, message: str) -> NoReturn:
        """Print the mistake without the usage text, and exit with status 2."""
        self.exit(2, f'{self.prog}: error: {one_line(message)} (see {self.prog} --help)\n')


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand.

    Args:
        argv: The words after the program's name. None takes them from `sys.argv`.

    Returns:
        The exit status: 0 on success, 1 on failure, 130 after Ctrl-C, and 141 if the reader of
        standard output closed it.

    Raises:
        SystemExit: With status 2 for wrong usage, or 0 after --help.
    """
    words = list(sys.argv[1:] if argv is None else argv) or ['--help']
    try:
        args = _build_parser(words[0]).parse_args(words)
        with redirect_stdout(sys.stderr if args.json else sys.stdout):
            overwrite.check_outputs(words[0], args)
            result = args.run(args)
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
    return 1 if result.failed else 0


def _build_parser(chosen: str) -> argparse.ArgumentParser:
    """Only the chosen subcommand is imported, so that none pays for another's libraries."""
    parser = _Parser(prog='robodyn', description='Robot dynamics from a URDF and from logs.')
    commands = parser.add_subparsers(title='commands', metavar='COMMAND', required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name == chosen:
            module = import_module(f'robodyn_ros.cli.{name}')
            command.description = module.__doc__
            module.add_arguments(command)
            overwrite.add_force_argument(command)
            command.add_argument(
                '--json', action='store_true', help='print JSON, and nothing else, on stdout'
            )
            command.set_defaults(run=module.run)
    return parser


if __name__ == '__main__':
    sys.exit(main())
