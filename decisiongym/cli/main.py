"""The program: it hands the arguments to a command, and turns errors into exit codes."""

import argparse
import importlib
import json
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from decisiongym.cli import compare, listing, play, rollout, train
from decisiongym.console.output import Outcome, terminal
from decisiongym.core import registry
from decisiongym.core.errors import InputError
from decisiongym.core.version import __version__

_BAD_INPUT, _INTERRUPTED = 2, 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="decisiongym",
        description="Hard decision problems, with the optimum beside every score. Start with: decisiongym compare",
    )
    parser.add_argument("--version", action="version", version=f"decisiongym {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    of_settings = {name: importlib.import_module(path) for name, path in registry.commands.items()}
    for name, add_arguments, run in (
        ("compare", compare.add_compare_arguments, compare.compare),
        ("report", compare.add_report_arguments, compare.report),
        ("train", train.add_arguments, train.train),
        ("rollout", rollout.add_arguments, rollout.rollout),
        ("play", play.add_arguments, play.play),
        ("list", listing.add_arguments, listing.list_all),
        *((name, module.add_arguments, module.run) for name, module in of_settings.items()),
    ):
        command = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        add_arguments(command)
        command.add_argument("--json", action="store_true", help="print one JSON document on standard output")
        command.set_defaults(run=run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit code."""
    arguments = _parser().parse_args(argv)
    try:
        with redirect_stdout(sys.stderr):  # What a user's agent prints is no part of the result.
            outcome: Outcome = arguments.run(arguments)
        if arguments.json:
            print(json.dumps(outcome.document, indent=1, allow_nan=False), flush=True)
        else:
            # The terminal wraps long lines itself, so that a printed path or command can be copied.
            terminal().print(*outcome.shown, sep="\n", soft_wrap=True)
    except InputError as error:
        print(f"decisiongym: error: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        kept = {
            compare.compare: " Finished runs are kept: the same command goes on from here.",
            train.train: " The same command goes on from the last checkpoint, if there is one.",
        }.get(arguments.run, "")
        print(f"\ndecisiongym: interrupted.{kept}", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:  # The reader, such as ``head``, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return outcome.exit_code
