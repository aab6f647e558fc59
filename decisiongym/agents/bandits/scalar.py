"""Algorithms for one reward. With several, they maximise the task's weighted sum."""

from dataclasses import dataclass

import numpy as np

from decisiongym.agents.bandits.bandit import BanditAgent
from decisiongym.agents.bandits.state import (
    LAST_ARM,
    NO_ARM,
    ROUND,
    Known,
    Mind,
    posterior_draw,
    unpulled,
    weighted_sum,
)
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.options import option
from decisiongym.core.spaces import bounds
from decisiongym.core.streams import below

_BISECTIONS = 24


@kernel
def highest_bound(known: Known, mind: Mind) -> int:
    chosen = unpulled(mind)
    if chosen != NO_ARM:
        return chosen
    best, twice_log = -np.inf, 2 * np.log(mind.counters[ROUND])
    for arm in range(len(mind.pulls)):
        bound = weighted_sum(known, mind, arm) / mind.pulls[arm] + np.sqrt(twice_log / mind.pulls[arm])
        if bound > best:
            best, chosen = bound, arm
    return chosen


class ScalarisedUCB(BanditAgent):
    """UCB1 on the weighted sum of the rewards (Auer, Cesa-Bianchi and Fischer, 2002)."""

    choose = highest_bound


@kernel
def highest_draw(known: Known, mind: Mind) -> int:
    best, chosen = -np.inf, 0
    for arm in range(len(mind.pulls)):
        draw = posterior_draw(mind, weighted_sum(known, mind, arm), mind.pulls[arm])
        if draw > best:
            best, chosen = draw, arm
    return chosen


class Thompson(BanditAgent):
    """Thompson sampling on the weighted sum of the rewards, with a uniform Beta prior."""

    choose = highest_draw


@kernel
def _divergence(mean: float, other: float) -> float:
    """KL between two Bernoulli distributions, for mean ≤ other < 1."""
    return (mean * np.log(mean / other) if mean > 0 else 0.0) + (1 - mean) * np.log((1 - mean) / (1 - other))


@kernel
def highest_kl_bound(known: Known, mind: Mind) -> int:
    """One divergence tells whether an arm's bound beats the best so far. Only then is the bound found."""
    chosen = unpulled(mind)
    if chosen != NO_ARM:
        return chosen
    best, log_round, arms = -1.0, np.log(mind.counters[ROUND]), len(mind.pulls)
    for offset in range(arms):
        arm = (max(mind.counters[LAST_ARM], 0) + offset) % arms  # The last arm is the likeliest to win.
        mean, budget = weighted_sum(known, mind, arm) / mind.pulls[arm], log_round / mind.pulls[arm]
        if mean > best or (best < 1 and _divergence(mean, best) < budget):
            low, high = max(mean, best), min(mean + np.sqrt(budget / 2), 1.0)
            for _ in range(_BISECTIONS if low < 1 else 0):
                middle = (low + high) / 2
                low, high = (middle, high) if _divergence(mean, middle) < budget else (low, middle)
            best, chosen = low, arm
    return chosen


class KLUCB(BanditAgent):
    """KL-UCB on the weighted sum of the rewards (Garivier and Cappé, 2011)."""

    choose = highest_kl_bound


@kernel
def highest_variance_bound(known: Known, mind: Mind) -> int:
    chosen = unpulled(mind)
    if chosen != NO_ARM:
        return chosen
    best, log_round = -np.inf, np.log(mind.counters[ROUND] - known.queries)
    for arm in range(len(mind.pulls)):
        mean, rate = weighted_sum(known, mind, arm) / mind.pulls[arm], log_round / mind.pulls[arm]
        bound = mean + np.sqrt(2 * mean * (1 - mean) * rate) + 3 * rate
        if bound > best:
            best, chosen = bound, arm
    return chosen


@dataclass(frozen=True)
class QuerySettings:
    spend: bool = option(True, "Use the queries. Without them it is plain UCB-V.")


class QueryUCB(BanditAgent):
    """Spends its queries first and drops their biased samples; then UCB-V."""

    Settings = QuerySettings
    choose = highest_variance_bound

    def queries_to_spend(self) -> int:
        return self.task.queries if self.settings.spend else 0


@kernel
def any_action(known: Known, mind: Mind) -> int:
    return below(mind.stream[0], len(known.actions))


class Uniform(BanditAgent):
    """The shared ``random`` as a kernel, draw for draw, so that it too is scored in the compiled loop."""

    choose = any_action

    def actions_to_play(self) -> np.ndarray:
        return np.arange(bounds(self.action_space)[1][0] + 1, dtype=np.int64)  # A query is an action too.
