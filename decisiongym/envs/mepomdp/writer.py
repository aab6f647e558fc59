"""Writing Cassandra's ``.POMDP`` format."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from decisiongym.core.errors import InputError
from decisiongym.core.io.files import write_lines
from decisiongym.core.io.text import FilePath
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.sparse import row_of_entries

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_RESERVED = {"discount", "values", "reward", "cost", "states", "actions", "observations", "start", "include", "exclude"}
_RESERVED |= {"T", "O", "R", "uniform", "identity", "reset"}


def write_model(model: Model, path: FilePath) -> None:
    """Write a file in Cassandra's ``.POMDP`` format, as his pomdp-solve reads it.

    The format holds one start belief. Several starts are written as their uniform mixture, and a comment
    lists them: pass that list to ``read_model`` as ``initial_states``. A name there is an ASCII letter and then
    letters, digits, ``-`` and ``_``, and no keyword. Any other is respelled, and a comment gives the original.

    Args:
        model: The model to write.
        path: The file. It is compressed if its name ends in ``.gz``.

    Raises:
        InputError: The model has no discount, or the file cannot be written.
    """
    if not isinstance(model, Model):
        raise InputError("write_model takes the model, then the path")
    write_lines(path, _lines(model))


class _Words(NamedTuple):
    """A model's names as the file spells them."""

    states: Sequence[str]
    actions: Sequence[str]
    observations: Sequence[str]


def _lines(model: Model) -> Iterator[str]:
    if model.discount is None:
        raise InputError("the models in this union have different discounts, and a file holds one")
    words = _Words(
        states=_legal_words("states", model.states),
        actions=_legal_words("actions", model.actions),
        observations=_legal_words("observations", model.observations),
    )
    yield f"discount: {model.discount!r}"
    yield "values: reward"
    for kind, names in words._asdict().items():
        yield f"{kind}: {len(names) if _are_indices(names) else ' '.join(names)}"
    yield from _respellings(model, words)
    yield from _start_lines(model.starts, words)
    yield ""
    yield from _table_lines("T", model.transitions, words, words.states)
    yield ""
    yield from _table_lines("O", model.emissions, words, words.observations)
    yield ""
    yield from _reward_lines(model, words)


def _respellings(model: Model, words: _Words) -> Iterator[str]:
    for kind, spellings in words._asdict().items():
        for word, name in zip(spellings, getattr(model, kind), strict=True):
            if word != name:
                yield f"# The {kind.removesuffix('s')} {word} is {name!r}."


def _start_lines(starts: csr_array, words: _Words) -> Iterator[str]:
    count = starts.shape[0]
    if count > 1 and starts.nnz == count:  # Each start is one state.
        yield f"# initial_states: {' '.join(words.states[state] for state in starts.indices)}"
    elif count > 1:
        for index in range(count):
            yield f"# start {index}: {_numbers(starts[[index]].toarray()[0])}"
    yield f"start: {_numbers(_at_most_one(starts.mean(axis=0)))}"


def _table_lines(name: str, rows: csr_array, words: _Words, column_words: Sequence[str]) -> Iterator[str]:
    actions, states = np.divmod(row_of_entries(rows), len(words.states))
    values = _at_most_one(rows.data).tolist()
    for action, state, column, value in zip(actions, states, rows.indices, values, strict=True):
        yield f"{name}: {words.actions[action]} : {words.states[state]} : {column_words[column]} {value!r}"


def _reward_lines(model: Model, words: _Words) -> Iterator[str]:
    yield "R: * : * : * : * 0"  # pomdp-solve aborts on a file without any reward.
    outcomes = model.outcomes()
    for index in np.flatnonzero(model.rewards).tolist():
        action = words.actions[outcomes.action[index]]
        state = words.states[outcomes.state[index]]
        next_state = words.states[outcomes.next_state[index]]
        symbol = "*" if outcomes.observation is None else words.observations[outcomes.observation[index]]
        yield f"R: {action} : {state} : {next_state} : {symbol} {float(model.rewards[index])!r}"


def _at_most_one(probabilities: np.ndarray) -> np.ndarray:
    """Rounding can leave a probability just above 1, which pomdp-solve refuses."""
    return np.minimum(probabilities, 1.0)


def _numbers(values: np.ndarray) -> str:
    return " ".join(repr(value) for value in values.tolist())


def _are_indices(names: Sequence[str]) -> bool:
    """Whether the names are "0", "1" and so on, which a file declares by their count."""
    return all(name == str(index) for index, name in enumerate(names))


def _legal_words(kind: str, names: Sequence[str]) -> Sequence[str]:
    """A different word for each name. Names that are legal stay as they are."""
    if _are_indices(names):
        return names
    taken = {name for name in names if _is_legal(name)}
    words = []
    for index, name in enumerate(names):
        word = name
        if not _is_legal(name):
            word = _respelled(name, prefix=kind[0])
            while word in taken:
                word += f"_{index}"
            taken.add(word)
        words.append(word)
    return words


def _is_legal(name: str) -> bool:
    return _NAME.fullmatch(name) is not None and name not in _RESERVED


def _respelled(name: str, prefix: str) -> str:
    """The name without accents, with ``_`` for other characters, and after ``prefix`` if it is not legal even so."""
    letters = (letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    word = re.sub(r"[^A-Za-z0-9_-]", "_", "".join(letters))
    if word in _RESERVED:
        return word + "_"
    return word if _is_legal(word) else prefix + word
