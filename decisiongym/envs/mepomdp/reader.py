"""Reading Cassandra's ``.POMDP`` format."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.io.text import FilePath, locate, read_text, to_number
from decisiongym.core.names import Names
from decisiongym.core.options import Probability, checked
from decisiongym.envs.common.tabular import limits
from decisiongym.envs.common.tabular.model import Model, Outcomes, RewardRule
from decisiongym.envs.common.tabular.sparse import stochastic
from decisiongym.envs.mepomdp.patterns import ANY, Patterns
from decisiongym.envs.mepomdp.tokens import END, Tokens

_SIZES = ("states", "actions", "observations")
_AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}
_KEYWORDS = ("discount", "values", *_SIZES, "start", *_AXES)
_SIGNS = {"reward": 1.0, "rewards": 1.0, "cost": -1.0, "costs": -1.0}


def read_model(path: FilePath, initial_states: Iterable[int | str] | None = None) -> Model:
    """Read a ``.POMDP`` file.

    ``initial_states``, indices or names, gives one start in each. By default the only start is the file's.
    """
    parser = _Parser(read_text(path, limits.MOST_FILE_BYTES))
    try:
        model = parser.parse()
        return model if initial_states is None else model.with_initial_states(initial_states)
    except InputError as error:
        where = f", line {parser.line()}" if parser.line() else ""
        raise InputError(f"{locate(path)}{where}: {error}") from None


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = Tokens(text)
        self.names: dict[str, Names] = {}
        self.tables: dict[str, Patterns] = {}
        self.discount, self.sign = 1.0, 1.0
        self.start: tuple[str, list[str], int] | None = None
        self.resets: list[tuple[int, int, int]] = []
        self.finished = False
        self.blamed_line: int | None = None

    def line(self) -> int | None:
        """The line that an error raised now belongs to."""
        return self.blamed_line if self.finished else self.tokens.line

    def parse(self) -> Model:
        while self.tokens.peek() != END:
            self._statement()
        self.finished = True
        self._open_tables("the file")
        start = self._start_belief()
        for action, state, statement in self.resets:
            self.tables["T"].amend(statement, [action, state, start.indices], start.data)
        moves, sights = self._rows("T"), self._rows("O")
        rewards = self.tables["R"]

        def reward_of(at: Outcomes) -> np.ndarray:
            symbol = ANY if at.observation is None else at.observation
            return self.sign * rewards.at([at.action, at.state, at.next_state, symbol]) + 0.0  # No −0.

        names: dict[str, Any] = {kind: self.names[kind].all() for kind in _SIZES}
        rule = RewardRule(reward_of, rewards.names_axis(3))
        return Model(moves, sights, rule, start, discount=self.discount, **names)

    def _statement(self) -> None:
        tokens = self.tokens
        word = tokens.take()
        keyword = word.upper() if word.upper() in _AXES else word.lower()
        if keyword not in _KEYWORDS:
            if to_number(word) is not None:
                raise InputError(f"the number {word} is one too many for the statement before it")
            raise InputError(unknown_name("statement", word[:40] + ":" * (tokens.peek() == ":"), _KEYWORDS))
        listing = keyword == "start" and tokens.peek().lower() in ("include", "exclude")
        mode = tokens.take().lower() if listing else ""
        if not tokens.skip_colon():
            raise InputError(f"expected a colon after {word!r}")
        if keyword in _AXES:
            self._entries(keyword)
        elif keyword in _SIZES:
            self._declare(keyword)
        elif keyword == "discount":
            self.discount = checked(Probability, tokens.number(), "discount")
        elif keyword == "values":
            if (kind := tokens.take().lower()) not in _SIGNS:
                raise InputError(f"'values:' takes reward or cost, not {kind!r}")
            self.sign = _SIGNS[kind]
        else:
            line = tokens.line
            self.start = (mode, tokens.words(), line)

    def _declare(self, kind: str) -> None:
        if kind in self.names:
            raise InputError(f"{kind} are declared twice")
        words = self.tokens.words()
        if len(words) == 1 and words[0].isascii() and words[0].isdigit():
            if len(words[0]) > 100:
                raise InputError(f"too large: a {len(words[0])}-digit number of {kind}")
            self.names[kind] = Names(kind[:-1], int(words[0]))
        elif numerals := [word for word in words if to_number(word) is not None]:
            raise InputError(
                f"'{kind}:' takes one count or a list of names, and the numeral {numerals[0]!r} as a name "
                "would be ambiguous with an index"
            )
        elif "*" in words or ":" in words:
            raise InputError(f"'*' and ':' cannot be the names of {kind}")
        else:
            self.names[kind] = Names(kind[:-1], words)
        limits.check_counts(**{declared: names.count for declared, names in self.names.items()})

    def _open_tables(self, needed_by: str) -> None:
        if self.tables:
            return
        if missing := [f"'{kind}:'" for kind in _SIZES if kind not in self.names]:
            raise InputError(f"{needed_by} needs {', '.join(missing)} to be declared first")
        for name, axes in _AXES.items():
            self.tables[name] = Patterns(name, [self.names[axis].count for axis in axes])

    def _entries(self, name: str) -> None:
        self._open_tables(f"'{name}:'")
        tokens, axes, table = self.tokens, _AXES[name], self.tables[name]
        cell = [self._index(axes[0])]
        while len(cell) < len(axes) and tokens.skip_colon():
            cell.append(self._index(axes[len(cell)]))
        free = table.shape[len(cell) :]
        if len(free) > 2:
            raise InputError("'R:' needs an action and a state before its numbers")
        if not free:
            tokens.skip_colon()
            table.set(cell, self._value(name), tokens.line)
        elif name != "R" and tokens.peek().lower() in ("uniform", "identity", "reset"):
            self._block(table, cell, tokens.take().lower())
        else:
            self._numbers(table, cell)

    def _index(self, axis: str) -> int:
        word = self.tokens.take()
        if word in (END, ":"):
            raise InputError(f"expected one of the {axis}, or '*'")
        return ANY if word == "*" else self.names[axis].index(word)

    def _value(self, table: str, place: int = 0, count: int = 1) -> float:
        value = self.tokens.number(place, count)
        if value < 0 and table != "R":
            raise InputError(f"a probability in '{table}:' is negative: {value}")
        return value

    def _numbers(self, table: Patterns, cell: list[int]) -> None:
        """A row or a matrix: zeros throughout, then its other entries."""
        free = table.shape[len(cell) :]
        width, count = free[-1], int(np.prod(free))
        table.set([*cell, *[ANY] * len(free)], 0.0, self.tokens.line)
        for place in range(count):
            if value := self._value(table.name, place, count):
                table.set([*cell, *divmod(place, width)[2 - len(free) :]], value, self.tokens.line)

    def _block(self, table: Patterns, cell: list[int], word: str) -> None:
        line, size = self.tokens.line, table.shape[2]
        action, state = [*cell, ANY][:2]
        table.set([action, state, ANY], 1 / size if word == "uniform" else 0.0, line)
        if word == "identity":
            if size != table.shape[1]:
                raise InputError("'identity' needs as many observations as states")
            diagonal = np.arange(size) if state == ANY else np.array([state])
            table.amend(table.last_statement(), [action, diagonal, diagonal], np.ones(len(diagonal)))
        elif word == "reset":
            if table.name != "T":
                raise InputError("'reset' stands for a row of 'T:' only")
            self.resets.append((action, state, table.last_statement()))  # 'start:' may come later.

    def _start_belief(self) -> csr_array:
        states = self.names["states"]
        mode, words, self.blamed_line = self.start or ("", ["uniform"], None)
        numbers = [to_number(word) for word in words]
        belief = np.zeros(states.count)
        if not words:
            raise InputError("'start:' is empty")
        if not mode and [word.lower() for word in words] == ["uniform"]:
            belief[:] = 1 / states.count
        elif not mode and None not in numbers and len(words) == states.count and words != ["0"]:
            belief[:] = numbers
        elif not mode and None not in numbers and not all(word.isdigit() for word in words):
            raise InputError(f"the start vector has {len(words):,} numbers, for {states.count:,} states")
        else:
            belief[[states.index(word) for word in words]] = 1
            belief = 1 - belief if mode == "exclude" else belief
            if not belief.any():
                raise InputError("'start exclude:' leaves no state")
            belief /= belief.sum()
        start = stochastic(belief[None], lambda _: "the start vector")
        self.blamed_line = None
        return start

    def _rows(self, name: str) -> csr_array:
        table = self.tables[name]
        actions, states, width = table.shape

        def blame(row: int) -> str:
            action, state = divmod(int(row), states)
            self.blamed_line = table.last_line(action, state)
            return f"the row '{name}: {self.names['actions'].name(action)} : {self.names['states'].name(state)}'"

        (action, state, column), values = table.nonzero()
        rows = action * states + state
        # Found before any array of the declared size exists, so that a near-empty file costs nothing.
        filled = rows[np.diff(rows, prepend=-1) != 0]
        if len(filled) < actions * states:
            empty = np.argmax(np.append(filled, -1) != np.arange(len(filled) + 1))
            row = blame(int(empty))
            raise InputError(f"{row} {'sums to 0, not 1' if self.blamed_line else 'is missing'}")
        return stochastic(csr_array((values, (rows, column)), (actions * states, width)), blame)
