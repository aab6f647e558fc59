"""Writing Cassandra's ``.POMDP`` format."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from decisiongym.core.errors import InputError
from decisiongym.core.io.files import write_lines
from decisiongym.core.io.text import FilePath, to_number
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.sparse import row_of_entries


def write_model(model: Model, path: FilePath) -> None:
    """Write a file in Cassandra's ``.POMDP`` format.

    The format holds one start belief. Several starts are written as their uniform mixture, and a comment
    lists them: pass that list to ``read_model`` as ``initial_states``. Spaces, colons and ``#`` in names
    become underscores.

    Args:
        model: The model to write.
        path: The file. It is compressed if its name ends in ``.gz``.

    Raises:
        InputError: The model has no discount, two of its names would become one, or the file cannot be written.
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
    yield from _start_lines(model.starts, words)
    yield ""
    yield from _table_lines("T", model.transitions, words, words.states)
    yield ""
    yield from _table_lines("O", model.emissions, words, words.observations)
    yield ""
    yield from _reward_lines(model, words)


def _start_lines(starts: csr_array, words: _Words) -> Iterator[str]:
    count = starts.shape[0]
    if count > 1 and starts.nnz == count:  # Each start is one state.
        yield f"# initial_states: {' '.join(words.states[state] for state in starts.indices)}"
    elif count > 1:
        for index in range(count):
            yield f"# start {index}: {_numbers(starts[[index]].toarray()[0])}"
    yield f"start: {_numbers(starts.mean(axis=0))}"


def _table_lines(name: str, rows: csr_array, words: _Words, column_words: Sequence[str]) -> Iterator[str]:
    actions, states = np.divmod(row_of_entries(rows), len(words.states))
    for action, state, column, value in zip(actions, states, rows.indices, rows.data.tolist(), strict=True):
        yield f"{name}: {words.actions[action]} : {words.states[state]} : {column_words[column]} {value!r}"


def _reward_lines(model: Model, words: _Words) -> Iterator[str]:
    outcomes = model.outcomes()
    for index in np.flatnonzero(model.rewards).tolist():
        action = words.actions[outcomes.action[index]]
        state = words.states[outcomes.state[index]]
        next_state = words.states[outcomes.next_state[index]]
        symbol = "*" if outcomes.observation is None else words.observations[outcomes.observation[index]]
        yield f"R: {action} : {state} : {next_state} : {symbol} {float(model.rewards[index])!r}"


def _numbers(values: np.ndarray) -> str:
    return " ".join(repr(value) for value in values.tolist())


def _are_indices(names: Sequence[str]) -> bool:
    """Whether the names are "0", "1" and so on, which a file declares by their count."""
    return all(name == str(index) for index, name in enumerate(names))


def _legal_words(kind: str, names: Sequence[str]) -> Sequence[str]:
    if _are_indices(names):
        return names
    words = []
    for name in names:
        word = re.sub(r"[\s:#]", "_", name)
        if word in ("", "*") or to_number(word) is not None:
            word = kind[0] + word
        words.append(word)
    if len(set(words)) < len(words):
        raise InputError(f"two {kind} would get the same name in the file: rename one")
    return words
