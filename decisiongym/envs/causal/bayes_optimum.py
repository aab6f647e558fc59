"""The Bayes-optimal policy of a Bernoulli bandit with uniform means, by dynamic programming over the counts.

A state is the arms' pairs (wins, losses), in any order. Its key is the sum of a random 64-bit number for each pair,
which no order changes, and which one pull changes by one term. An arm that was never pulled adds 0.
"""

import functools
from typing import NamedTuple

import numpy as np

MOST_STATES = 2_000_000
_MOST_ROUNDS = 2000  # With more, a single arm has too many states.


class _Layer(NamedTuple):
    """The states after one number of pulls."""

    keys: np.ndarray
    """In ascending order."""
    wins: np.ndarray
    """As (states, arms), like ``losses``."""
    losses: np.ndarray


def count_states(arms: int, rounds: int) -> float:
    """The number of states with up to ``rounds`` pulls.

    One arm's pairs have the generating function f(x) = Σ (n + 1)xⁿ. By Newton's identity, that of k unordered arms is
    hₖ(x) = Σᵢ f(xⁱ)·hₖ₋ᵢ(x) ÷ k, for i from 1 to k.
    """
    pulls = np.arange(rounds + 1)
    unordered = [np.where(pulls == 0, 1.0, 0.0)]
    for k in range(1, arms + 1):
        total = np.zeros(rounds + 1)
        for i in range(1, k + 1):
            f_of_power = np.where(pulls % i == 0, pulls // i + 1, 0)
            total += np.convolve(f_of_power, unordered[k - i])[: rounds + 1]
        unordered.append(total / k)
    return float(unordered[-1].sum())


def is_solvable(arms: int, rounds: int) -> bool:
    """Whether the states are within the limit."""
    return rounds <= _MOST_ROUNDS and count_states(arms, rounds) <= MOST_STATES


class BayesOptimum:
    """The value of every state: the wins that the best policy still expects."""

    def __init__(self, arms: int, rounds: int) -> None:
        self._terms = np.random.default_rng(0).integers(2**64, size=(rounds + 2, rounds + 2), dtype=np.uint64)
        self._terms[0, 0] = 0
        layers = self._layers(min(arms, rounds), rounds)  # Further arms are alike, and can never all be pulled.
        self._keys = [layer.keys for layer in layers]
        self._values = [np.zeros(0)] * rounds
        for played, layer in reversed(list(enumerate(layers))):
            self._values[played] = self.arm_values(layer.wins, layer.losses, played).max(axis=1)
        expected_best_mean = arms / (arms + 1)
        self.regret = rounds * expected_best_mean - float(self._values[0][0])
        """The least expected regret of an episode."""

    def _layers(self, arms: int, rounds: int) -> list[_Layer]:
        """The states before each round."""
        no_pulls = np.zeros((1, arms), np.int16)
        layers = [_Layer(np.zeros(1, np.uint64), no_pulls, no_pulls)]
        for _ in range(rounds - 1):
            last = layers[-1]
            successors = np.stack(self._successor_keys(last.wins, last.losses))
            keys, first_seen = np.unique(successors, return_index=True)
            has_lost, state, arm = np.unravel_index(first_seen, successors.shape)
            wins = last.wins[state]
            losses = last.losses[state]
            wins[np.arange(len(keys)), arm] += 1 - has_lost
            losses[np.arange(len(keys)), arm] += has_lost
            layers.append(_Layer(keys, wins, losses))
        return layers

    def _successor_keys(self, wins: np.ndarray, losses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The key after each arm wins, and after it loses, as (states, arms)."""
        terms = self._terms[wins, losses]
        other_arms = terms.sum(axis=1, keepdims=True) - terms
        return other_arms + self._terms[wins + 1, losses], other_arms + self._terms[wins, losses + 1]

    def arm_values(self, wins: np.ndarray, losses: np.ndarray, played: int) -> np.ndarray:
        """The wins to come if each arm is pulled next, as (states, arms), in states with ``played`` pulls in all."""
        chance = (wins + 1.0) / (wins + losses + 2.0)
        if played + 1 >= len(self._keys):
            return chance
        after_win, after_loss = (
            self._values[played + 1][np.searchsorted(self._keys[played + 1], keys)]
            for keys in self._successor_keys(wins, losses)
        )
        return chance * (1 + after_win) + (1 - chance) * after_loss


@functools.lru_cache(maxsize=2)
def bayes_optimum(arms: int, rounds: int) -> BayesOptimum:
    """The solution of a bandit that ``is_solvable``."""
    return BayesOptimum(arms, rounds)
