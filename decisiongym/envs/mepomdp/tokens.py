"""The words of a ``.POMDP`` file."""

import io
from collections import deque
from collections.abc import Iterator

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import to_number

END = ""


class Tokens:
    """A cursor over words and colons. Line breaks mean nothing, except that they end comments."""

    def __init__(self, text: str) -> None:
        self._source = self._split(text)
        self._ahead: deque[tuple[str, int]] = deque()
        self.line = 1
        """Of the word last taken."""

    @staticmethod
    def _split(text: str) -> Iterator[tuple[str, int]]:
        for number, line in enumerate(io.StringIO(text), 1):
            for word in line.partition("#")[0].replace(":", " : ").split():
                yield word, number

    def peek(self, offset: int = 0) -> str:
        """A word not yet taken, or ``END``."""
        while len(self._ahead) <= offset:
            self._ahead.append(next(self._source, (END, 0)))
        return self._ahead[offset][0]

    def take(self) -> str:
        """The next word, or ``END``."""
        word, line = self._ahead.popleft() if self._ahead else next(self._source, (END, 0))
        self.line = line or self.line
        return word

    def skip_colon(self) -> bool:
        """Take a colon if one comes next."""
        return self.peek() == ":" and bool(self.take())

    def at_statement(self) -> bool:
        """Whether the file ends here, or a new statement begins."""
        if self.peek().lower() == "start" and self.peek(1).lower() in ("include", "exclude"):
            return self.peek(2) == ":"
        return self.peek() == END or self.peek(1) == ":"

    def words(self) -> list[str]:
        """Everything up to the next statement."""
        words = []
        while not self.at_statement():
            words.append(self.take())
        return words

    def number(self, place: int = 0, count: int = 1) -> float:
        """The next word as a number, which is the one at ``place`` among ``count``."""
        if (value := to_number(self.peek())) is not None:
            self.take()
            return value
        expected = "a number" if count == 1 else f"{count:,} numbers"
        if self.at_statement():
            raise InputError(f"expected {expected}, but found {place or 'none'}")
        word = self.take()
        hint = " (write decimals with a point, and spaces between numbers)" if "," in word else ""
        raise InputError(f"expected {expected}, but found {word[:40]!r}{hint}")
