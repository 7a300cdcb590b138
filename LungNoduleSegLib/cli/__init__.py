"""The ``lungnoduleseg`` command.

Each module of `commands` is the command of its name. Its docstring is the help, ``add_arguments(parser)`` declares the
options, and ``run(arguments)`` returns the exit status. All are imported at start-up, so they import their work late.
"""

import argparse
import importlib
import pkgutil
from collections.abc import Sequence

from ..errors import InputError
from ..version import __version__
from . import commands
from .options import say


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="lungnoduleseg",
        description="Segment and measure lung nodules in CT. Research software, not a medical device.",
        epilog="Begin with `lungnoduleseg demo`. `lungnoduleseg COMMAND --help` gives a command's options.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{found.name}")
        subparser = subparsers.add_parser(found.name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    arguments = parser.parse_args(argv)
    if "run" not in arguments:
        parser.exit(2, parser.format_help())
    try:
        return arguments.run(arguments)
    except InputError as error:
        say(str(error))
        return 2
    except MemoryError:
        say("There is not enough memory; crop the scan or close other programs.")
        return 2
    except KeyboardInterrupt:
        return 130
