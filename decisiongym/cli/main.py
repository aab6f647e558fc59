"""The program: it hands the arguments to a command, and turns errors into exit codes."""

import argparse
import importlib
import inspect
import json
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from types import ModuleType

from decisiongym.cli import compare, listing, play, pool, report, rollout, train
from decisiongym.console.output import BAD_INPUT, INTERRUPTED, Outcome, terminal
from decisiongym.core import registry
from decisiongym.core.errors import InputError
from decisiongym.core.names import printable
from decisiongym.core.version import __version__


def _commands() -> dict[str, ModuleType]:
    """The shared commands, and then those that benchmarks have registered, by name."""
    shared = {
        "compare": compare,
        "report": report,
        "train": train,
        "pool": pool,
        "rollout": rollout,
        "play": play,
        "list": listing,
    }
    registered = {name: importlib.import_module(path) for name, path in registry.commands.items()}
    return shared | registered


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="decisiongym",
        description="Hard decision problems, with the optimum beside every score. Start with: decisiongym compare",
    )
    parser.add_argument("--version", action="version", version=f"decisiongym {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, command in _commands().items():
        summary = (inspect.getdoc(command.run) or "").partition("\n")[0]
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        command.add_arguments(subparser)
        subparser.add_argument("--json", action="store_true", help="print one JSON document on standard output")
        subparser.set_defaults(command=command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit code. ``argv`` is by default the process's own arguments."""
    arguments = _parser().parse_args(argv)
    try:
        with redirect_stdout(sys.stderr):  # What a user's agent prints is no part of the result.
            outcome: Outcome = arguments.command.run(arguments)
        _print(outcome, as_json=arguments.json)
    except InputError as error:
        print(printable(f"decisiongym: error: {error}"), file=sys.stderr)
        return BAD_INPUT
    except MemoryError as error:
        print(f"decisiongym: error: out of memory: use smaller sizes. {error}".rstrip(), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        advice = getattr(arguments.command, "AFTER_INTERRUPTION", "")
        print(f"\ndecisiongym: interrupted. {advice}".rstrip(), file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as ``head``, has seen enough. Python's last flush at exit must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return outcome.exit_code


def _print(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        print(json.dumps(outcome.document, indent=1, allow_nan=False), flush=True)
    else:
        # The terminal wraps long lines itself, so that a printed path or command can be copied.
        terminal().print(*outcome.shown, sep="\n", soft_wrap=True)
