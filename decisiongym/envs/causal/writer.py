"""Writing the files that ``read_model`` reads."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator

from decisiongym.core.errors import InputError
from decisiongym.core.io.files import write_lines
from decisiongym.core.io.text import FilePath
from decisiongym.envs.causal.functions import State
from decisiongym.envs.causal.linear import LinearModel
from decisiongym.envs.causal.linear_json import document_of
from decisiongym.envs.causal.model import Model

_UNWRITABLE = re.compile(r'["\r\n]')
_NEEDS_QUOTES = re.compile(r"^$|[\s,|{}()\[\];]|/[/*]")  # Empty, or with a separator or the start of a comment.


def write_model(model: Model | LinearModel, path: FilePath) -> None:
    """Write a discrete model as BIF, or a linear one as pgmpy's JSON. ``read_model`` finds the hidden variables again.

    Args:
        model: The model to write.
        path: The file, which is compressed if its name ends in ``.gz``.

    Raises:
        InputError: A name holds a quote or a line break, or the file cannot be written.
    """
    if isinstance(model, Model):
        write_lines(path, _lines(model))
    elif isinstance(model, LinearModel):
        write_lines(path, [json.dumps(document_of(model), indent=2)])
    else:
        raise InputError("write_model takes the model, then the path")


def _lines(model: Model) -> Iterator[str]:
    yield "network unknown {"
    yield "}"
    for name in model.variables:
        yield from _variable_block(model, name)
    for name in model.variables:
        yield from _probability_block(model, name)


def _variable_block(model: Model, name: str) -> Iterator[str]:
    states = model.states[name]
    yield f"variable {_word(name)} {{"
    yield f"  type discrete [ {len(states)} ] {{ {_words(states)} }};"
    if name in model.hidden:
        yield "  property hidden = true;"
    yield "}"


def _probability_block(model: Model, name: str) -> Iterator[str]:
    parents = model.parents[name]
    condition = f" | {_words(parents)}" if parents else ""
    yield f"probability ( {_word(name)}{condition} ) {{"

    row_labels = itertools.product(*(model.states[parent] for parent in parents))
    rows = model.tables[name].reshape(-1, len(model.states[name])).tolist()
    for labels, row in zip(row_labels, rows, strict=True):
        opening = f"({_words(labels)})" if parents else "table"
        numbers = ", ".join(repr(probability) for probability in row)
        yield f"  {opening} {numbers};"
    yield "}"


def _words(names: Iterable[State]) -> str:
    return ", ".join(_word(name) for name in names)


def _word(name: State) -> str:
    """The name, in quotes if it would not be read back as one word without."""
    text = str(name)
    if _UNWRITABLE.search(text):
        raise InputError(f"BIF cannot hold the name {text!r}, with its quote or line break")
    return f'"{text}"' if _NEEDS_QUOTES.search(text) else text
