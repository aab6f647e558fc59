"""Algorithms that maximise the first reward above floors on the others."""

import numpy as np

from decisiongym.agents.bandits.bandit import BanditAgent
from decisiongym.agents.bandits.state import LAST_ARM, LATEST, NO_ARM, QUEUE, ROUND, Known, Mind, unpulled
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.streams import uniform
from decisiongym.envs.common.programs import best_above_floors, best_margin

_SHARE, _PULLS_THEN = 0, 1  # An arm's notes, as of the last program.


@kernel
def draw_from_optimistic_mixture(known: Known, mind: Mind) -> int:
    chosen = unpulled(mind)
    if chosen != NO_ARM:
        return chosen
    program, arms, stale = known.program, len(mind.pulls), False
    for arm in range(arms):
        stale |= mind.pulls[arm] >= 1.1 * mind.notes[arm, _PULLS_THEN]
    if stale:
        for arm in range(arms):
            radius = np.sqrt(known.confidence / mind.pulls[arm])
            for reward in range(len(known.floors)):
                program.points[arm, reward] = mind.sums[arm, reward] / mind.pulls[arm] + radius
        if not best_above_floors(program, arms, known.floors):
            best_margin(program, arms, known.floors)  # The greatest slack.
        for arm in range(arms):
            mind.notes[arm, _SHARE], mind.notes[arm, _PULLS_THEN] = program.mixture[arm], mind.pulls[arm]
    draw = uniform(mind.stream[0])
    for arm in range(arms):
        if mind.notes[arm, _SHARE] > 0 and draw >= 0:
            chosen, draw = arm, draw - mind.notes[arm, _SHARE]
    return chosen


class ConstrainedUCB(BanditAgent):
    """Plays the mixture that is best under optimistic means."""

    choose = draw_from_optimistic_mixture


@kernel
def highest_priced_bound(known: Known, mind: Mind) -> int:
    queues, root = mind.by_reward[QUEUE], np.sqrt(mind.counters[ROUND])
    for reward in range(len(queues) if mind.counters[LAST_ARM] != NO_ARM else 0):
        arrival = known.floors[reward] + 1 / np.sqrt(mind.counters[ROUND] - 1)
        queues[reward] = max(queues[reward] + arrival - mind.by_reward[LATEST, reward], 0.0)
    chosen = unpulled(mind)
    if chosen != NO_ARM:
        return chosen
    best, half_log = -np.inf, np.log(mind.counters[ROUND]) / 2
    for arm in range(len(mind.pulls)):
        radius, worth = np.sqrt(half_log / mind.pulls[arm]), 0.0
        for reward in range(len(queues)):
            worth += (queues[reward] / root if reward else 1.0) * (mind.sums[arm, reward] / mind.pulls[arm] + radius)
        if worth > best:
            best, chosen = worth, arm
    return chosen


class ConstrainedQueue(BanditAgent):
    """Prices each floor by a queue of its shortfall, and solves no program."""

    choose = highest_priced_bound
