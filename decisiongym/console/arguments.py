"""Arguments that several commands take."""

import argparse
import json
import tomllib
from typing import Any

from decisiongym.core.errors import InputError
from decisiongym.core.names import table_of

_PYTHON_CONSTANTS = {"True": True, "False": False, "None": None}


def add_assignments(parser: argparse.ArgumentParser, flag: str, description: str) -> None:
    """Add a flag that takes ``KEY=VALUE``, once or many times."""
    parser.add_argument(flag, nargs="+", action="extend", default=[], metavar="KEY=VALUE", help=description)


def add_env_options(parser: argparse.ArgumentParser) -> None:
    """Add ``--set``, which gives the environment's options."""
    add_assignments(parser, "--set", "an option of the environment; the value is JSON, or else text")


def parse_assignments(pairs: list[str]) -> dict[str, Any]:
    """The values of ``KEY=VALUE`` words, by key. The last one for a key wins.

    Raises:
        InputError: A word has no key or no equals sign.
    """
    values = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not key.strip() or not equals:
            raise InputError(f"expected KEY=VALUE, not {pair!r}")
        name = key.strip().lower().replace("-", "_")
        values[name] = parse_value(text.strip())
    return values


def parse_value(text: str) -> Any:
    """The value that the text stands for in JSON or TOML, or as a constant of Python's; or else the text itself.

    Raises:
        InputError: A table in it has a key twice.
    """
    if text in _PYTHON_CONSTANTS:
        return _PYTHON_CONSTANTS[text]
    try:
        return json.loads(text, object_pairs_hook=table_of)
    except InputError:
        raise
    except (ValueError, RecursionError):
        pass
    if text.startswith(("[", "{")) or text.replace("_", "").isdigit():
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except (ValueError, RecursionError) as error:
            if str(error).startswith("Duplicate"):
                raise InputError(f"{text:.80}: {error}") from None
    if text.startswith("[") and text.endswith("]") and "[" not in text[1:]:  # A shell has removed the quotes.
        return [parse_value(item.strip()) for item in text[1:-1].split(",")]
    return text
