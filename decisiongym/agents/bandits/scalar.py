"""Algorithms for one reward. With several, they maximise the task's weighted sum.

In the formulas, t is the round, and an arm has n pulls with the mean μ.
"""

from dataclasses import dataclass

import numpy as np

from decisiongym.agents.bandits.bandit import BanditAgent
from decisiongym.agents.bandits.posterior import mean_draw
from decisiongym.agents.bandits.state import NO_ARM, BanditParams, BanditState, first_unpulled, scalar_sum
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.options import option
from decisiongym.core.spaces import bounds
from decisiongym.core.streams import below

_BISECTIONS = 24


@kernel
def ucb1(params: BanditParams, state: BanditState) -> int:
    """The arm with the highest μ + √(2 ln t ÷ n)."""
    chosen = first_unpulled(state)
    if chosen != NO_ARM:
        return chosen
    return _highest_bound(params, state, 2 * np.log(state.counters.round))


@kernel
def _highest_bound(params: BanditParams, state: BanditState, exploration: float) -> int:
    """The arm with the highest μ + √(exploration ÷ n)."""
    best = -np.inf
    chosen = 0
    for arm in range(len(state.pulls)):
        mean = scalar_sum(params, state, arm) / state.pulls[arm]
        bound = mean + np.sqrt(exploration / state.pulls[arm])
        if bound > best:
            best = bound
            chosen = arm
    return chosen


class ScalarisedUCB(BanditAgent):
    """UCB1 on the weighted sum of the rewards (Auer, Cesa-Bianchi and Fischer, 2002)."""

    choose = ucb1


@kernel
def thompson(params: BanditParams, state: BanditState) -> int:
    """The arm with the highest draw from its posterior."""
    best = -np.inf
    chosen = 0
    for arm in range(len(state.pulls)):
        draw = mean_draw(params, state.stream, scalar_sum(params, state, arm), state.pulls[arm])
        if draw > best:
            best = draw
            chosen = arm
    return chosen


class Thompson(BanditAgent):
    """Thompson sampling on the weighted sum of the rewards, with a flat prior."""

    choose = thompson


@kernel
def kl_ucb(params: BanditParams, state: BanditState) -> int:
    """The arm with the highest q for which KL(μ, q) ≤ ln t ÷ n.

    One divergence tells whether an arm's bound beats the best so far. Only then is the bound searched for.
    """
    chosen = first_unpulled(state)
    if chosen != NO_ARM:
        return chosen

    arms = len(state.pulls)
    log_round = np.log(state.counters.round)
    if not params.bounded:
        return _highest_bound(params, state, log_round / 2)  # Between normals of deviation ½, KL is 2(q − μ)².
    first_arm = max(state.counters.last_arm, 0)  # The last round's arm is the likeliest to win.
    best = -1.0
    for offset in range(arms):
        arm = (first_arm + offset) % arms
        mean = scalar_sum(params, state, arm) / state.pulls[arm]
        budget = log_round / state.pulls[arm]
        if mean > best or (best < 1 and _bernoulli_kl(mean, best) < budget):
            best = _kl_bound(mean, budget, max(mean, best))
            chosen = arm
    return chosen


@kernel
def _kl_bound(mean: float, budget: float, low: float) -> float:
    """The highest q for which KL(mean, q) is within the budget, by bisection. It is known to be at least ``low``."""
    if low >= 1:
        return low
    high = min(mean + np.sqrt(budget / 2), 1.0)  # By Pinsker's inequality.
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if _bernoulli_kl(mean, middle) < budget:
            low = middle
        else:
            high = middle
    return low


@kernel
def _bernoulli_kl(p: float, q: float) -> float:
    """KL(p, q) = p ln(p ÷ q) + (1 − p) ln((1 − p) ÷ (1 − q)), for p ≤ q < 1."""
    success_term = p * np.log(p / q) if p > 0 else 0.0
    return success_term + (1 - p) * np.log((1 - p) / (1 - q))


class KLUCB(BanditAgent):
    """KL-UCB on the weighted sum of the rewards (Garivier and Cappé, 2011)."""

    choose = kl_ucb


@kernel
def ucb_v(params: BanditParams, state: BanditState) -> int:
    """The arm with the highest μ + √(2μ(1 − μ) ln t ÷ n) + 3 ln t ÷ n. The rounds of queries do not count in t."""
    chosen = first_unpulled(state)
    if chosen != NO_ARM:
        return chosen

    log_round = np.log(state.counters.round - params.queries)
    best = -np.inf
    for arm in range(len(state.pulls)):
        mean = scalar_sum(params, state, arm) / state.pulls[arm]
        rate = log_round / state.pulls[arm]
        bound = mean + np.sqrt(2 * mean * (1 - mean) * rate) + 3 * rate
        if bound > best:
            best = bound
            chosen = arm
    return chosen


@dataclass(frozen=True)
class QuerySettings:
    """The settings of ``query-ucb``."""

    spend: bool = option(True, "Whether to use the queries. Without them it is plain UCB-V.")


class QueryUCB(BanditAgent[QuerySettings]):
    """Spends its queries first and drops their biased samples; then UCB-V."""

    choose = ucb_v
    needs_bounded_rewards = True

    def queries_to_spend(self) -> int:
        return self.task.queries if self.settings.spend else 0


@kernel
def uniform_choice(params: BanditParams, state: BanditState) -> int:
    """Any of the agent's arms, with equal chances."""
    return below(state.stream, len(params.actions))


class Uniform(BanditAgent):
    """The shared ``random`` as a kernel, draw for draw, so that it too is scored in the compiled loop."""

    choose = uniform_choice

    def actions_to_play(self) -> np.ndarray:
        """Every action, a query included."""
        _, highest = bounds(self.action_space)
        return np.arange(highest[0] + 1, dtype=np.int64)
