"""The blocks of a BIF file, before their names are looked up."""

import re
from typing import NamedTuple

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.io.text import to_number

# Commas and bars are optional everywhere, so they count as space.
_SPACE = re.compile(r"(?:[\s,|]++|//[^\n]*+|/\*.*?\*/)*+", re.S)
_WORD = re.compile(r'"[^"\n]*+"|[{}()\[\];]|(?:[^\s,|{}()\[\];"/]++|/(?![/*]))++')
# A property is free text, which may hold what looks like a comment.
_PROPERTY = re.compile(r'((?:"[^"\n]*+"|[^;{}\n])*+)(?:(?:"[^"]*+"|[^;{}])*+;)?')
_END = ""


class Located(InputError):
    """An error with its line."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class Variable(NamedTuple):
    name: str
    states: list[str]
    hidden: bool
    line: int


class Entry(NamedTuple):
    kind: str
    """``table``, ``default`` or ``row``."""
    labels: list[str]
    numbers: list[float]
    line: int


class Probability(NamedTuple):
    names: list[str]
    """The child, then its parents."""
    entries: list[Entry]
    line: int


def parse_blocks(text: str) -> tuple[list[Variable], list[Probability]]:
    """The declarations, in whatever order they stand."""
    parser, variables, probabilities = _Parser(text), [], []
    try:
        while (word := parser.take()) != _END:
            if word.lower() == "variable":
                variables.append(parser.variable())
            elif word.lower() == "probability":
                probabilities.append(parser.probability())
            elif word.lower() == "network":
                parser.network()
            elif word != ";":
                raise InputError(unknown_name("block", word[:40], ("network", "variable", "probability")))
    except InputError as error:
        raise Located(str(error), parser.line) from None
    return variables, probabilities


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.position, self.counted, self.line = text, 0, 0, 1

    def take(self) -> str:
        """The next word, with its quotes if it has any."""
        start = self.skip(_SPACE).end()
        if start == len(self.text):
            return _END
        self.line, self.counted = self.line + self.text.count("\n", self.counted, start), start
        if not _WORD.match(self.text, start):
            raise InputError("a comment is never closed" if self.text[start] == "/" else "a quote is never closed")
        return self.skip(_WORD).group()

    def skip(self, pattern: re.Pattern[str]) -> re.Match[str]:
        found = pattern.match(self.text, self.position)
        assert found
        self.position = found.end()
        return found

    def expect(self, wanted: str) -> None:
        if (word := self.take()).lower() != wanted:
            raise _unexpected(word, repr(wanted))

    def name(self, word: str, wanted: str = "a name") -> str:
        if word in (_END, *"{}()[];"):
            raise _unexpected(word, wanted)
        return word.strip('"')

    def names_until(self, closing: str) -> list[str]:
        names = []
        while (word := self.take()) != closing:
            names.append(self.name(word, f"a name or {closing!r}"))
        return names

    def statement(self, properties: list[str] | None = None) -> str:
        """The first word of the block's next statement in lower case, past any properties."""
        while (word := self.take().lower()) in ("property", ";"):
            text = self.skip(_PROPERTY).group(1) if word == "property" else ""
            if properties is not None:
                properties.append(re.sub(r'[\s"]', "", text).lower())
        return word

    def network(self) -> None:
        self.names_until("{")
        if (word := self.statement()) != "}":
            raise _unexpected(word, "'property' or '}'")

    def variable(self) -> Variable:
        line, name, properties = self.line, self.name(self.take()), list[str]()
        self.expect("{")
        if (word := self.statement(properties)) != "type":
            raise _unexpected(word, "'type'")
        self.expect("discrete")
        self.expect("[")
        count = self.take()
        self.expect("]")
        self.expect("{")
        states = self.names_until("}")
        if to_number(count) != len(states):
            raise InputError(f"{name} is declared with {count[:40]} states, but {len(states)} are listed")
        if (word := self.statement(properties)) != "}":
            raise _unexpected(word, "'property' or '}'")
        return Variable(name, states, "hidden=true" in properties, line)

    def probability(self) -> Probability:
        line, entries = self.line, []
        self.expect("(")
        if not (names := self.names_until(")")):
            raise InputError("'probability' names no variable")
        self.expect("{")
        while (word := self.statement()) != "}":
            if word not in ("(", "table", "default"):
                raise _unexpected(word, "a labelled row, 'table', 'default' or '}'")
            entry = Entry("row" if word == "(" else word, [], [], self.line)
            entry.labels.extend(self.names_until(")") if word == "(" else ())
            while (word := self.take()) != ";":
                if (number := to_number(word)) is None:
                    raise _unexpected(word, "a number or ';'")
                entry.numbers.append(number)
            entries.append(entry)
        return Probability(names, entries, line)


def _unexpected(word: str, wanted: str) -> InputError:
    return InputError(f"expected {wanted}, but found {repr(word[:40]) if word else 'the end of the file'}")
