"""Reading Bayesian networks in the BIF format."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import FilePath, locate, read_text
from decisiongym.core.names import Names
from decisiongym.envs.causal.model import Model, check_size, normalised, row_name
from decisiongym.envs.causal.syntax import Entry, Located, Probability, Variable, parse_blocks

MOST_FILE_BYTES = 256 * 2**20


def read_model(path: FilePath, hidden: Iterable[str] = ()) -> Model:
    """Read a ``.bif`` file, taking its arrows as causal. ``hidden`` names unobserved variables."""
    text = read_text(path, MOST_FILE_BYTES)
    try:
        return _assemble(*parse_blocks(text)).hiding(hidden)
    except InputError as error:
        where = f", line {error.line}" if isinstance(error, Located) else ""
        raise InputError(f"{locate(path)}{where}: {error}") from None


@contextmanager
def _at(line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise Located(str(error), getattr(error, "line", line)) from None


def _assemble(variables: list[Variable], probabilities: list[Probability]) -> Model:
    states: dict[str, Names] = {}
    for variable in variables:
        with _at(variable.line):
            if variable.name in states:
                raise InputError(f"{variable.name} is declared twice")
            states[variable.name] = Names(f"state of {variable.name}", variable.states, False)
    names, spelled = Names("variable", states, False), {variable.name: variable.states for variable in variables}
    blocks: dict[str, Probability] = {}
    for block in probabilities:
        with _at(block.line):
            block.names[:] = [variables[names.index(name)].name for name in block.names]
            if block.names[0] in blocks:
                raise InputError(f"{block.names[0]} has two 'probability' blocks")
            blocks[block.names[0]] = block
    for variable in variables:
        if variable.name not in blocks or not variable.states:
            raise Located(
                f"{variable.name} has no {'probability block' if variable.states else 'states'}", variable.line
            )
    parents = {name: block.names[1:] for name, block in blocks.items()}
    check_size(spelled, parents)
    tables = {name: _table(block, [states[one] for one in block.names]) for name, block in blocks.items()}
    return Model(spelled, parents, tables, [variable.name for variable in variables if variable.hidden])


def _table(block: Probability, names: list[Names]) -> np.ndarray:
    child, (own, *parents) = block.names[0], names
    shape = [parent.count for parent in parents]
    table, lines = np.zeros((*shape, own.count)), np.zeros(shape, np.int32)  # The line that gave each row.
    for entry in sorted(block.entries, key=lambda entry: entry.kind == "default"):
        with _at(entry.line):
            _enter(entry, child, parents, table, lines)
    blamed = [block.line]

    def name_of_row(row: int) -> str:
        blamed[0] = int(lines.flat[row]) or block.line
        return row_name(child, [parent.all() for parent in parents], row)

    try:
        if not lines.all():
            raise InputError(f"{name_of_row(int(lines.argmin()))} is missing, and there is no 'default'")
        return normalised(table, name_of_row)
    except InputError as error:
        raise Located(str(error), blamed[0]) from None


def _enter(entry: Entry, child: str, parents: list[Names], table: np.ndarray, lines: np.ndarray) -> None:
    expected = table.size if entry.kind == "table" else table.shape[-1]
    if len(entry.numbers) != expected:
        raise InputError(f"this {entry.kind} of {child} needs {expected:,} numbers, but has {len(entry.numbers):,}")
    if entry.kind == "table":  # The child varies slowest, and the last parent fastest.
        if lines.any():
            raise InputError(f"this table of {child} repeats rows that were given before")
        table[...], lines[...] = np.moveaxis(np.reshape(entry.numbers, (-1, *lines.shape)), 0, -1), entry.line
    elif entry.kind == "default":
        table[lines == 0], lines[lines == 0] = entry.numbers, entry.line
    elif len(entry.labels) != len(parents):
        raise InputError(f"this row of {child} has {len(entry.labels)} labels, for {len(parents)} parents")
    else:
        row = tuple(parent.index(label) for parent, label in zip(parents, entry.labels, strict=True))
        if lines[row]:
            raise InputError(f"the row ({', '.join(entry.labels)}) of {child} was given before, on line {lines[row]}")
        table[row], lines[row] = entry.numbers, entry.line
