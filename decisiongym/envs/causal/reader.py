"""Reading Bayesian networks: discrete ones in the BIF format, and Gaussian ones in pgmpy's JSON."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from decisiongym.core.errors import InputError, LineError
from decisiongym.core.io.text import FilePath, locate, parse_json, read_text
from decisiongym.core.names import Names
from decisiongym.envs.causal.linear import LinearModel
from decisiongym.envs.causal.linear_json import linear_model_of
from decisiongym.envs.causal.model import Model, check_size, normalised, row_name, state_names
from decisiongym.envs.causal.syntax import Entry, ProbabilityBlock, VariableBlock, parse_blocks

MOST_FILE_BYTES = 256 * 2**20

# Each with a pattern that gives it away.
_OTHER_FORMATS = {
    "XDSL": r"<smile\b",
    "XMLBIF": r"<BIF\b",
    "DSL": r"\bTYPE = CPT\b",
    "NET": r"\bnet\s*\{|\bpotential\s*\(",
    "UAI": r"\A\s*BAYES\b",
}
_WAY_IN = "Open it with Model.from_pyagrum(pyagrum.loadBN(path)), or with a reader of pgmpy and Model.from_pgmpy"


class _Family(NamedTuple):
    """A ``probability`` block, with its variables spelled as they were declared."""

    child: str
    parents: list[str]
    entries: list[Entry]
    line: int


def read_model(path: FilePath, hidden: Iterable[str] = ()) -> Model | LinearModel:
    """Read a Bayesian network from a file, taking its arrows as causal.

    Args:
        path: A BIF file, or pgmpy's JSON of a linear Gaussian network. It may be compressed.
        hidden: The variables that are not observed, beside any that the file marks so.

    Returns:
        A ``Model`` for BIF, and a ``LinearModel`` for JSON.

    Raises:
        InputError: The file is missing, malformed or too large. The message names it, and the line if there is one.
    """
    text = read_text(path, MOST_FILE_BYTES)
    document = parse_json(text, locate(path)) if text.lstrip().startswith("{") else None
    try:
        model = _read_bif(text) if document is None else linear_model_of(document)
        return model.hiding(hidden)
    except LineError as error:
        raise InputError(f"{locate(path)}, line {error.line}: {error}") from None
    except InputError as error:
        raise InputError(f"{locate(path)}: {error}") from None


def _read_bif(text: str) -> Model:
    try:
        variables, probabilities = parse_blocks(text)
    except LineError:
        for name, pattern in _OTHER_FORMATS.items():
            if re.search(pattern, text):
                raise InputError(f"this is the {name} format, and not BIF. {_WAY_IN}") from None
        raise
    return _assemble(variables, probabilities)


@contextmanager
def _at_line(line: int) -> Iterator[None]:
    """Give this line to an error that is raised inside."""
    try:
        yield
    except InputError as error:
        raise LineError(str(error), line) from None


def _assemble(variables: list[VariableBlock], probabilities: list[ProbabilityBlock]) -> Model:
    lookups: dict[str, Names] = {}
    for variable in variables:
        with _at_line(variable.line):
            if variable.name in lookups:
                raise InputError(f"{variable.name} is declared twice")
            lookups[variable.name] = state_names(variable.name, variable.states)

    blocks = _blocks_by_child(list(lookups), probabilities)
    for variable in variables:
        if not variable.states:
            raise LineError(f"{variable.name} has no states", variable.line)
        if variable.name not in blocks:
            raise LineError(f"{variable.name} has no probability block", variable.line)

    states = {variable.name: variable.states for variable in variables}
    parents = {child: block.parents for child, block in blocks.items()}
    check_size(states, parents)
    tables = {child: _TableBuilder(block, lookups).build() for child, block in blocks.items()}
    hidden = [variable.name for variable in variables if variable.hidden]
    return Model(states, parents, tables, hidden)


def _blocks_by_child(declared: Sequence[str], probabilities: list[ProbabilityBlock]) -> dict[str, _Family]:
    """Each variable's block."""
    names = Names("variable", declared, numbered=False)
    spaced = {name for name in declared if len(name.split()) > 1}
    blocks: dict[str, _Family] = {}
    for block in probabilities:
        with _at_line(block.line):
            given = block.variables.phrases if spaced.intersection(block.variables.phrases) else block.variables.words
            child, *parents = (declared[names.index(name)] for name in given)
            if child in blocks:
                raise InputError(f"{child} has two 'probability' blocks")
            blocks[child] = _Family(child, parents, block.entries, block.line)
    return blocks


class _TableBuilder:
    """Fills one variable's table from the entries of its block."""

    def __init__(self, block: _Family, lookups: Mapping[str, Names]) -> None:
        self.block = block
        self.child = block.child
        self.parent_states = [lookups[parent] for parent in block.parents]
        parent_sizes = [states.count for states in self.parent_states]
        self.table = np.zeros((*parent_sizes, lookups[block.child].count))
        self.row_lines = np.zeros(parent_sizes, np.int32)
        """The line that gave each row, or 0."""
        self.default: Entry | None = None
        self.blamed_line = block.line
        """The line of the row that an error message has named."""

    def build(self) -> np.ndarray:
        """The table, checked and normalised."""
        defaults_last = sorted(self.block.entries, key=lambda entry: entry.kind == "default")
        for entry in defaults_last:
            with _at_line(entry.line):
                self._enter(entry)
        try:
            if not self.row_lines.all():
                missing = int(self.row_lines.argmin())
                raise InputError(f"{self._blame_row(missing)} is missing, and there is no 'default'")
            return normalised(self.table, self._blame_row)
        except InputError as error:
            raise LineError(str(error), self.blamed_line) from None

    def _blame_row(self, row: int) -> str:
        """Note the line of a faulty row, and return the row's name."""
        self.blamed_line = int(self.row_lines.flat[row]) or self.block.line
        return row_name(self.child, [states.all() for states in self.parent_states], row)

    def _enter(self, entry: Entry) -> None:
        expected = self.table.size if entry.kind == "table" else self.table.shape[-1]
        if len(entry.numbers) != expected:
            raise InputError(
                f"this {entry.kind} of {self.child} needs {expected:,} numbers, but has {len(entry.numbers):,}"
            )
        if entry.kind == "table":
            self._enter_table(entry)
        elif entry.kind == "default":
            self._enter_default(entry)
        else:
            self._enter_row(entry)

    def _enter_table(self, entry: Entry) -> None:
        if self.row_lines.any():
            raise InputError(f"this table of {self.child} repeats rows that were given before")
        # In the file the child varies slowest, and the last parent fastest.
        child_first = np.reshape(entry.numbers, (-1, *self.row_lines.shape))
        self.table[...] = np.moveaxis(child_first, 0, -1)
        self.row_lines[...] = entry.line

    def _enter_default(self, entry: Entry) -> None:
        if self.default is not None and self.default.numbers != entry.numbers:
            raise InputError(f"the default of {self.child} was given before, on line {self.default.line}")
        self.default = entry
        missing = self.row_lines == 0
        self.table[missing] = entry.numbers
        self.row_lines[missing] = entry.line

    def _enter_row(self, entry: Entry) -> None:
        labels = entry.labels.of_length(len(self.parent_states))
        if len(labels) != len(self.parent_states):
            raise InputError(
                f"this row of {self.child} has {len(labels)} labels, for {len(self.parent_states)} parents"
            )
        row = tuple(states.index(label) for states, label in zip(self.parent_states, labels, strict=True))
        if self.row_lines[row]:
            raise InputError(
                f"the row ({', '.join(labels)}) of {self.child} was given before, on line {self.row_lines[row]}"
            )
        self.table[row] = entry.numbers
        self.row_lines[row] = entry.line
