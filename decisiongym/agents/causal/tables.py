"""The posterior of a discrete model: a Dirichlet distribution for each row of each conditional's table.

A lane's statistics are the counts of all tables' entries, one table after another.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.agents.bandits.posterior import log_gamma_draw
from decisiongym.agents.causal.circuit import Circuit, CircuitBuilder, evaluate
from decisiongym.agents.causal.contexts import Lists, families_of
from decisiongym.agents.causal.factorisation import Conditional, Factorisation
from decisiongym.core.errors import InputError
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import Stream
from decisiongym.envs.causal.arms import Arm, indices_by_set
from decisiongym.envs.causal.elimination import Factor
from decisiongym.envs.causal.functions import State
from decisiongym.envs.causal.graph import CausalGraph, reachable
from decisiongym.envs.causal.model import MOST_ENTRIES
from decisiongym.envs.causal.rewards import Payoffs
from decisiongym.envs.causal.rules import starts_of

_ARM_AXIS = "\0arm"  # No variable's name. It stands for all the variables that a set's arms set.


class TableParams(NamedTuple):
    """What is the same in every lane."""

    start: np.ndarray
    """Where each conditional's table begins, in the counts and in the circuit's cells; and where the last one ends."""
    families: Lists
    sizes: np.ndarray
    """The number of states of each variable."""
    prior: np.ndarray
    """For each conditional, the count with which every entry begins."""
    circuit: Circuit
    mean_cell: np.ndarray
    """The cell of each mean, as (arms, rewards)."""


@kernel
def count_sample(params: TableParams, counts: np.ndarray, conditional: int, variables: np.ndarray) -> None:
    """Count a round's sample in one table."""
    entry = 0
    for place in range(params.families.start[conditional], params.families.start[conditional + 1]):
        variable = params.families.entries[place]
        entry = entry * params.sizes[variable] + int(variables[variable])
    counts[params.start[conditional] + entry] += 1


@kernel
def draw_means(params: TableParams, counts: np.ndarray, stream: Stream, at_random: bool, means: np.ndarray) -> None:
    """Write every arm's means: in a model drawn from the posterior if ``at_random``, else their posterior means."""
    cells = params.circuit.cells
    for conditional in range(len(params.prior)):
        variable = params.families.entries[params.families.start[conditional + 1] - 1]
        states = params.sizes[variable]
        for row in range(params.start[conditional], params.start[conditional + 1], states):
            for entry in range(row, row + states):
                shape = params.prior[conditional] + counts[entry]
                cells[entry] = log_gamma_draw(stream, shape) if at_random else np.log(shape)
            _softmax(cells[row : row + states])
    evaluate(params.circuit)
    for arm in range(means.shape[0]):
        for reward in range(means.shape[1]):
            means[arm, reward] = cells[params.mean_cell[arm, reward]]


@kernel
def _softmax(row: np.ndarray) -> None:
    greatest = -np.inf
    for value in row:
        greatest = max(greatest, value)
    total = 0.0
    for state in range(len(row)):
        row[state] = np.exp(row[state] - greatest)
        total += row[state]
    for state in range(len(row)):
        row[state] /= total


def table_params(
    factorisation: Factorisation,
    graph: CausalGraph,
    states: Mapping[str, Sequence[State]],
    arms: Sequence[Arm],
    payoffs: Payoffs,
) -> TableParams:
    """Lay out the tables, and record how the arms' means follow from them.

    Raises:
        InputError: The tables or the circuit would be too large.
    """
    sizes = {name: len(states[name]) for name in graph.nodes}
    conditionals = factorisation.conditionals
    entries = [math.prod(sizes[name] for name in _family(conditional)) for conditional in conditionals]
    if sum(entries) > MOST_ENTRIES:
        raise InputError(f"its tables would hold {sum(entries):,} entries, and the limit is {MOST_ENTRIES:,}")

    # The circuit's inputs are the tables, and then the payoffs.
    scopes = [*map(_family, conditionals), *((reward,) for reward in payoffs)]
    start = starts_of([*entries, *map(len, payoffs.values())])
    inputs = [_input_factor(scope, sizes, first) for scope, first in zip(scopes, start[:-1], strict=True)]
    builder = CircuitBuilder(int(start[-1]))
    mean_cell = np.zeros((len(arms), len(payoffs)), np.int64)
    for (members, indices), needed in zip(indices_by_set(arms).items(), factorisation.needed, strict=True):
        set_states = {name: [states[name].index(arms[index][name]) for index in indices] for name in members}
        contexts = {conditionals[index].variable: conditionals[index].context for index in needed}
        for column, reward in enumerate(payoffs):
            relevant = reachable([reward], contexts)
            factors = [_by_arm(inputs[index], set_states) for index in needed if scopes[index][-1] in relevant]
            factors.append(inputs[len(conditionals) + column])
            axes = sizes | {_ARM_AXIS: len(indices)}
            mean_cell[indices, column] = builder.sum_product(factors, axes, _ARM_AXIS, reward)
    circuit = builder.circuit()
    circuit.cells[start[len(conditionals)] : start[-1]] = np.concatenate(list(payoffs.values()))

    # The rows that a component adds share one row's prior. So the prior of a reward's mean does not narrow with them.
    prior = [1 / math.prod(sizes[name] for name in conditional.component) for conditional in conditionals]
    return TableParams(
        start=start[: len(conditionals) + 1].copy(),
        families=families_of(factorisation, graph),
        sizes=np.array(list(sizes.values()), np.int64),
        prior=np.array(prior),
        circuit=circuit,
        mean_cell=mean_cell,
    )


def _family(conditional: Conditional) -> tuple[str, ...]:
    return (*conditional.context, conditional.variable)


def _input_factor(scope: Sequence[str], sizes: Mapping[str, int], first_cell: int) -> Factor:
    """Consecutive cells, with an axis for each variable."""
    shape = [sizes[name] for name in scope]
    return Factor(tuple(scope), first_cell + np.arange(math.prod(shape)).reshape(shape))


def _by_arm(factor: Factor, set_states: Mapping[str, Sequence[int]]) -> Factor:
    """The factor with one axis for the arms, in place of those of the variables that they set."""
    set_names = [name for name in factor.scope if name in set_states]
    if not set_names:
        return factor
    free_names = [name for name in factor.scope if name not in set_states]
    set_first = factor.values.transpose([factor.scope.index(name) for name in set_names + free_names])
    return Factor((_ARM_AXIS, *free_names), set_first[tuple(set_states[name] for name in set_names)])
