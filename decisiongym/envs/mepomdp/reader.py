"""Reading Cassandra's ``.POMDP`` format."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.io.text import FilePath, locate, read_text, to_number
from decisiongym.core.names import Names
from decisiongym.core.options import Probability, checked
from decisiongym.envs.common.tabular import limits
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.sparse import stochastic
from decisiongym.envs.common.tabular.tables import Outcomes, RewardRule
from decisiongym.envs.mepomdp.patterns import ANY, Patterns, distinct_of_sorted
from decisiongym.envs.mepomdp.pomdpx import PomdpxParser
from decisiongym.envs.mepomdp.tokens import END, Tokens, Word

_DECLARATIONS = ("states", "actions", "observations")
_AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}
_PREAMBLE = ("discount", "values", *_DECLARATIONS)
_KEYWORDS = (*_PREAMBLE, "start", *_AXES)
_REWARD_SIGNS = {"reward": 1.0, "rewards": 1.0, "cost": -1.0, "costs": -1.0}
_MOST_DIGITS = 100  # In a count. Python refuses to convert a much longer numeral.


def read_model(path: FilePath, initial_states: Iterable[int | str] | None = None) -> Model:
    """Read a file in Cassandra's ``.POMDP`` format, or in SARSOP's POMDPX, which is flattened.

    Args:
        path: The file, which may be gzipped.
        initial_states: States, by index or name, each of which becomes a start. By default the only start is the
            file's start belief.

    Returns:
        The model.

    Raises:
        InputError: The file cannot be read, is malformed, or is too large. The message gives the line.
    """
    text = read_text(path, limits.MOST_FILE_BYTES)
    parser = PomdpxParser(text) if text.lstrip().startswith("<") else _Parser(text)
    try:
        model = parser.parse()
        return model if initial_states is None else model.with_initial_states(initial_states)
    except InputError as error:
        line = parser.error_line()
        where = f", line {line}" if line else ""
        raise InputError(f"{locate(path)}{where}: {error}") from None


class _Start(NamedTuple):
    """A ``start:`` statement. It is interpreted at the end, since the states may be declared after it."""

    mode: str
    """``include``, ``exclude``, or empty."""
    words: list[Word]
    line: int | None


class _Reset(NamedTuple):
    """Rows of ``T:`` that equal the start belief. They are filled at the end, since ``start:`` may come later."""

    action: int
    state: int
    statement: int


class _Parser:
    """Reads the statements of one file in order, and then builds its model."""

    def __init__(self, text: str) -> None:
        self.tokens = Tokens(text)
        self.names: dict[str, Names] = {}
        self.tables: dict[str, Patterns] = {}
        self.discount = 1.0
        self.reward_sign = 1.0
        self.start = _Start(mode="", words=[Word("uniform", 0)], line=None)
        self.settings: dict[str, tuple[object, int]] = {}
        """The value and the line of each statement that sets one thing for the whole file."""
        self.resets: list[_Reset] = []
        self.reached_end = False
        self.blamed_line: int | None = None
        """Once the end is reached: the line of the statement that an error would be about."""

    def error_line(self) -> int | None:
        """The line that an error raised now belongs to."""
        return self.blamed_line if self.reached_end else self.tokens.line

    def parse(self) -> Model:
        """Read the whole file."""
        while self.tokens.peek() != END:
            self._read_statement()
        self.reached_end = True
        return self._build_model()

    def _read_statement(self) -> None:
        tokens = self.tokens
        word = tokens.take()
        line = tokens.line
        keyword = self._keyword_of(word)
        start_mode = ""
        if keyword == "start" and tokens.peek().lower() in ("include", "exclude"):
            start_mode = tokens.take().lower()
        if not tokens.skip_colon():
            raise InputError(f"expected a colon after {word!r}")
        if keyword in _AXES:
            self._read_entries(keyword)
        elif keyword in _DECLARATIONS:
            self._read_declaration(keyword)
        elif keyword == "discount":
            self.discount = checked(Probability, tokens.number(), "discount")
            self._note_setting(keyword, self.discount, line)
        elif keyword == "values":
            self._read_reward_sign()
            self._note_setting(keyword, self.reward_sign, line)
        else:
            self.start = _Start(start_mode, self._read_list(start_mode or keyword), line)
            self._note_setting(keyword, [start_mode, *(word.text for word in self.start.words)], line)

    def _note_setting(self, keyword: str, value: object, line: int) -> None:
        """Refuse a second ``discount:``, ``values:`` or ``start:`` that contradicts the first."""
        first_value, first_line = self.settings.setdefault(keyword, (value, line))
        if value != first_value:
            self.tokens.line = line
            raise InputError(f"'{keyword}:' is given twice, and line {first_line} says otherwise")

    def _read_list(self, keyword: str) -> list[Word]:
        """Read the words after ``keyword``. A later line that cannot go on with them is blamed as a statement."""
        words = self.tokens.words()
        lines = [list(group) for _, group in itertools.groupby(words, lambda word: word.line)]
        for line in lines[1:]:
            if _is_statement(line, keyword, words[0].text):
                opening = line[0].text
                self.tokens.line = line[0].line
                if opening.lower() in _KEYWORDS:
                    raise InputError(f"expected a colon after {opening!r}")
                raise InputError(unknown_name("statement", opening[:40], _KEYWORDS))
        return words

    def _keyword_of(self, word: str) -> str:
        """The keyword that the first word of a statement spells, in any letter case."""
        keyword = word.upper() if word.upper() in _AXES else word.lower()
        if keyword in _KEYWORDS:
            return keyword
        if to_number(word) is not None:
            raise InputError(f"the number {word} is one too many for the statement before it")
        shown = word[:40]
        if self.tokens.peek() == ":":
            shown += ":"
        raise InputError(unknown_name("statement", shown, _KEYWORDS))

    def _read_reward_sign(self) -> None:
        kind = self.tokens.take().lower()
        if kind not in _REWARD_SIGNS:
            raise InputError(f"'values:' takes reward or cost, not {kind!r}")
        self.reward_sign = _REWARD_SIGNS[kind]

    def _read_declaration(self, kind: str) -> None:
        if kind in self.names:
            raise InputError(f"{kind} are declared twice")
        self.names[kind] = _declared_names(kind, [word.text for word in self._read_list(kind)])
        limits.check_counts(**{declared: names.count for declared, names in self.names.items()})

    def _open_tables(self, needed_by: str) -> None:
        """Make the empty tables, unless that is done."""
        if self.tables:
            return
        missing = [f"'{kind}:'" for kind in _DECLARATIONS if kind not in self.names]
        if missing:
            raise InputError(f"{needed_by} needs {', '.join(missing)} to be declared first")
        for name, axes in _AXES.items():
            self.tables[name] = Patterns(name, [self.names[axis].count for axis in axes])

    def _read_entries(self, name: str) -> None:
        """Read a ``T:``, ``O:`` or ``R:`` statement: some leading indices, and then values for the other axes."""
        self._open_tables(f"'{name}:'")
        tokens = self.tokens
        axes = _AXES[name]
        table = self.tables[name]
        indices = [self._read_index(axes[0])]
        while len(indices) < len(axes) and tokens.skip_colon():
            indices.append(self._read_index(axes[len(indices)]))
        free_axes = len(axes) - len(indices)
        if free_axes > 2:
            raise InputError("'R:' needs an action and a state before its numbers")
        if free_axes == 0:
            tokens.skip_colon()
            value = self._read_value(name)
            table.set(indices, value, tokens.line)
        elif name != "R" and tokens.peek().lower() in ("uniform", "identity", "reset"):
            self._read_named_rows(table, indices)
        else:
            self._read_numbers(table, indices)

    def _read_index(self, axis: str) -> int:
        word = self.tokens.take()
        if word in (END, ":"):
            raise InputError(f"expected one of the {axis}, or '*'")
        return ANY if word == "*" else self.names[axis].index(word)

    def _read_value(self, table_name: str, position: int = 0, count: int = 1) -> float:
        value = self.tokens.number(position, count)
        if value < 0 and table_name != "R":
            raise InputError(f"a probability in '{table_name}:' is negative: {value}")
        return value

    def _read_numbers(self, table: Patterns, indices: list[int]) -> None:
        """Read a row or a matrix. It is stored as zeros throughout, and then its other entries."""
        shape = table.shape[len(indices) :]
        count = math.prod(shape)
        table.set(indices + [ANY] * len(shape), 0.0, self.tokens.line)
        for position in range(count):
            value = self._read_value(table.name, position, count)
            if value != 0:
                row, column = divmod(position, shape[-1])
                free_indices = [row, column] if len(shape) == 2 else [column]
                table.set(indices + free_indices, value, self.tokens.line)

    def _read_named_rows(self, table: Patterns, indices: list[int]) -> None:
        """Read ``uniform``, ``identity`` or ``reset``, which stands for a row or a matrix."""
        word = self.tokens.take().lower()
        action = indices[0]
        state = indices[1] if len(indices) > 1 else ANY
        _, states, width = table.shape
        table.set([action, state, ANY], 1 / width if word == "uniform" else 0.0, self.tokens.line)
        if word == "identity":
            if width != states:
                raise InputError("'identity' needs as many observations as states")
            diagonal = np.arange(states) if state == ANY else np.array([state])
            table.amend(table.last_statement(), [action, diagonal, diagonal], np.ones(len(diagonal)))
        elif word == "reset":
            if table.name != "T":
                raise InputError("'reset' stands for a row of 'T:' only")
            self.resets.append(_Reset(action, state, table.last_statement()))

    def _build_model(self) -> Model:
        self._open_tables("the file")
        self.blamed_line = self.start.line
        start = stochastic(self._start_belief()[None], lambda _: "the start vector")
        self.blamed_line = None
        for reset in self.resets:
            self.tables["T"].amend(reset.statement, [reset.action, reset.state, start.indices], start.data)
        transitions = self._stochastic_rows(self.tables["T"])
        emissions = self._stochastic_rows(self.tables["O"])
        by_observation = self.tables["R"].depends_on(_AXES["R"].index("observations"))
        return Model(
            transitions,
            emissions,
            RewardRule(self._rewards_at, by_observation),
            start,
            states=self.names["states"].all(),
            actions=self.names["actions"].all(),
            observations=self.names["observations"].all(),
            discount=self.discount,
        )

    def _start_belief(self) -> np.ndarray:
        """The belief that ``start:`` gives: uniform, a vector of probabilities, or even over some states."""
        states = self.names["states"]
        words = [word.text for word in self.start.words]
        if not words:
            raise InputError("'start:' is empty")
        if not self.start.mode:
            if len(words) == 1 and words[0].lower() == "uniform":
                return np.full(states.count, 1 / states.count)
            numbers = [to_number(word) for word in words]
            if None not in numbers:
                if len(words) == states.count and words != ["0"]:  # With one state, "0" is its index.
                    return np.array(numbers, np.float64)
                if not all(word.isdigit() for word in words):
                    raise InputError(f"the start vector has {len(words):,} numbers, for {states.count:,} states")
        included = np.zeros(states.count, bool)
        for word in self.start.words:
            self.blamed_line = word.line
            included[states.index(word.text)] = True
        self.blamed_line = self.start.line
        if self.start.mode == "exclude":
            included = ~included
        if not included.any():
            raise InputError("'start exclude:' leaves no state")
        return included / included.sum()

    def _rewards_at(self, outcomes: Outcomes) -> np.ndarray:
        symbol = ANY if outcomes.observation is None else outcomes.observation
        values = self.tables["R"].values_at([outcomes.action, outcomes.state, outcomes.next_state, symbol])
        return self.reward_sign * values + 0.0  # Adding zero turns −0 into 0.

    def _stochastic_rows(self, table: Patterns) -> csr_array:
        """The table ``T`` or ``O`` as a sparse matrix, with a row for each ``action·S + state``."""
        actions, states, width = table.shape

        def blame(row: int) -> str:
            """Name a wrong row, and point the error at the last line that touched it."""
            action, state = divmod(int(row), states)
            self.blamed_line = table.last_line(action, state)
            return f"the row '{table.name}: {self.names['actions'].name(action)} : {self.names['states'].name(state)}'"

        (action, state, column), values = table.nonzero()
        rows = action * states + state
        # An empty row is found before any array of the declared size exists, so a near-empty file costs nothing.
        filled_rows = distinct_of_sorted(rows)
        if len(filled_rows) < actions * states:
            # The rows before the first empty one are those that stand at their own index.
            first_empty = np.count_nonzero(filled_rows == np.arange(len(filled_rows)))
            row_name = blame(int(first_empty))
            raise InputError(f"{row_name} {'sums to 0, not 1' if self.blamed_line else 'is missing'}")
        return stochastic(csr_array((values, (rows, column)), (actions * states, width)), blame)


def _is_statement(line: list[Word], keyword: str, first_in_list: str) -> bool:
    """Whether a line in the list after ``keyword`` can only be meant as a statement, although it has no colon."""
    opening = line[0].text
    if to_number(opening) is not None:
        return False
    if opening.lower() in _PREAMBLE and len(line) > 1:
        return True
    follows_number = to_number(first_in_list) is not None
    if keyword in _DECLARATIONS:  # A count stands alone, and no name is a number.
        return follows_number or any(to_number(word.text) is not None for word in line)
    return keyword == "start" and (follows_number or first_in_list.lower() == "uniform")


def _declared_names(kind: str, words: list[str]) -> Names:
    """What the words after ``states:``, ``actions:`` or ``observations:`` declare: a count, or names."""
    singular = kind.removesuffix("s")
    if len(words) == 1 and words[0].isascii() and words[0].isdigit():
        if len(words[0]) > _MOST_DIGITS:
            raise InputError(f"too large: a {len(words[0])}-digit number of {kind}")
        return Names(singular, int(words[0]))
    for word in words:
        if to_number(word) is not None:
            raise InputError(
                f"'{kind}:' takes one count or a list of names, and the numeral {word!r} as a name "
                "would be ambiguous with an index"
            )
    if "*" in words or ":" in words:
        raise InputError(f"'*' and ':' cannot be the names of {kind}")
    return Names(singular, words)
