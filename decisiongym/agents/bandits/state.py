"""What a bandit algorithm knows, as its kernels see it. Rewards are scaled to [0, 1] here."""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.streams import uniform
from decisiongym.envs.common.programs import Program

# The columns of ``Mind.counters``, and the rows of ``Mind.by_reward``.
ROUND, CURSOR, NEXT_CHECK, LAST_ARM = range(4)
LATEST, QUEUE = range(2)
NO_ARM = -1


class Known(NamedTuple):
    """What is the same in every lane."""

    actions: np.ndarray
    """The action of each of its arms."""
    arm_of: np.ndarray
    """Its arm for each observed one, or NO_ARM."""
    low: np.ndarray
    span: np.ndarray
    weights: np.ndarray
    floors: np.ndarray
    confidence: float
    """ln(2KmT) ÷ 2, so that a mean of n pulls has the radius √(confidence ÷ n)."""
    queries: int
    program: Program


class Mind(NamedTuple):
    """One lane's memory. As the agent's memory, each array has the lanes first."""

    stream: np.ndarray
    counters: np.ndarray
    pulls: np.ndarray
    sums: np.ndarray
    """By arm and reward."""
    notes: np.ndarray
    """The algorithm's own, m + 1 for each arm."""
    by_reward: np.ndarray


@kernel
def mind_of(minds: Mind, lane: int) -> Mind:
    """One lane of the agent's memory."""
    return Mind(
        minds.stream[lane],
        minds.counters[lane],
        minds.pulls[lane],
        minds.sums[lane],
        minds.notes[lane],
        minds.by_reward[lane],
    )


@kernel
def absorb(known: Known, mind: Mind, observed_arm: int, rewards: np.ndarray) -> None:
    """Count the last round and begin the next. A query's sample is biased upward, so it is dropped."""
    arm = known.arm_of[observed_arm] if mind.counters[ROUND] > known.queries else NO_ARM
    mind.counters[ROUND], mind.counters[LAST_ARM] = mind.counters[ROUND] + 1, arm
    if arm != NO_ARM:
        mind.pulls[arm] += 1
        for reward in range(len(known.low)):
            mind.by_reward[LATEST, reward] = (rewards[reward] - known.low[reward]) / known.span[reward]
            mind.sums[arm, reward] += mind.by_reward[LATEST, reward]


@kernel
def unpulled(mind: Mind) -> int:
    """The first arm with no sample yet, or NO_ARM."""
    for arm in range(len(mind.pulls)):
        if mind.pulls[arm] == 0:
            return arm
    return NO_ARM


@kernel
def weighted_sum(known: Known, mind: Mind, arm: int) -> float:
    """Of the arm's scalar rewards."""
    total = 0.0
    for reward in range(len(known.weights)):
        total += known.weights[reward] * mind.sums[arm, reward]
    return min(total, mind.pulls[arm])


@kernel
def posterior_draw(mind: Mind, successes: float, pulls: float) -> float:
    """From Beta(1 + successes, 1 + failures), as a ratio of two gamma draws by Marsaglia and Tsang's method.

    One polar step gives both of their normal draws, so if either is rejected both are drawn again.
    """
    first, second = successes + 2 / 3, pulls - successes + 2 / 3
    while True:
        x, y = 2 * uniform(mind.stream[0]) - 1, 2 * uniform(mind.stream[0]) - 1
        square = x * x + y * y
        if 0 < square < 1:
            stretch = np.sqrt(-2 * np.log(square) / square)
            won, lost = _gamma(mind, first, x * stretch), _gamma(mind, second, y * stretch)
            if won > 0 and lost > 0:
                return won / (won + lost)


@kernel
def _gamma(mind: Mind, shape_less_a_third: float, normal: float) -> float:
    """A gamma draw, or 0 if this normal draw is rejected."""
    root = 1 + normal / np.sqrt(9 * shape_less_a_third)
    cube, square, draw = root * root * root, normal * normal, uniform(mind.stream[0])
    if root > 0 and (
        draw < 1 - 0.0331 * square * square
        or np.log(draw) < square / 2 + shape_less_a_third * (1 - cube + np.log(cube))
    ):
        return shape_less_a_third * cube
    return 0.0
