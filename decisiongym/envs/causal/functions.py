"""Turning a variable's function of its parents into its table."""

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.names import Names

State = str | int
Distribution = Mapping[Any, float] | State | float
"""Probabilities by state, one certain state, or a binary variable's probability of 1."""
Mechanism = Callable[..., Distribution] | Distribution
"""A function from the states of a variable's parents to its distribution; or, with no parents, the distribution."""

_REPEATS_OF_OUTCOMES = 4000  # Shared among a table's rows. A flip of 1 in 200 then escapes 2 times in 10⁹.


def argument_names(mechanism: Mechanism) -> list[str]:
    """The parents that a mechanism names."""
    return list(inspect.signature(mechanism).parameters) if callable(mechanism) else []


def tabulate(
    variable: str, mechanism: Mechanism, parent_states: Sequence[Sequence[State]], names: Names, binary: bool
) -> np.ndarray:
    """A variable's table. For a ``binary`` variable, a number is the probability of 1.

    Raises:
        InputError: An answer is no distribution, or the function samples.
    """
    if not callable(mechanism):
        return _as_row(mechanism, names, binary)
    combinations = list(itertools.product(*parent_states))
    rows = []
    for arguments in combinations:
        answer = mechanism(*arguments)
        row = _as_row(answer, names, binary)
        # A sampled outcome can be the same many times over, and a sampled chance hardly twice.
        repeats = 1 + _REPEATS_OF_OUTCOMES // len(combinations) if row.max() == 1 else 1
        for _ in range(repeats):
            again = mechanism(*arguments)
            if again != answer and not np.array_equal(_as_row(again, names, binary), row, equal_nan=True):
                raise _sampling_error(variable, arguments, answer, again)
        rows.append(row)
    parent_sizes = [len(states) for states in parent_states]
    return np.reshape(rows, [*parent_sizes, names.count])


def _sampling_error(variable: str, arguments: Sequence[State], first: object, second: object) -> InputError:
    return InputError(
        f"the function of {variable} samples: called with ({', '.join(map(repr, arguments))}), it gave {first!r:.60} "
        f"and then {second!r:.60}. Return the chance instead, as in `lambda X: 0.9 if X else 0.1`, or a dict of "
        "chances by state; or make the noise a hidden variable. For Gaussian noise, use LinearModel or reward_noise"
    )


def _as_row(distribution: Distribution, names: Names, binary: bool) -> np.ndarray:
    if binary and isinstance(distribution, int | float | np.number | np.bool_):
        return np.array([1 - float(distribution), float(distribution)])
    row = np.zeros(names.count)
    if isinstance(distribution, Mapping):
        for state, probability in distribution.items():
            row[names.index(state)] += probability
    else:
        row[names.index(distribution)] = 1.0
    return row
