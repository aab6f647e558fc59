"""The ``belief`` filter."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.guards import require_within
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.limits import MOST_COUNT
from decisiongym.core.options import option
from decisiongym.core.simulator import RESET, STEP
from decisiongym.core.task import Task
from decisiongym.envs.common.tabular.tables import Tables
from decisiongym.envs.mepomdp.posterior import LEAST_MASS, likelihood
from decisiongym.envs.mepomdp.task import require_model_task
from decisiongym.wrappers.filters import Filter


@dataclass(frozen=True)
class BeliefSettings:
    """The settings of the ``belief`` filter."""

    countdown: Annotated[int, Field(ge=0, le=MOST_COUNT)] = option(
        0, "Adds a flag for each of so many last steps. The best action near the horizon can change with every step."
    )


class BeliefMemory(NamedTuple):
    """Each row's posterior, as a list of the pairs that are possible. Few usually are, and only they cost time."""

    features: np.ndarray
    steps: np.ndarray
    sizes: np.ndarray
    """The length of each row's list. What lies beyond it is 0."""
    pairs: np.ndarray
    """start·S + state."""
    masses: np.ndarray
    """The probability of each pair, in double precision."""


class Belief(Filter):
    """The posterior over (start, current state) under a uniform prior, flattened; then the time left, and any flags."""

    Settings = BeliefSettings

    def __init__(self, task: Task, observed: spaces.Space, settings: BeliefSettings) -> None:
        super().__init__(task, observed, settings)
        self.model = require_model_task(task, "the belief wrapper").model
        if task.options.observation != "symbol" or not isinstance(observed, spaces.Discrete):
            raise InputError("belief needs the plain 'symbol' observation: put it before other filters")
        prior = self.model.prior().ravel()
        self._prior_pairs = np.flatnonzero(prior)
        self._prior_masses = prior[self._prior_pairs]
        self._pair_count = len(prior)
        self.space = spaces.Box(0, 1, (self._pair_count + 1 + min(settings.countdown, task.horizon),), np.float32)

    def initial_state(self, rows: int) -> Memory:
        features, steps = super().initial_state(rows)
        lists = (rows, self._pair_count)
        return features, steps, np.zeros(rows, np.int64), np.zeros(lists, np.int32), np.zeros(lists)

    def guard_memory(self, memory: Memory) -> None:
        belief = BeliefMemory(*memory)
        require_within(belief.sizes, 0, self._pair_count, "beliefs' sizes")
        require_within(belief.pairs[:, : belief.sizes.max(initial=0)], 0, self._pair_count - 1, "beliefs' states")

    def update(
        self, memory: Memory, operations: np.ndarray, action: np.ndarray, reward: np.ndarray, observation: np.ndarray
    ) -> None:
        _update_rows(
            self.model.tables,
            len(self.model.states),
            self.task.horizon,
            self._prior_pairs,
            self._prior_masses,
            BeliefMemory(*memory),
            np.asarray(operations, np.uint8),
            np.asarray(action, np.int64),
            np.asarray(observation, np.int64),
            np.zeros(self._pair_count),
            np.zeros(self._pair_count, np.int32),
        )


@compiled
def _update_rows(
    tables: Tables,
    states: int,
    horizon: int,
    prior_pairs: np.ndarray,
    prior_masses: np.ndarray,
    memory: BeliefMemory,
    operations: np.ndarray,
    actions: np.ndarray,
    symbols: np.ndarray,
    predicted: np.ndarray,
    reached: np.ndarray,
) -> None:
    """``predicted`` and ``reached`` are working space. The first is all zeros between one row and the next."""
    for row in range(len(operations)):
        if operations[row] == STEP:
            first_row = actions[row] * states
            count = _predict(tables, states, first_row, memory, row, predicted, reached)
            _clear(memory, row)
            _condition(tables, states, first_row, symbols[row], predicted, reached[:count], memory, row)
            memory.steps[row] += 1
        elif operations[row] == RESET:
            _clear(memory, row)
            for place in range(len(prior_pairs)):
                _append(memory, row, prior_pairs[place], prior_masses[place])
            memory.steps[row] = 0
        _write_time(memory.steps[row], horizon, memory.features[row, len(predicted) :])


@kernel
def _write_time(steps: int, horizon: int, out: np.ndarray) -> None:
    out[0] = max(1 - steps / horizon, 0.0)
    for left in range(1, len(out)):
        out[left] = horizon - steps == left


@kernel
def _state_of(pair: int, states: int) -> int:
    return int64(np.uint32(pair) % np.uint32(states))  # A short unsigned division is much the quickest.


@kernel
def _clear(memory: BeliefMemory, row: int) -> None:
    for place in range(memory.sizes[row]):
        memory.features[row, memory.pairs[row, place]] = 0
        memory.pairs[row, place] = 0
        memory.masses[row, place] = 0
    memory.sizes[row] = 0


@kernel
def _append(memory: BeliefMemory, row: int, pair: int, mass: float) -> None:
    place = memory.sizes[row]
    memory.pairs[row, place] = pair
    memory.masses[row, place] = mass
    memory.features[row, pair] = mass
    memory.sizes[row] = place + 1


@kernel
def _predict(
    tables: Tables,
    states: int,
    first_row: int,
    memory: BeliefMemory,
    row: int,
    predicted: np.ndarray,
    reached: np.ndarray,
) -> int:
    """Add to ``predicted`` where the action leads, and list those pairs in ``reached``. Returns how many there are."""
    count = 0
    for place in range(memory.sizes[row]):
        pair = memory.pairs[row, place]
        state = _state_of(pair, states)
        mass = max(memory.masses[row, place], LEAST_MASS)
        for entry in range(tables.transition_start[first_row + state], tables.transition_start[first_row + state + 1]):
            successor = pair - state + tables.transition_state[entry]
            flow = mass * tables.transition_probability[entry]
            if flow > 0 and predicted[successor] == 0:
                reached[count] = successor
                count += 1
            predicted[successor] += flow
    return count


@kernel
def _condition(
    tables: Tables,
    states: int,
    first_row: int,
    symbol: int,
    predicted: np.ndarray,
    reached: np.ndarray,
    memory: BeliefMemory,
    row: int,
) -> None:
    """Fill the row's empty list by Bayes' rule, or after an impossible observation with the prediction alone."""
    evidence = 0.0
    for pair in reached:
        mass = predicted[pair] * likelihood(tables, first_row + _state_of(pair, states), symbol)
        if mass > 0:
            _append(memory, row, pair, mass)
            evidence += mass
    for place in range(memory.sizes[row]):
        memory.masses[row, place] /= evidence
        memory.features[row, memory.pairs[row, place]] = memory.masses[row, place]
    for pair in reached:
        if evidence == 0:
            _append(memory, row, pair, predicted[pair])
        predicted[pair] = 0
