"""The rules of search with a costly verifier."""

import math
from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, Lane, stored
from decisiongym.core.normal import normal
from decisiongym.core.streams import below, uniform

GENERATE = 0
VERIFY = 1
START_OVER = 2

POOL_SIZE = 1024

# The places in the observation. The form `state` goes on to the last three.
LOG_GENERATED = 0
LOG_VERIFIED = 1
BEST_SCORE = 2
IS_EMPTY = 3
MEAN_SCORE = 4
SCORE_DEVIATION = 5
LAST_FAILED_SCORE = 6
CEILING = 7
SHARPNESS = 8
BEST_QUANTILE = 9
# With a file of candidates, these two stand in the places of c and κ.
BEST_CHANCE = CEILING
INFORMED_COST = SHARPNESS


class SearchLane(Lane):
    """One prompt, and the candidates that have been generated for it."""

    ceiling: float = stored(np.float64)
    """c, the chance that the best possible candidate passes."""
    sharpness: float = stored(np.float64)
    """κ. A candidate at the quantile u passes with the chance c·u^κ."""
    offset: float = stored(np.float64)
    """What the episode adds to all its scores."""
    prompt: int = stored(np.int64)
    """With a file of candidates, this stands in for the three above."""
    cost: float = stored(np.float64)
    """What has been spent so far."""
    generated: int = stored(np.int64)
    verified: int = stored(np.int64)
    mean_score: float = stored(np.float64)
    squared_deviations: float = stored(np.float64)
    """The sum over all scores, from their mean."""
    last_score: float = stored(np.float64)
    """That of the candidate that the last step generated or verified."""
    last_failed_score: float = stored(np.float64)
    solved: int = stored(np.uint8)
    pool_size: int = stored(np.int64)
    scores: np.ndarray = stored(np.float64, POOL_SIZE)
    """The scores of the unverified candidates, rising. Of equal ones, the oldest is last."""
    passes: np.ndarray = stored(np.uint8, POOL_SIZE)
    """Whether each of them would pass."""


class SearchParams(NamedTuple):
    """The options, as the kernels take them. Without a file of candidates, the arrays are empty."""

    generate_cost: float
    verify_cost: float
    ceiling_range: tuple[float, float]
    sharpness_range: tuple[float, float]
    prompt_start: np.ndarray
    """Where each prompt's rows begin, and then where the last one's end."""
    row_scores: np.ndarray
    """Rising within each prompt."""
    row_passes: np.ndarray
    row_chances: np.ndarray
    """Each row's fitted chance of passing."""
    informed_costs: np.ndarray
    """For each prompt, the expected cost of a searcher who knows those chances."""


@kernel
def reset(params: SearchParams, lane: SearchLane) -> None:
    """Draw a prompt, and begin with no candidate."""
    lane.ceiling = _log_uniform(lane, params.ceiling_range)
    lane.sharpness = _log_uniform(lane, params.sharpness_range)
    lane.offset = normal(lane)
    lane.prompt = below(lane, len(params.informed_costs))
    lane.cost = 0.0
    lane.generated = 0
    lane.verified = 0
    lane.mean_score = 0.0
    lane.squared_deviations = 0.0
    lane.last_score = 0.0
    lane.last_failed_score = 0.0
    lane.solved = 0
    lane.pool_size = 0
    for place in range(POOL_SIZE):
        lane.scores[place] = 0.0
        lane.passes[place] = 0


@kernel
def _log_uniform(lane: SearchLane, limits: tuple[float, float]) -> float:
    low, high = limits
    share = uniform(lane)
    return low if low == high else low * (high / low) ** share


@kernel
def step(params: SearchParams, lane: SearchLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Verify or generate, and charge for it. Verifying draws nothing, so all agents meet the same candidates."""
    if actions[0] == START_OVER:
        lane.pool_size = 0
    if actions[0] == VERIFY and lane.pool_size > 0:
        cost = params.verify_cost
        _verify_best(lane)
    else:
        cost = params.generate_cost
        _generate(params, lane)
    lane.cost += cost
    rewards[0] = -cost
    return TERMINATED if lane.solved else RUNNING


@kernel
def _verify_best(lane: SearchLane) -> None:
    lane.verified += 1
    lane.pool_size -= 1
    lane.last_score = lane.scores[lane.pool_size]
    lane.solved = lane.passes[lane.pool_size]
    if not lane.solved:
        lane.last_failed_score = lane.last_score


@kernel
def _generate(params: SearchParams, lane: SearchLane) -> None:
    if len(params.row_scores):
        first = params.prompt_start[lane.prompt]
        row = first + below(lane, params.prompt_start[lane.prompt + 1] - first)
        score = params.row_scores[row]
        passes = params.row_passes[row] == 1
    else:
        standard_score = normal(lane)
        score = standard_score + lane.offset
        passes = uniform(lane) < lane.ceiling * _normal_quantile_of(standard_score) ** lane.sharpness
    lane.generated += 1
    lane.last_score = score
    deviation = score - lane.mean_score  # Welford's update.
    lane.mean_score += deviation / lane.generated
    lane.squared_deviations += deviation * (score - lane.mean_score)
    _add_to_pool(lane, score, passes)


@kernel
def _normal_quantile_of(standard_score: float) -> float:
    """Φ, the share of standard normal scores that lie below this one."""
    return math.erfc(-standard_score / math.sqrt(2)) / 2


@kernel
def _add_to_pool(lane: SearchLane, score: float, passes: bool) -> None:
    """Put a candidate in its place. A full pool loses its worst."""
    if lane.pool_size < POOL_SIZE:
        place = lane.pool_size
        lane.pool_size += 1
        while place > 0 and lane.scores[place - 1] >= score:
            _move(lane, place - 1, place)
            place -= 1
    elif score > lane.scores[0]:
        place = 0
        while place < POOL_SIZE - 1 and lane.scores[place + 1] < score:
            _move(lane, place + 1, place)
            place += 1
    else:
        return
    lane.scores[place] = score
    lane.passes[place] = passes


@kernel
def _move(lane: SearchLane, source: int, target: int) -> None:
    lane.scores[target] = lane.scores[source]
    lane.passes[target] = lane.passes[source]


@kernel
def observe_scores(params: SearchParams, lane: SearchLane, out: np.ndarray) -> None:
    """Show the counts, and what the scores have been."""
    out[0, LOG_GENERATED] = math.log1p(lane.generated)
    out[0, LOG_VERIFIED] = math.log1p(lane.verified)
    out[0, BEST_SCORE] = lane.scores[lane.pool_size - 1] if lane.pool_size > 0 else 0.0
    out[0, IS_EMPTY] = lane.pool_size == 0
    out[0, MEAN_SCORE] = lane.mean_score
    out[0, SCORE_DEVIATION] = math.sqrt(lane.squared_deviations / max(lane.generated, 1))
    out[0, LAST_FAILED_SCORE] = lane.last_failed_score


@kernel
def observe_state(params: SearchParams, lane: SearchLane, out: np.ndarray) -> None:
    """Show what ``observe_scores`` does, and what the best candidate's chance follows from."""
    observe_scores(params, lane, out)
    has_best = lane.pool_size > 0
    best_score = lane.scores[max(lane.pool_size - 1, 0)]
    if len(params.row_scores):
        first = params.prompt_start[lane.prompt]
        stop = params.prompt_start[lane.prompt + 1]
        row = _last_row_up_to(params.row_scores, first, stop, best_score)
        out[0, BEST_CHANCE] = params.row_chances[row] if has_best else 0.0
        out[0, INFORMED_COST] = params.informed_costs[lane.prompt]
        out[0, BEST_QUANTILE] = (row + 1 - first) / (stop - first) if has_best else 0.0
    else:
        out[0, CEILING] = lane.ceiling
        out[0, SHARPNESS] = lane.sharpness
        out[0, BEST_QUANTILE] = _normal_quantile_of(best_score - lane.offset) if has_best else 0.0


@kernel
def _last_row_up_to(scores: np.ndarray, first: int, stop: int, score: float) -> int:
    """The last of the rows from ``first`` to before ``stop`` whose score is at most this one, by bisection."""
    while stop - first > 1:
        middle = (first + stop) // 2
        if scores[middle] <= score:
            first = middle
        else:
            stop = middle
    return first
