"""The blocks of a BIF file, before their names are looked up."""

import re
from typing import NamedTuple

from decisiongym.core.errors import InputError, LineError, unknown_name
from decisiongym.core.io.text import to_number

# The quantifiers are possessive (``++``, ``*+``), so that no input makes a pattern backtrack for long.
_SPACE = re.compile(
    r"""(?:
        [\s,|]++        # Commas and bars are optional everywhere, so they count as space.
      | //[^\n]*+       # A comment to the end of the line.
      | /\*.*?\*/       # A comment between marks.
    )*+""",
    re.DOTALL | re.VERBOSE,
)
_WORD = re.compile(
    r"""
        "[^"\n]*+"                              # A quoted name.
      | [{}()\[\];]                             # A punctuation mark.
      | (?: [^\s,|{}()\[\];"/]++ | /(?![/*]) )++    # A bare word, with any slashes that begin no comment.
    """,
    re.VERBOSE,
)
# A property is free text, which may hold what looks like a comment.
_PROPERTY = re.compile(
    r"""
        (?P<first_line> (?: "[^"\n]*+" | [^;{}\n] )*+ )
        (?: (?: "[^"]*+" | [^;{}] )*+ ; )?      # The rest, if a semicolon comes before a brace.
    """,
    re.VERBOSE,
)
_END_OF_FILE = ""
_NEVER_IN_A_NAME = frozenset(("{", "}", ";", _END_OF_FILE))
_DEPTH_CHANGES = {"(": 1, "[": 1, ")": -1, "]": -1}
_LONGEST_QUOTED = 40  # Characters of a word that an error message repeats.


class NameList(NamedTuple):
    """A list in the two ways that it can be meant. Commas are optional, but pgmpy leaves names with spaces unquoted."""

    words: list[str]
    """Its names if spaces part them."""
    phrases: list[str]
    """Its names if only commas and bars part them."""

    def of_length(self, count: float | None) -> list[str]:
        """The reading that gives so many names, or else the one that the commas suggest."""
        if len(self.phrases) == count or (len(self.phrases) > 1 and len(self.words) != count):
            return self.phrases
        return self.words


class VariableBlock(NamedTuple):
    """The declaration of a variable."""

    name: str
    states: list[str]
    hidden: bool
    line: int


class Entry(NamedTuple):
    """One statement of a ``probability`` block."""

    kind: str
    """``table``, ``default`` or ``row``."""
    labels: NameList
    """The parents' states, for a row."""
    numbers: list[float]
    line: int


class ProbabilityBlock(NamedTuple):
    """The parents and the probabilities of a variable."""

    variables: NameList
    """The variable, and then its parents."""
    entries: list[Entry]
    line: int


def parse_blocks(text: str) -> tuple[list[VariableBlock], list[ProbabilityBlock]]:
    """The blocks of a file, in whatever order they stand.

    Raises:
        LineError: The text is not in the BIF format.
    """
    parser = _Parser(text)
    variables = []
    probabilities = []
    try:
        while (word := parser.next_word()) != _END_OF_FILE:
            keyword = word.lower()
            if keyword == "variable":
                variables.append(parser.variable_block())
            elif keyword == "probability":
                probabilities.append(parser.probability_block())
            elif keyword == "network":
                parser.skip_network_block()
            elif keyword != ";":
                raise InputError(unknown_name("block", word[:_LONGEST_QUOTED], ("network", "variable", "probability")))
    except InputError as error:
        raise LineError(str(error), parser.line) from None
    return variables, probabilities


class _Parser:
    """Reads a text word by word. A method for a block begins after the block's keyword."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.line = 1
        """The line of the last word."""
        self._last_word_start = 0

    def next_word(self) -> str:
        """The next word, with its quotes if it has any."""
        start = self._consume(_SPACE).end()
        if start == len(self.text):
            return _END_OF_FILE
        self.line += self.text.count("\n", self._last_word_start, start)
        self._last_word_start = start
        if not _WORD.match(self.text, start):
            raise InputError("a comment is never closed" if self.text[start] == "/" else "a quote is never closed")
        return self._consume(_WORD).group()

    def skip_network_block(self) -> None:
        self._names_until("{")
        self._close_block(properties=[])

    def variable_block(self) -> VariableBlock:
        line = self.line
        names = self._names_until("{")
        if len(names.phrases) != 1:
            raise InputError(f"expected one name after 'variable', but found {len(names.phrases)}")
        (name,) = names.phrases
        properties: list[str] = []
        keyword = self._next_keyword(properties)
        if keyword != "type":
            raise _unexpected(keyword, "'type'")
        self._expect("discrete")
        self._expect("[")
        count = self.next_word()
        self._expect("]")
        self._expect("{")
        states = self._names_until("}").of_length(to_number(count))
        if to_number(count) != len(states):
            raise InputError(f"{name} is declared with {count[:_LONGEST_QUOTED]} states, but {len(states)} are listed")
        self._close_block(properties)
        return VariableBlock(name, states, hidden="hidden=true" in properties, line=line)

    def probability_block(self) -> ProbabilityBlock:
        line = self.line
        self._expect("(")
        names = self._names_until(")")
        if not names.words:
            raise InputError("'probability' names no variable")
        self._expect("{")
        entries = []
        while (keyword := self._next_keyword(properties=[])) != "}":
            entries.append(self._entry(keyword))
        return ProbabilityBlock(names, entries, line)

    def _entry(self, keyword: str) -> Entry:
        line = self.line
        if keyword == "(":
            labels = self._names_until(")")
            return Entry("row", labels, self._numbers(), line)
        if keyword in ("table", "default"):
            return Entry(keyword, NameList([], []), self._numbers(), line)
        raise _unexpected(keyword, "a labelled row, 'table', 'default' or '}'")

    def _numbers(self) -> list[float]:
        """The numbers up to the next semicolon."""
        numbers = []
        while (word := self.next_word()) != ";":
            number = to_number(word)
            if number is None:
                raise _unexpected(word, "a number or ';'")
            numbers.append(number)
        return numbers

    def _names_until(self, closing: str) -> NameList:
        """The names up to a closing mark. Brackets that pair up, as in the interval ``(0, 5]``, are part of a name."""
        words: list[list[str]] = []  # Each in pieces, since adding to a long text again and again is slow.
        phrases: list[list[str]] = []
        depth = 0
        follows_bare_word = False
        previous_end = self.position
        while (word := self.next_word()) != closing or depth > 0:
            if word in _NEVER_IN_A_NAME or depth + _DEPTH_CHANGES.get(word, 0) < 0:
                raise _unexpected(word, f"a name or {closing!r}")
            gap = self.text[previous_end : self._last_word_start]
            previous_end = self.position
            is_bare = not word.startswith('"')
            may_join = is_bare and follows_bare_word
            joins_word = depth > 0 or (may_join and not gap)
            joins_phrase = joins_word or (may_join and gap.isspace())
            for reading, joins in ((words, joins_word), (phrases, joins_phrase)):
                if joins:
                    reading[-1].append(gap + word)
                else:
                    reading.append([word.strip('"')])
            follows_bare_word = is_bare
            depth += _DEPTH_CHANGES.get(word, 0)
        return NameList(["".join(pieces) for pieces in words], ["".join(pieces) for pieces in phrases])

    def _next_keyword(self, properties: list[str]) -> str:
        """The first word of the block's next statement, in lower case.

        Properties on the way are added to ``properties``, in lower case and without spaces or quotes.
        """
        while (word := self.next_word().lower()) in ("property", ";"):
            if word == "property":
                text = self._consume(_PROPERTY)["first_line"]
                properties.append(re.sub(r'[\s"]', "", text).lower())
        return word

    def _close_block(self, properties: list[str]) -> None:
        keyword = self._next_keyword(properties)
        if keyword != "}":
            raise _unexpected(keyword, "'property' or '}'")

    def _expect(self, wanted: str) -> None:
        word = self.next_word()
        if word.lower() != wanted:
            raise _unexpected(word, repr(wanted))

    def _consume(self, pattern: re.Pattern[str]) -> re.Match[str]:
        """Move past a pattern that is known to match here."""
        match = pattern.match(self.text, self.position)
        assert match
        self.position = match.end()
        return match


def _unexpected(word: str, wanted: str) -> InputError:
    found = "the end of the file" if word == _END_OF_FILE else repr(word[:_LONGEST_QUOTED])
    return InputError(f"expected {wanted}, but found {found}")
