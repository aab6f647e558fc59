"""Writing Cassandra's ``.POMDP`` format."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.io.files import write_lines
from decisiongym.core.io.text import FilePath, to_number
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.sparse import row_of_entries


def write_model(model: Model, path: FilePath) -> None:
    """Write a ``.POMDP`` file, compressed if the name ends in ``.gz``.

    The format holds one start belief. Several starts are written as their uniform mixture, and a comment
    lists them: pass that list to ``read_model`` as ``initial_states``. Spaces, colons and ``#`` in names
    become underscores.
    """
    if not isinstance(model, Model):
        raise InputError("write_model takes the model, then the path")
    write_lines(path, _lines(model))


def _lines(model: Model) -> Iterator[str]:
    if model.discount is None:
        raise InputError("the models in this union have different discounts, and a file holds one")
    yield f"discount: {model.discount!r}"
    yield "values: reward"
    spelled = []
    for kind in ("states", "actions", "observations"):
        names = getattr(model, kind)
        counted = all(name == str(index) for index, name in enumerate(names))
        spelled.append(names if counted else _legal(kind, names))
        yield f"{kind}: {len(names) if counted else ' '.join(spelled[-1])}"
    states, actions, observations = spelled
    starts = model.starts
    if starts.shape[0] > 1 and starts.nnz == starts.shape[0]:
        yield f"# initial_states: {' '.join(states[state] for state in starts.indices)}"
    elif starts.shape[0] > 1:
        for index in range(starts.shape[0]):
            yield f"# start {index}: {' '.join(map(repr, starts[[index]].toarray()[0].tolist()))}"
    yield f"start: {' '.join(map(repr, starts.mean(axis=0).tolist()))}"
    for name, rows, columns in (("T", model.transitions, states), ("O", model.emissions, observations)):
        yield ""
        for row, column, value in zip(row_of_entries(rows), rows.indices, rows.data.tolist(), strict=True):
            yield f"{name}: {actions[row // len(states)]} : {states[row % len(states)]} : {columns[column]} {value!r}"
    yield ""
    at = model.outcomes()
    for index in np.flatnonzero(model.rewards).tolist():
        symbol = "*" if at.observation is None else observations[at.observation[index]]
        cell = (actions[at.action[index]], states[at.state[index]], states[at.next_state[index]], symbol)
        yield f"R: {' : '.join(cell)} {float(model.rewards[index])!r}"


def _legal(kind: str, names: Sequence[str]) -> list[str]:
    words = [re.sub(r"[\s:#]", "_", name) for name in names]
    words = [f"{kind[0]}{word}" if word in ("", "*") or to_number(word) is not None else word for word in words]
    if len(set(words)) < len(words):
        raise InputError(f"two {kind} would get the same name in the file: rename one")
    return words
