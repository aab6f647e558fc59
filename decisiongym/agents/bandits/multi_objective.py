"""Algorithms that seek the whole frontier."""

import numpy as np

from decisiongym.agents.bandits.bandit import BanditAgent
from decisiongym.agents.bandits.state import CURSOR, NEXT_CHECK, NO_ARM, ROUND, Known, Mind, posterior_draw, unpulled
from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.streams import below, uniform
from decisiongym.envs.common.programs import best_margin

_DROPPED = -1  # The last of an arm's notes. Those before it are the dual weights of its last program.


@kernel
def next_active_arm(known: Known, mind: Mind) -> int:
    while True:
        if mind.counters[CURSOR] == len(mind.pulls):
            mind.counters[CURSOR] = 0
            _drop_dominated(known, mind)
        arm = mind.counters[CURSOR]
        mind.counters[CURSOR] += 1
        if not mind.notes[arm, _DROPPED]:
            return arm


@kernel
def _drop_dominated(known: Known, mind: Mind) -> None:
    """Whenever n has grown by a tenth, drop the arms whose empirical gap exceeds 2r."""
    program, rewards, pulls = known.program, len(known.low), np.inf
    for arm in range(len(mind.pulls)):
        pulls = pulls if mind.notes[arm, _DROPPED] else min(pulls, mind.pulls[arm])
    if pulls < max(mind.counters[NEXT_CHECK], 1):
        return
    mind.counters[NEXT_CHECK], limit, active = np.ceil(1.1 * pulls), 2 * np.sqrt(known.confidence / pulls), int64(0)
    for arm in range(len(mind.pulls)):
        if not mind.notes[arm, _DROPPED]:
            for reward in range(rewards):
                program.points[active, reward] = mind.sums[arm, reward] / mind.pulls[arm]
            active += 1
    place = 0
    for notes in mind.notes:
        if not notes[_DROPPED]:
            own, place = program.points[place], place + 1
            if _may_exceed(program.points[:active], own, notes, limit):
                notes[_DROPPED] = best_margin(program, active, own) > limit
                for reward in range(rewards):
                    notes[reward] = program.weights[reward]


@kernel
def _may_exceed(points: np.ndarray, own: np.ndarray, weights: np.ndarray, limit: float) -> bool:
    """Any weights w bound the gap by max_b w·(μ_b − μₐ), which spares most programs."""
    total = 0.0
    for reward in range(len(own)):
        total += weights[reward]
    for point in points:
        lead = 0.0
        for reward in range(len(own)):
            lead += weights[reward] * (point[reward] - own[reward])
        if lead > limit or total == 0:
            return True
    return False


class HullUCB(BanditAgent):
    """Pulls the arms in turn, and drops those that a mixture of the others clearly dominates."""

    choose = next_active_arm


@kernel
def undominated_bound(known: Known, mind: Mind) -> int:
    chosen = unpulled(mind)
    if chosen != NO_ARM:
        return chosen
    bounds, front, count = known.program.points, known.program.mixture, 0
    twice_log = 2 * np.log(mind.counters[ROUND] * bounds.size**0.25)
    for arm in range(len(bounds)):
        for reward in range(bounds.shape[1]):
            bounds[arm, reward] = mind.sums[arm, reward] / mind.pulls[arm] + np.sqrt(twice_log / mind.pulls[arm])
        beaten, kept = False, 0
        for other in front[:count]:
            beaten |= _dominates(bounds[int(other)], bounds[arm])
            if not _dominates(bounds[arm], bounds[int(other)]):
                front[kept], kept = other, kept + 1
        front[kept], count = arm, kept + (not beaten)
    return int(front[below(mind.stream[0], count)])


@kernel
def _dominates(one: np.ndarray, other: np.ndarray) -> bool:
    never_less, once_more = True, False
    for reward in range(len(one)):
        never_less, once_more = never_less and one[reward] >= other[reward], once_more or one[reward] > other[reward]
    return never_less and once_more


class ParetoUCB(BanditAgent):
    """Picks evenly among the arms whose upper bounds no single arm's dominate (Drugan and Nowé, 2013)."""

    choose = undominated_bound


@kernel
def highest_draw_under_random_weights(known: Known, mind: Mind) -> int:
    weights, best, chosen = known.program.weights, -np.inf, 0
    for reward in range(len(weights)):
        weights[reward] = -np.log(1 - uniform(mind.stream[0]))  # In proportion, uniform on the simplex.
    for arm in range(len(mind.pulls)):
        draw = 0.0
        for reward in range(len(weights)):
            draw += weights[reward] * posterior_draw(mind, mind.sums[arm, reward], mind.pulls[arm])
        if draw > best:
            best, chosen = draw, arm
    return chosen


class HullThompson(BanditAgent):
    """Thompson sampling under weights drawn anew each round, so that each vertex of the hull has its turn."""

    choose = highest_draw_under_random_weights
