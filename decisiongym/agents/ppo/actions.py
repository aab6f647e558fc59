"""The policy's distribution over actions: sampling from it, and the gradient of PPO's objective in its parameters.

Inside the PPO an action is a row of float32: each discrete component's index from 0, or a continuous one's value
scaled to ±1. ``outputs`` are a network's, whose first ``width`` columns are logits or means.
"""

import math
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym.agents.ppo.compiled.layers import Scratch
from decisiongym.agents.ppo.minibatches import Sample
from decisiongym.core.errors import InputError
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.jit.numerics import clip, exp
from decisiongym.core.spaces import bounds, middle_and_half_range, shape_of

MASKED_LOGIT = -1e9
FIRST_LOG_DEVIATION = -0.5
_IMPOSSIBLE = np.float32(-30)  # An action whose logit is this far below the largest is never taken.
_HALF_LOG_TWO_PI = np.float32(math.log(2 * math.pi) / 2)


class Objective(NamedTuple):
    """What the gradient of the policy's loss is taken with."""

    clip_range: float
    entropy_weight: float
    share: float
    """Of one row in the minibatch's mean."""


class DiscreteActions:
    """Independent categorical distributions, for ``Discrete``, ``MultiDiscrete`` and ``MultiBinary`` spaces."""

    def __init__(self, space: spaces.Space) -> None:
        self._first, last = bounds(space)
        self._shape = shape_of(space)
        self.sizes = (last - self._first + 1).tolist()
        self.components = len(self.sizes)
        self.width = sum(self.sizes)
        self._edges = np.cumsum([0, *self.sizes])
        self._logit_room = Scratch(self.width)
        self._odds_room = Scratch(self.width)

    def noise(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        """What ``sample`` takes, for this many rows."""
        return rng.random((*shape, self.components), np.float32)

    def noise_from(self, uniforms: np.ndarray) -> np.ndarray:
        """The same from uniform draws."""
        return uniforms.astype(np.float32)

    def sample(
        self, outputs: np.ndarray, log_deviations: np.ndarray, noise: np.ndarray, out: np.ndarray, log_probs: np.ndarray
    ) -> None:
        """Write an action for each row, and its log-probability."""
        logits, odds = self._softmax(outputs)
        _sample_discrete(logits, odds, self._edges, noise, out, log_probs)

    def mode(self, outputs: np.ndarray) -> np.ndarray:
        """The likeliest actions."""
        parts = np.split(outputs[:, : self.width], self._edges[1:-1], axis=1)
        return np.stack([part.argmax(axis=1) for part in parts], axis=1).astype(np.float32)

    def expected_features(self, outputs: np.ndarray) -> np.ndarray:
        """The mean of ``features`` under the distribution."""
        _, odds = self._softmax(outputs)
        _normalise(odds, self._edges)
        return odds

    def features(self, actions: np.ndarray) -> np.ndarray:
        """One-hot."""
        features = np.zeros((len(actions), self.width), np.float32)
        _one_hot(actions, self._edges, features)
        return features

    def to_task(self, actions: np.ndarray) -> np.ndarray:
        """As the task takes them."""
        return (actions.astype(np.int64) + self._first).reshape(-1, *self._shape)

    def from_task(self, actions: np.ndarray) -> np.ndarray:
        """The reverse."""
        return actions.reshape(-1, self.components) - self._first

    def add_gradient(
        self,
        outputs: np.ndarray,
        log_deviations: np.ndarray,
        actions: np.ndarray,
        samples: np.ndarray,
        objective: Objective,
        slopes: np.ndarray,
        deviation_slopes: np.ndarray,
    ) -> tuple[float, float]:
        """Write the gradient in the outputs to ``slopes``. Returns the rows' shares of the loss and of the entropy."""
        logits, odds = self._softmax(outputs)
        log_probs = np.empty(len(outputs), np.float32)
        return _discrete_gradient(logits, odds, self._edges, actions, samples, *objective, log_probs, slopes)

    def _softmax(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits = self._logit_room(len(outputs))
        odds = self._odds_room(len(outputs))
        _shift_and_exponentiate(outputs, self._edges, logits, odds)
        return logits, odds


class BoxActions:
    """Independent Gaussians, whose deviations are learned and the same in every state. Its methods are as above."""

    def __init__(self, space: spaces.Box) -> None:
        self._space = space
        self._middle, self._half_range = middle_and_half_range(space)
        self.components = self.width = len(self._middle)

    def noise(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        return rng.standard_normal((*shape, self.components), np.float32)

    def noise_from(self, uniforms: np.ndarray) -> np.ndarray:
        from scipy.special import ndtri

        return ndtri(uniforms.astype(np.float32).clip(1e-6, 1 - 1e-6))

    def sample(
        self, outputs: np.ndarray, log_deviations: np.ndarray, noise: np.ndarray, out: np.ndarray, log_probs: np.ndarray
    ) -> None:
        _sample_gaussian(outputs, log_deviations, noise, out, log_probs)

    def mode(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, : self.width].copy()

    def features(self, actions: np.ndarray) -> np.ndarray:
        return actions.clip(-1, 1)

    def to_task(self, actions: np.ndarray) -> np.ndarray:
        scaled = (self._middle + self._half_range * actions).reshape(-1, *self._space.shape)
        return np.minimum(np.maximum(scaled.astype(self._space.dtype), self._space.low), self._space.high)

    def from_task(self, actions: np.ndarray) -> np.ndarray:
        return (actions.reshape(-1, self.components) - self._middle) / self._half_range

    def add_gradient(
        self,
        outputs: np.ndarray,
        log_deviations: np.ndarray,
        actions: np.ndarray,
        samples: np.ndarray,
        objective: Objective,
        slopes: np.ndarray,
        deviation_slopes: np.ndarray,
    ) -> tuple[float, float]:
        return _gaussian_gradient(outputs, log_deviations, actions, samples, *objective, slopes, deviation_slopes)


class BinnedActions(DiscreteActions):
    """A ``Box`` whose every component takes one of some evenly spaced values (Tang and Agrawal 2020).

    Unlike a Gaussian, it can favour two distant values at once, and be sure in one state while it explores in another.
    """

    def __init__(self, space: spaces.Box, bins: int) -> None:
        if not space.is_bounded():
            raise InputError(f"action_bins needs actions with finite bounds, not {space}")
        low, high = bounds(space)
        super().__init__(spaces.MultiDiscrete([bins] * len(low)))
        self._values = np.linspace(low, high, bins, axis=1).astype(space.dtype)
        self._shape = space.shape

    def to_task(self, actions: np.ndarray) -> np.ndarray:
        return self._values.take(actions.astype(np.int64) + self._edges[:-1]).reshape(-1, *self._shape)

    def from_task(self, actions: np.ndarray) -> np.ndarray:
        return np.abs(actions.reshape(-1, self.components, 1) - self._values).argmin(axis=2)


Actions = DiscreteActions | BoxActions


def actions_for(space: spaces.Space, bins: int | None) -> Actions:
    """The distribution that suits an action space."""
    if isinstance(space, spaces.Box):
        return BoxActions(space) if bins is None else BinnedActions(space, bins)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        return DiscreteActions(space)
    raise InputError(f"the PPO needs Discrete, MultiDiscrete, MultiBinary or Box actions, not {space}")


def apply_masks(outputs: np.ndarray, masks: np.ndarray) -> None:
    """Make the actions that the masks forbid impossible, in place."""
    if masks.size:
        np.copyto(outputs[:, : masks.shape[1]], MASKED_LOGIT, where=~masks)


@compiled
def _shift_and_exponentiate(outputs: np.ndarray, edges: np.ndarray, logits: np.ndarray, odds: np.ndarray) -> None:
    """Write the logits less each component's largest, and their exponentials."""
    for component in range(len(edges) - 1):
        first = np.uint64(edges[component])
        last = np.uint64(edges[component + 1])
        for row in range(len(logits)):
            largest = outputs[row, first]
            for column in range(first, last):
                largest = max(largest, outputs[row, column])
            for column in range(first, last):
                logits[row, column] = outputs[row, column] - largest
    # One long loop is vectorised, and a short one in each row would not be.
    flat_logits = logits.flat
    flat_odds = odds.flat
    for index in range(logits.size):
        flat_odds[index] = exp(flat_logits[index]) * np.float32(flat_logits[index] > _IMPOSSIBLE)


@kernel
def _row_total(odds: np.ndarray, row: int, first: np.uint64, last: np.uint64) -> np.float32:
    total = np.float32(0)
    for column in range(first, last):
        total += odds[row, column]
    return total


@compiled
def _normalise(odds: np.ndarray, edges: np.ndarray) -> None:
    for component in range(len(edges) - 1):
        first = np.uint64(edges[component])
        last = np.uint64(edges[component + 1])
        for row in range(len(odds)):
            scale = np.float32(1) / _row_total(odds, row, first, last)
            for column in range(first, last):
                odds[row, column] *= scale


@compiled
def _one_hot(actions: np.ndarray, edges: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(actions)):
        for component in range(len(edges) - 1):
            out[row, edges[component] + int(actions[row, component])] = 1


@compiled
def _sample_discrete(
    logits: np.ndarray, odds: np.ndarray, edges: np.ndarray, noise: np.ndarray, out: np.ndarray, log_probs: np.ndarray
) -> None:
    for row in range(len(odds)):
        log_prob = np.float32(0)
        for component in range(len(edges) - 1):
            first = np.uint64(edges[component])
            last = np.uint64(edges[component + 1])
            total = _row_total(odds, row, first, last)
            threshold = noise[row, component] * total
            below = np.float32(0)
            choice = 0
            for column in range(first, last):
                below += odds[row, column]
                # The second test keeps a draw that is rounded up to 1 off the impossible actions at the end.
                choice += (below <= threshold) & (below < total)
            out[row, component] = choice
            log_prob += logits[row, edges[component] + choice] - np.log(total)
        log_probs[row] = log_prob


@compiled
def _sample_gaussian(
    outputs: np.ndarray, log_deviations: np.ndarray, noise: np.ndarray, out: np.ndarray, log_probs: np.ndarray
) -> None:
    for row in range(len(out)):
        log_prob = np.float32(0)
        for component in range(out.shape[1]):
            draw = noise[row, component]
            out[row, component] = outputs[row, component] + exp(log_deviations[component]) * draw
            log_prob -= np.float32(0.5) * draw * draw + log_deviations[component] + _HALF_LOG_TWO_PI
        log_probs[row] = log_prob


@kernel
def _clipped_loss(sample: Sample, log_prob: np.float32, clip_range: float) -> tuple[np.float32, np.float32]:
    """−min(ρA, clip(ρ)A) for the ratio ρ of the new probability to the old, and its slope in the log-probability."""
    ratio = exp(log_prob - sample.log_prob)
    limit = np.float32(clip_range)
    plain = ratio * sample.advantage
    clipped = clip(ratio, np.float32(1) - limit, np.float32(1) + limit) * sample.advantage
    if clipped < plain:
        return -clipped, np.float32(0)
    return -plain, -plain


@compiled
def _discrete_gradient(
    logits: np.ndarray,
    odds: np.ndarray,
    edges: np.ndarray,
    actions: np.ndarray,
    samples: np.ndarray,
    clip_range: float,
    entropy_weight: float,
    share: float,
    log_probs: np.ndarray,
    slopes: np.ndarray,
) -> tuple[float, float]:
    """In logit j, log p(a) has the slope [j = a] − pⱼ, and the entropy H has −pⱼ(log pⱼ + H)."""
    # Each pass over the rows is short, so that the processor can work on several rows' logarithms at once.
    rows, width = odds.shape
    total_entropy = 0.0
    for row in range(rows):
        log_probs[row] = 0
    for component in range(len(edges) - 1):
        first = np.uint64(edges[component])
        last = np.uint64(edges[component + 1])
        for row in range(rows):
            total = _row_total(odds, row, first, last)
            scale = np.float32(1) / total
            mean_logit = np.float32(0)
            for column in range(first, last):
                odds[row, column] *= scale
                mean_logit += odds[row, column] * logits[row, column]
            log_total = np.log(total)
            log_probs[row] += logits[row, first + np.uint64(actions[row, component])] - log_total
            total_entropy += (log_total - mean_logit) * samples[row].trains_actor
            for column in range(first, last):
                logits[row, column] -= mean_logit  # Which is log pⱼ + H.

    total_loss = 0.0
    log_prob_slopes = log_probs
    for row in range(rows):
        loss, slope = _clipped_loss(samples[row], log_probs[row], clip_range)
        total_loss += float(loss) * samples[row].trains_actor
        log_prob_slopes[row] = slope * np.float32(share) if samples[row].trains_actor else np.float32(0)

    for row in range(rows):
        slope = log_prob_slopes[row]
        bonus = np.float32(share * entropy_weight) if samples[row].trains_actor else np.float32(0)
        for column in range(width):
            slopes[row, column] = odds[row, column] * (bonus * logits[row, column] - slope)
        for component in range(len(edges) - 1):
            slopes[row, edges[component] + int(actions[row, component])] += slope
    return share * total_loss, share * total_entropy


@compiled
def _gaussian_gradient(
    outputs: np.ndarray,
    log_deviations: np.ndarray,
    actions: np.ndarray,
    samples: np.ndarray,
    clip_range: float,
    entropy_weight: float,
    share: float,
    slopes: np.ndarray,
    deviation_slopes: np.ndarray,
) -> tuple[float, float]:
    """With z = (a − μ)/σ, log p(a) has the slope z/σ in μ and z² − 1 in log σ, where the entropy has 1."""
    total_loss = 0.0
    total_entropy = 0.0
    components = actions.shape[1]
    for row in range(len(samples)):
        if not samples[row].trains_actor:
            for component in range(components):
                slopes[row, component] = 0
            continue
        log_prob = np.float32(0)
        for component in range(components):
            z = (actions[row, component] - outputs[row, component]) * exp(-log_deviations[component])
            slopes[row, component] = z
            log_prob -= np.float32(0.5) * z * z + log_deviations[component] + _HALF_LOG_TWO_PI
            total_entropy += 0.5 + log_deviations[component] + _HALF_LOG_TWO_PI
        loss, slope = _clipped_loss(samples[row], log_prob, clip_range)
        total_loss += float(loss)
        for component in range(components):
            z = slopes[row, component]
            slopes[row, component] = share * slope * z * exp(-log_deviations[component])
            deviation_slopes[component] += share * (slope * (z * z - 1) - entropy_weight)
    return share * total_loss, share * total_entropy
