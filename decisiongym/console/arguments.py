"""Arguments that several commands take."""

import argparse
import json
import tomllib
from contextlib import suppress
from typing import Any

from decisiongym.core.errors import InputError


def add_assignments(parser: argparse.ArgumentParser, flag: str, what: str) -> None:
    """A flag that takes ``KEY=VALUE``, once or many times."""
    parser.add_argument(flag, nargs="+", action="extend", default=[], metavar="KEY=VALUE", help=what)


def add_env_options(parser: argparse.ArgumentParser) -> None:
    """``--set``."""
    add_assignments(parser, "--set", "an option of the environment; the value is JSON, or else text")


def parse_assignments(pairs: list[str]) -> dict[str, Any]:
    """The values by key. The last one for a key wins."""
    values = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not key.strip() or not equals:
            raise InputError(f"expected KEY=VALUE, not {pair!r}")
        values[key.strip().lower().replace("-", "_")] = parse_value(text.strip())
    return values


def parse_value(text: str) -> Any:
    """JSON or TOML where the text is such, and otherwise the text itself."""
    with suppress(ValueError):
        return json.loads(text.lower() if text in ("True", "False") else "null" if text == "None" else text)
    with suppress(tomllib.TOMLDecodeError):
        if text.startswith(("[", "{")) or text.replace("_", "").isdigit():
            return tomllib.loads(f"value = {text}")["value"]
    if text.startswith("[") and text.endswith("]") and "[" not in text[1:]:  # A shell has eaten the quotes.
        return [parse_value(item.strip()) for item in text[1:-1].split(",")]
    return text
