"""The words of a ``.POMDP`` file."""

import io
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import to_number

END = ""
"""What stands for a word beyond the end of the file."""

_NO_LINE = 0


class Word(NamedTuple):
    """A word in a list, which may span many lines."""

    text: str
    line: int


class Tokens:
    """A cursor over words and colons. Line breaks mean nothing, except that they end comments."""

    def __init__(self, text: str) -> None:
        self._source = _split(text)
        self._ahead: deque[tuple[str, int]] = deque()
        """The words that have been peeked at and not taken, with their lines."""
        self.line = 1
        """The line of the word last taken."""

    def peek(self, offset: int = 0) -> str:
        """A word not yet taken, or ``END``."""
        while len(self._ahead) <= offset:
            self._ahead.append(next(self._source, (END, _NO_LINE)))
        return self._ahead[offset][0]

    def take(self) -> str:
        """The next word, or ``END``."""
        word, line = self._ahead.popleft() if self._ahead else next(self._source, (END, _NO_LINE))
        if line != _NO_LINE:
            self.line = line
        return word

    def skip_colon(self) -> bool:
        """Take a colon if one comes next, and say whether one did."""
        if self.peek() != ":":
            return False
        self.take()
        return True

    def at_statement(self) -> bool:
        """Whether the file ends here, or a new statement begins."""
        if self.peek().lower() == "start" and self.peek(1).lower() in ("include", "exclude"):
            return self.peek(2) == ":"
        return self.peek() == END or self.peek(1) == ":"

    def words(self) -> list[Word]:
        """Everything up to the next statement."""
        words = []
        while not self.at_statement():
            text = self.take()
            words.append(Word(text, self.line))
        return words

    def number(self, position: int = 0, count: int = 1) -> float:
        """The next word as a number. For error messages, it is at ``position`` in a list of ``count``."""
        value = to_number(self.peek())
        if value is not None:
            self.take()
            return value
        expected = "a number" if count == 1 else f"{count:,} numbers"
        if self.at_statement():
            raise InputError(f"expected {expected}, but found {position or 'none'}")
        word = self.take()
        hint = " (write decimals with a point, and spaces between numbers)" if "," in word else ""
        raise InputError(f"expected {expected}, but found {word[:40]!r}{hint}")


def _split(text: str) -> Iterator[tuple[str, int]]:
    """Each word and colon outside the comments, with the number of its line."""
    for number, line in enumerate(io.StringIO(text), 1):
        content, _, _ = line.partition("#")
        for word in content.replace(":", " : ").split():
            yield word, number
