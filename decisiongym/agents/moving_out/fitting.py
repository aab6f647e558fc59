"""The updates of one of a learner's networks. The learner has one optimiser, which skips what a loss does not reach."""

from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from decisiongym.agents.common.schedules import cosine, ramp_up
from decisiongym.agents.common.torch_learner import TorchLearner
from decisiongym.core.streams import derive_seed

if TYPE_CHECKING:
    import torch

_ROUND = 400_000  # The generators are seeded anew after this many examples.
_WARM_UP = 0.02  # The share of the budget over which the step size rises.
_WEIGHT_DECAY = 0.01


class Generators(NamedTuple):
    """Where a loss draws its random numbers. Each network has its own, so that training one leaves another alone."""

    numpy: np.random.RandomState
    torch: "torch.Generator"


class Objective(NamedTuple):
    """What one network is trained on."""

    name: str
    """A part of its seed."""
    loss: Callable[[Generators], "torch.Tensor"]
    """Draws a batch, and gives its loss."""
    learning_rate: float
    budget: int
    """The number of examples to train on."""


def batch_end(start: int, batch_size: int, budget: int) -> int:
    """The examples that count as done after the batch that begins at ``start``. None reaches into the next round."""
    round_end = (start // _ROUND + 1) * _ROUND
    return min(start + batch_size, round_end, budget)


class Fit:
    """Trains one network, as far through its objective's budget as the learner is through its own.

    Its place follows from that share alone, so a checkpoint needs to hold nothing of it.

    Args:
        learner: The owner of the network and of the optimiser.
        objective: What to train on.
        batch_size: The number of examples in an update.
        seed: The seed of its draws.
        share_done: The share of the budget that was used before the checkpoint that the learner goes on from.
    """

    def __init__(
        self, learner: TorchLearner, objective: Objective, batch_size: int, seed: int, share_done: Fraction
    ) -> None:
        self._learner = learner
        self._objective = objective
        self._batch_size = batch_size
        self._seed = seed
        self._done = 0
        while self._done < share_done * objective.budget:
            self._done = batch_end(self._done, batch_size, objective.budget)
        self._generators = self._new_generators()

    def advance_to(self, share: Fraction) -> None:
        """Take gradient steps until this share of the objective's budget is used."""
        objective = self._objective
        while self._done < share * objective.budget:
            warm_up = ramp_up(self._done + self._batch_size, _WARM_UP * objective.budget)
            rate = objective.learning_rate * warm_up * cosine(self._done, objective.budget)
            self._learner.set_rate(rate, _WEIGHT_DECAY)
            self._learner.gradient_step(objective.loss(self._generators), clip=None)
            self._done = batch_end(self._done, self._batch_size, objective.budget)
            if self._done % _ROUND == 0:
                self._generators = self._new_generators()

    def _new_generators(self) -> Generators:
        import torch

        seed = derive_seed(self._seed, f"from {self._done}")
        return Generators(np.random.RandomState(seed), torch.Generator(self._learner.settings.device).manual_seed(seed))
