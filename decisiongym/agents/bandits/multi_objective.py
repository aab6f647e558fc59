"""Algorithms that seek the whole frontier."""

import numpy as np

from decisiongym.agents.bandits.bandit import BanditAgent
from decisiongym.agents.bandits.posterior import draw_simplex_weights, mean_draw
from decisiongym.agents.bandits.state import NO_ARM, BanditParams, BanditState, empirical_mean, first_unpulled
from decisiongym.core.agent import Memory
from decisiongym.core.guards import foreign_memory
from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.streams import below
from decisiongym.envs.common.programs import best_margin

# The last column of ``BanditState.notes``. Those before it hold the dual weights of the arm's last program.
_DROPPED = -1

_GROWTH_BETWEEN_CHECKS = 1.1


@kernel
def hull_ucb(params: BanditParams, state: BanditState) -> int:
    """The next active arm in turn. Between two turns, arms may be dropped."""
    counters = state.counters
    while True:
        if counters.next_arm == len(state.pulls):
            counters.next_arm = 0
            _drop_dominated(params, state)
        arm = counters.next_arm
        counters.next_arm += 1
        if not state.notes[arm, _DROPPED]:
            return arm


@kernel
def _drop_dominated(params: BanditParams, state: BanditState) -> None:
    """Whenever the pulls have grown by a tenth, drop the arms whose empirical gap exceeds twice the radius."""
    pulls = _fewest_active_pulls(state)
    if pulls < max(state.counters.next_check, 1):
        return
    state.counters.next_check = np.ceil(_GROWTH_BETWEEN_CHECKS * pulls)
    limit = 2 * np.sqrt(params.confidence / pulls)

    program = params.program
    active = _write_active_means(state, program.points)
    row = 0
    for notes in state.notes:
        if notes[_DROPPED]:
            continue
        means = program.points[row]
        row += 1
        if _gap_may_exceed(program.points[:active], means, notes, limit):
            notes[_DROPPED] = best_margin(program, active, means) > limit
            for reward in range(len(program.weights)):
                notes[reward] = program.weights[reward]


@kernel
def _fewest_active_pulls(state: BanditState) -> float:
    fewest = np.inf
    for arm in range(len(state.pulls)):
        if not state.notes[arm, _DROPPED]:
            fewest = min(fewest, state.pulls[arm])
    return fewest


@kernel
def _write_active_means(state: BanditState, points: np.ndarray) -> int:
    """Fill the first rows of ``points`` with the active arms' empirical means, and return their number."""
    active = int64(0)
    for arm in range(len(state.pulls)):
        if not state.notes[arm, _DROPPED]:
            for reward in range(points.shape[1]):
                points[active, reward] = empirical_mean(state, arm, reward)
            active += 1
    return active


@kernel
def _gap_may_exceed(points: np.ndarray, means: np.ndarray, weights: np.ndarray, limit: float) -> bool:
    """Any weights w bound the gap of an arm's means μ by the greatest w·(point − μ), which spares most programs."""
    total_weight = 0.0
    for reward in range(len(means)):
        total_weight += weights[reward]
    if total_weight == 0:  # No program has been solved for this arm yet.
        return True
    for point in points:
        lead = 0.0
        for reward in range(len(means)):
            lead += weights[reward] * (point[reward] - means[reward])
        if lead > limit:
            return True
    return False


class HullUCB(BanditAgent):
    """Pulls the arms in turn, and drops those that a mixture of the others clearly dominates."""

    choose = hull_ucb

    def guard_memory(self, memory: Memory) -> None:
        super().guard_memory(memory)
        is_dropped = self.kernel_memory(memory).notes[..., _DROPPED]
        if is_dropped.all(axis=1).any():
            raise foreign_memory("it has dropped every arm")


@kernel
def pareto_ucb(params: BanditParams, state: BanditState) -> int:
    """An arm on the Pareto front of the upper bounds, whose bonus is √(2 ln(t·(mK)^¼) ÷ n) after n pulls."""
    unpulled = first_unpulled(state)
    if unpulled != NO_ARM:
        return unpulled

    # No program is solved, so its arrays serve as scratch space.
    bounds = params.program.points
    front = params.program.mixture
    front_size = int64(0)
    twice_log = 2 * np.log(state.counters.round * bounds.size**0.25)
    for arm in range(len(bounds)):
        bonus = np.sqrt(twice_log / state.pulls[arm])
        for reward in range(bounds.shape[1]):
            bounds[arm, reward] = empirical_mean(state, arm, reward) + bonus
        front_size = _add_to_front(bounds, front, front_size, arm)
    return int(front[below(state.stream, front_size)])


@kernel
def _add_to_front(bounds: np.ndarray, front: np.ndarray, front_size: int, arm: int) -> int:
    """Remove the arms that ``arm`` dominates, and add it unless it is dominated. Returns the front's new size."""
    dominated = False
    kept = 0
    for place in range(front_size):
        other = int(front[place])
        dominated |= _dominates(bounds[other], bounds[arm])
        if not _dominates(bounds[arm], bounds[other]):
            front[kept] = other
            kept += 1
    front[kept] = arm
    return kept if dominated else kept + 1


@kernel
def _dominates(first: np.ndarray, second: np.ndarray) -> bool:
    never_less = True
    somewhere_more = False
    for reward in range(len(first)):
        never_less = never_less and first[reward] >= second[reward]
        somewhere_more = somewhere_more or first[reward] > second[reward]
    return never_less and somewhere_more


class ParetoUCB(BanditAgent):
    """Picks evenly among the arms whose upper bounds no single arm's dominate (Drugan and Nowé, 2013)."""

    choose = pareto_ucb


@kernel
def hull_thompson(params: BanditParams, state: BanditState) -> int:
    """The arm whose posterior draws have the highest sum under random weights."""
    weights = params.program.weights  # Scratch space.
    draw_simplex_weights(state.stream, weights)

    best = -np.inf
    chosen = 0
    for arm in range(len(state.pulls)):
        draw = 0.0
        for reward in range(len(weights)):
            draw += weights[reward] * mean_draw(params, state.stream, state.sums[arm, reward], state.pulls[arm])
        if draw > best:
            best = draw
            chosen = arm
    return chosen


class HullThompson(BanditAgent):
    """Thompson sampling under weights drawn anew each round, so that each vertex of the hull has its turn."""

    choose = hull_thompson
