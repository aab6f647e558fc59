"""Writing the BIF format."""

import itertools
import re
from collections.abc import Iterable, Iterator

from decisiongym.core.errors import InputError
from decisiongym.core.io.files import write_lines
from decisiongym.core.io.text import FilePath
from decisiongym.envs.causal.model import Model


def write_model(model: Model, path: FilePath) -> None:
    """Write a ``.bif`` file, compressed if the name ends in ``.gz``. Hidden variables are marked by a property."""
    if not isinstance(model, Model):
        raise InputError("write_model takes the model, then the path")
    write_lines(path, _lines(model))


def _lines(model: Model) -> Iterator[str]:
    yield from ("network unknown {", "}")
    for name, states in model.states.items():
        yield f"variable {_spelled([name])} {{"
        yield f"  type discrete [ {len(states)} ] {{ {_spelled(states)} }};"
        yield from ["  property hidden = true;"] * (name in model.hidden)
        yield "}"
    for name, table in model.tables.items():
        parents = model.parents[name]
        yield f"probability ( {_spelled([name])}{f' | {_spelled(parents)}' if parents else ''} ) {{"
        labels = itertools.product(*(model.states[parent] for parent in parents))
        for label, row in zip(labels, table.reshape(-1, table.shape[-1]).tolist(), strict=True):
            yield f"  {f'({_spelled(label)})' if parents else 'table'} {', '.join(map(repr, row))};"
        yield "}"


def _spelled(names: Iterable[object]) -> str:
    words = [str(name) for name in names]
    if unwritable := [word for word in words if re.search(r'["\r\n]', word)]:
        raise InputError(f"BIF cannot hold the name {unwritable[0]!r}, with its quote or line break")
    return ", ".join(f'"{word}"' if re.search(r"^$|[\s,|{}()\[\];]|/[/*]", word) else word for word in words)
