"""The ``adversary`` wrapper."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from decisiongym.core.options import Count, NonNegative, Probability, option
from decisiongym.core.simulator import RESET, STEP, Buffers, Simulator, Wrapper
from decisiongym.core.streams import choose, new_streams, uniforms
from decisiongym.envs.mepomdp.task import require_model_task

_OWN_STREAM = np.uint64(0x5851F42D4C957F2D)  # Sets the adversary's key apart from the first lane's.


@dataclass(frozen=True)
class AdversarySettings:
    rate: NonNegative = option(0.1, "Step size, for returns measured in their standard deviation.")
    optimism: NonNegative = option(30, "How many more times the latest update counts. It damps the cycling.")
    episodes: Count | None = option(None, "Episodes between updates. None: 32 for each start, and 256 or more.")
    exploration: Probability = option(0.1, "Share of starts that stay uniform.")


class Adversary(Wrapper):
    """Shifts the starts toward the learner's worst one by multiplicative weights. For training only.

    After each batch of episodes, start i's weight is multiplied by exp(−rate·(Rᵢ − R)/σ), where Rᵢ is its
    mean discounted return, and R and σ are the mean and standard deviation of the batch. Against a
    learner that alone would circle the equilibrium for ever, so the latest factor counts extra until the next.
    """

    Settings = AdversarySettings
    training_only = True

    def __init__(self, inner: Simulator, settings: AdversarySettings) -> None:
        super().__init__(inner)
        task = require_model_task(self.task, "the adversary wrapper")
        self.settings, self._discount = settings, task.discount
        starts = task.model.starts.shape[0]
        self._batch = settings.episodes or max(32 * starts, 256)
        # The stream; log weights and their latest change; count, sum and sum of squares of returns by start;
        # and each lane's running return.
        self.memory = (
            new_streams(self.states["key"][0] ^ _OWN_STREAM),
            np.zeros((2, starts)),
            np.zeros((3, starts)),
            np.zeros(self.lanes),
        )

    @property
    def weights(self) -> np.ndarray:
        """The distribution that the next start is drawn from."""
        logits = self.memory[1][0] + self.settings.optimism * self.memory[1][1]
        weights, exploration = np.exp(logits - logits.max()), self.settings.exploration
        return (1 - exploration) * weights / weights.sum() + exploration / len(weights)

    def reseed(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self.inner.reseed(keys, chosen)
        if chosen.all():
            for array in self.memory:
                array[...] = 0
            self.memory[0][...] = new_streams(keys[0] ^ _OWN_STREAM)

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        stream, _, tally, returns = self.memory
        stepped, reset = operations == STEP, operations == RESET
        moved = stream.copy()  # Kept only if the step is accepted.
        if reset.any() and (options or {}).get("start") is None:
            starts = np.zeros(self.lanes, np.int64)
            starts[reset] = choose(self.weights, uniforms(moved, int(reset.sum())))
            options = {**(options or {}), "start": starts}
        after = self.inner.advance(operations, options)
        stream[...] = moved
        returns[reset] = 0
        returns[stepped] += after.reward[stepped, 0] * self._discount ** (self.states["steps"][stepped] - 1)
        if (ended := stepped & after.terminated).any():
            for power, row in enumerate(tally):
                np.add.at(row, self.states["start"][ended], returns[ended] ** power)
            if tally[0].sum() >= self._batch:
                self._shift()
        return after

    def _shift(self) -> None:
        _, (log_weights, change), tally, _ = self.memory
        change[...] = 0
        counts, sums, squares = tally
        mean, square = sums.sum() / counts.sum(), squares.sum() / counts.sum()
        if (variance := square - mean**2) > 1e-12 * square:
            seen = counts > 0
            change[seen] = self.settings.rate * (mean - sums[seen] / counts[seen]) / np.sqrt(variance)
            log_weights += change
            # The floor lets a start that turns into the worst one regain its weight soon.
            log_weights[...] = np.maximum(log_weights - log_weights.max(), -5 - np.log(len(log_weights)))
        tally[...] = 0
