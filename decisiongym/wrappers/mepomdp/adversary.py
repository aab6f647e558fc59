"""The ``adversary`` wrapper."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import compiled
from decisiongym.core.lanes import RUNNING
from decisiongym.core.limits import Episodes
from decisiongym.core.options import NonNegative, Probability, option
from decisiongym.core.simulator import RESET, STEP, Buffers, Simulator, Wrapper
from decisiongym.core.streams import draw, new_streams
from decisiongym.envs.mepomdp.task import require_model_task

_KEY_MASK = np.uint64(0x5851F42D4C957F2D)  # Sets the adversary's key apart from the first lane's.
_EPISODES_PER_START = 32
_LEAST_EPISODES = 256
_LEAST_RELATIVE_VARIANCE = 1e-12  # Below this, the returns of a batch differ by rounding alone.
_LOG_WEIGHT_FLOOR = -5  # No start's weight falls below e⁻⁵/k of the largest.


@dataclass(frozen=True)
class AdversarySettings:
    """The settings of the ``adversary`` wrapper."""

    rate: NonNegative = option(0.1, "The step size of an update, for returns measured in their standard deviation.")
    optimism: NonNegative = option(30, "How many more times the latest update counts. It damps the cycling.")
    episodes: Episodes | None = option(
        None, "The number of episodes between updates. None: 32 for each start, and 256 or more."
    )
    exploration: Probability = option(0.1, "The share of episodes whose start is drawn uniformly.")


class AdversaryMemory(NamedTuple):
    """The arrays that the adversary keeps, for k starts."""

    stream: np.ndarray
    """Its own random stream."""
    log_weights: np.ndarray
    """(2, k): the starts' log weights, and their change in the latest update."""
    moments: np.ndarray
    """(3, k): the count, the sum and the sum of squares of each start's returns in this batch."""
    returns: np.ndarray
    """(lanes,): the discounted return so far of each lane's episode."""


class Adversary(Wrapper):
    """Shifts the starts toward the learner's worst one by multiplicative weights. For training only.

    After each batch of episodes, start i's weight is multiplied by exp(−rate·(Rᵢ − R)/σ), where Rᵢ is its
    mean discounted return, and R and σ are the mean and standard deviation of the batch. Against a
    learner that alone would circle the equilibrium for ever, so the latest factor counts extra until the next.
    """

    Settings = AdversarySettings
    training_only = True
    memory: AdversaryMemory

    def __init__(self, inner: Simulator, settings: AdversarySettings) -> None:
        super().__init__(inner)
        task = require_model_task(self.task, "the adversary wrapper")
        start_count = len(task.model.start_names)
        self.settings = settings
        self._discount = task.discount
        self._batch_episodes = settings.episodes or max(_EPISODES_PER_START * start_count, _LEAST_EPISODES)
        self.memory = AdversaryMemory(
            stream=new_streams(self.states["key"][0] ^ _KEY_MASK),
            log_weights=np.zeros((2, start_count)),
            moments=np.zeros((3, start_count)),
            returns=np.zeros(self.lanes),
        )

    @property
    def weights(self) -> np.ndarray:
        """The distribution that the next start is drawn from."""
        log_weights, change = self.memory.log_weights
        logits = log_weights + self.settings.optimism * change
        weights = np.exp(logits - logits.max())
        exploration = self.settings.exploration
        return (1 - exploration) * weights / weights.sum() + exploration / len(weights)

    def reseed(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self.inner.reseed(keys, chosen)
        if chosen.all():
            for array in self.memory:
                array[...] = 0
            self.memory.stream[...] = new_streams(keys[0] ^ _KEY_MASK)

    def rekey(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self.inner.rekey(keys, chosen)
        if chosen.all():
            self.memory.stream[...] = new_streams(keys[0] ^ _KEY_MASK)

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        resets = np.count_nonzero(operations == RESET)
        # Starts are drawn from a copy, so that a step that is refused leaves the stream as it was.
        stream = self.memory.stream.copy()
        if resets and (options or {}).get("start") is None:
            starts = np.zeros(self.lanes, np.int64)
            _draw_starts(operations, np.cumsum(self.weights), stream[0], starts)
            options = {**(options or {}), "start": starts}
        buffers = self.inner.advance(operations, options)
        self.memory.stream[...] = stream

        moments = self.memory.moments
        episodes = _add_rewards(operations, self.states, buffers.reward, self._discount, self.memory.returns, moments)
        if episodes >= self._batch_episodes:
            self._update_weights()
            moments[...] = 0
        return buffers

    def _update_weights(self) -> None:
        log_weights, change = self.memory.log_weights
        counts, sums, squares = self.memory.moments
        mean = sums.sum() / counts.sum()
        mean_square = squares.sum() / counts.sum()
        variance = mean_square - mean**2
        change[...] = 0
        if variance > _LEAST_RELATIVE_VARIANCE * mean_square:
            played = counts > 0
            change[played] = self.settings.rate * (mean - sums[played] / counts[played]) / np.sqrt(variance)
            log_weights += change
            # The floor lets a start that turns into the worst one regain its weight soon.
            floor = _LOG_WEIGHT_FLOOR - np.log(len(log_weights))
            log_weights[...] = np.maximum(log_weights - log_weights.max(), floor)


@compiled
def _draw_starts(operations: np.ndarray, cumulative: np.ndarray, stream: np.ndarray, starts: np.ndarray) -> None:
    for lane in range(len(operations)):
        if operations[lane] == RESET:
            threshold = draw(stream) * cumulative[-1]
            for start in range(len(cumulative) - 1):
                starts[lane] += cumulative[start] <= threshold


@compiled
def _add_rewards(
    operations: np.ndarray,
    states: np.ndarray,
    rewards: np.ndarray,
    discount: float,
    returns: np.ndarray,
    moments: np.ndarray,
) -> float:
    """Add a step's rewards to the returns, and finished episodes to the moments. Returns how many those hold."""
    counts = moments[0]
    for index in range(len(operations)):
        lane = states[index]
        if operations[index] == RESET:
            returns[index] = 0
        elif operations[index] == STEP:
            returns[index] += rewards[index, 0] * discount ** (lane.steps - 1)
            if lane.status != RUNNING:
                counts[lane.start] += 1
                moments[1, lane.start] += returns[index]
                moments[2, lane.start] += returns[index] ** 2
    episodes = 0.0
    for count in counts:
        episodes += count
    return episodes
