"""Where the bounds are improved. Three activities share the work, and each can pause after any step.

- A *simulation* plays the present policy with some exploration, and backs up vectors along its path in reverse.
- A *trial* follows the upper bound's actions towards the largest gaps, and backs up both bounds in reverse.
- A *sweep* backs up every point through the decompositions that it has, and then lowers the corners.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.discounted import points as upper
from decisiongym.agents.mepomdp.discounted import vectors as lower
from decisiongym.agents.mepomdp.discounted.blocks import Blocks
from decisiongym.agents.mepomdp.discounted.points import Points
from decisiongym.agents.mepomdp.discounted.successors import (
    Successors,
    expand,
    expectations,
    leader_of,
    new_successors,
    slot_span,
)
from decisiongym.agents.mepomdp.discounted.vectors import NO_BLOCK, Vectors
from decisiongym.agents.mepomdp.solvers.beliefs import ENTRY
from decisiongym.agents.mepomdp.solvers.budget import FINISHED, NEEDS_ROOM, PAUSED, SLICE, Budget
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.lanes import Stream, stored
from decisiongym.core.streams import below, uniform

# The activities, and each one's share of the work.
_SIMULATION = 0
_TRIAL = 1
_SWEEP = 2
_SHARES = (0.40, 0.45, 0.15)

# The phases of an activity.
_IDLE = 0
_PLAYING = 1
_ARRIVING = 2  # A trial has chosen its next belief, which is not yet a point.
_DESCENDING = 3
_ASCENDING = 4
_ADDING_VECTORS = 5
_SWEEPING = 6

# What a simulation follows for a stretch, in place of the policy.
_TRUE_STATE = 0
_CORNER_BOUND = 1

_LONGEST_SIMULATION = 200
_LONGEST_TRIAL = 150
_LEAST_EXPLORATION = 0.02
_MOST_EXPLORATION = 0.10
_GUIDED_SHARE = 0.4
_JUMP_CHANCE = 0.3
_FULL_SWEEP_EVERY = 4
_PATH_ENTRIES = 4_000_000  # Paths through larger beliefs than this allows are cut short.


class Progress(Stream):
    """Where the search stands, with its random stream."""

    activity: int = stored(np.int64)
    phase: int = stored(np.int64)
    spent: np.ndarray = stored(np.float64, 3)
    """The operations of each activity."""
    goal: float = stored(np.float64)
    """It returns to Python when the gap at the root's belief is this small."""
    negligible: float = stored(np.float64)
    """A state with a smaller probability is left out of a new point."""
    negligible_gap: float = stored(np.float64)
    """A simulation ends where the corners promise no more than this beyond the vectors."""
    path_length: int = stored(np.int64)
    """The beliefs at which vectors are still to be backed up."""
    # Of a simulation.
    state: int = stored(np.int64)
    exploration: float = stored(np.float64)
    guide: int = stored(np.int64)
    guided_from: int = stored(np.int64)
    guided_until: int = stored(np.int64)
    # Of a trial.
    depth: int = stored(np.int64)
    threshold: float = stored(np.float64)
    """A gap that is smaller than this, at the present depth, does not matter at the root."""
    is_greedy: bool = stored(np.bool_)
    may_jump: bool = stored(np.bool_)
    has_jumped: bool = stored(np.bool_)
    arriving_length: int = stored(np.int64)
    arriving_mass: float = stored(np.float64)
    visit: int = stored(np.int64)
    """Counts the arrivals at points, on the way down and up."""
    # Of a sweep.
    cursor: int = stored(np.int64)
    sweeps: int = stored(np.int64)


class Schedule(NamedTuple):
    """What keeps its size through a search."""

    progress: np.ndarray
    discount: float
    longest_simulation: int
    root: np.ndarray
    """An entry for each start, with the adversary's weight."""
    successors: Successors
    path: np.ndarray
    """The entries of the path's beliefs."""
    path_start: np.ndarray
    trail: np.ndarray
    """A trial's point at each depth."""
    arriving: np.ndarray
    fresh_in: np.ndarray
    """By action: the last visit in which it was backed up."""
    weights: np.ndarray
    """Working space by slot, or by action."""


def new_schedule(blocks: Blocks, symbols: int, discount: float, budget: Budget) -> Schedule:
    """A schedule that has done nothing. The caller sets the root's weights."""
    sizes = np.diff(blocks.first_state)
    largest = int(sizes.max())
    actions = blocks.tables.reward.shape[1]
    root = np.zeros(sizes[0], ENTRY)
    root["index"] = np.arange(len(root))
    return Schedule(
        progress=np.zeros(1, Progress.dtype()),
        discount=discount,
        longest_simulation=min(_LONGEST_SIMULATION, round(2 / (1 - discount))),
        root=root,
        successors=new_successors(blocks.tables, symbols, budget),
        path=budget.zeros(min((_LONGEST_SIMULATION + 1) * largest, _PATH_ENTRIES + 2 * largest), ENTRY),
        path_start=np.zeros(_LONGEST_SIMULATION + 2, np.int64),
        trail=np.zeros(_LONGEST_TRIAL + 1, np.int64),
        arriving=budget.zeros(largest, ENTRY),
        fresh_in=np.zeros(actions, np.int64),
        weights=np.zeros(max(symbols, actions)),
    )


@compiled
def improve(blocks: Blocks, vectors: Vectors, points: Points, schedule: Schedule) -> tuple[int, int]:
    """Work for one slice, or until the root's gap has reached its goal. Returns why it stopped, and the operations."""
    progress = schedule.progress[0]
    operations = 0
    while operations < SLICE:
        if not (lower.has_room(vectors) and upper.has_room(points)):
            return NEEDS_ROOM, operations
        is_finished = False
        if vectors.totals[0].pruning != NO_BLOCK:
            work = lower.prune_step(blocks, vectors)
        elif progress.phase == _IDLE:
            work = _begin_activity(points, schedule)
        elif progress.phase == _PLAYING:
            work = _play_step(blocks, vectors, points, schedule)
        elif progress.phase == _ADDING_VECTORS:
            work = _add_vector(blocks, vectors, points, schedule)
        elif progress.phase == _ARRIVING:
            work, is_finished = _arrive(blocks, vectors, points, schedule)
        else:
            work = _visit_point(blocks, vectors, points, schedule)
        progress.spent[progress.activity] += work + 10
        operations += work + 10
        if is_finished:
            return FINISHED, operations
    return PAUSED, operations


@kernel
def _begin_activity(points: Points, schedule: Schedule) -> int:
    """Begin the one that is furthest behind its share."""
    progress = schedule.progress[0]
    activity = _SIMULATION
    for other in range(1, len(_SHARES)):
        if progress.spent[other] / _SHARES[other] < progress.spent[activity] / _SHARES[activity]:
            activity = other
    progress.activity = activity
    progress.path_length = 0
    if activity == _SIMULATION:
        _begin_simulation(schedule)
    elif activity == _TRIAL:
        progress.phase = _ARRIVING
        progress.depth = 0
        progress.is_greedy = uniform(progress) < 0.5
        progress.may_jump = uniform(progress) < 0.5
        progress.has_jumped = False
        _go_to(schedule, schedule.root, 1.0)
    else:
        progress.sweeps += 1
        progress.cursor = points.totals[0].points - 1
        progress.visit += 1
        progress.phase = _SWEEPING if progress.cursor >= 0 else _IDLE
    return len(schedule.root)


@kernel
def _begin_simulation(schedule: Schedule) -> None:
    progress = schedule.progress[0]
    progress.phase = _PLAYING
    progress.state = _draw_state(schedule.root, uniform(progress))
    progress.exploration = _LEAST_EXPLORATION + (_MOST_EXPLORATION - _LEAST_EXPLORATION) * uniform(progress)
    progress.guide = _TRUE_STATE if uniform(progress) < 0.5 else _CORNER_BOUND
    progress.guided_from = int(uniform(progress) ** 3 * schedule.longest_simulation)
    progress.guided_until = progress.guided_from
    if uniform(progress) < _GUIDED_SHARE:
        progress.guided_until += 1 + below(progress, schedule.longest_simulation)
    _extend_path(schedule, schedule.root, 1.0)


@kernel
def _draw_state(belief: np.ndarray, draw: float) -> int:
    """The state at which the weights so far pass ``draw``."""
    state = belief[0].index
    for entry in belief:
        if entry.weight > 0:
            state = entry.index
            draw -= entry.weight
            if draw < 0:
                break
    return state


@kernel
def _draw_place(probabilities: np.ndarray, begin: int, end: int, draw: float) -> int:
    for place in range(begin, end - 1):
        draw -= probabilities[place]
        if draw < 0:
            return place
    return end - 1


@kernel
def _extend_path(schedule: Schedule, belief: np.ndarray, mass: float) -> bool:
    """Append a belief, normalised. Returns whether it fitted."""
    progress = schedule.progress[0]
    end = schedule.path_start[progress.path_length]
    if end + len(belief) > len(schedule.path):
        return False
    for entry in belief:
        if entry.weight > 0:
            schedule.path[end].index = entry.index
            schedule.path[end].weight = entry.weight / mass
            end += 1
    progress.path_length += 1
    schedule.path_start[progress.path_length] = end
    return True


@kernel
def _last_span(schedule: Schedule) -> slice:
    length = schedule.progress[0].path_length
    return slice(schedule.path_start[length - 1], schedule.path_start[length])


@kernel
def _play_step(blocks: Blocks, vectors: Vectors, points: Points, schedule: Schedule) -> int:
    """Take one action in a simulation, or end it where nothing is left to gain."""
    progress = schedule.progress[0]
    tables = blocks.tables
    states, actions = tables.reward.shape
    belief = schedule.path[_last_span(schedule)]
    vector, value, operations = lower.best_vector(blocks, vectors, belief, 1.0)
    optimistic = schedule.weights[:actions]
    expectations(belief, points.corners, optimistic)
    step = progress.path_length - 1
    progress.phase = _ADDING_VECTORS
    if step >= schedule.longest_simulation or optimistic[leader_of(optimistic)] - value <= progress.negligible_gap:
        return operations
    if uniform(progress) < progress.exploration:
        action = below(progress, actions)
    elif progress.guided_from <= step < progress.guided_until:
        action = leader_of(points.corners[progress.state] if progress.guide == _TRUE_STATE else optimistic)
    else:
        action = lower.action_of(vectors, blocks.block_of[progress.state], vector)

    row = action * states + progress.state
    begin = int64(tables.transition_start[row])
    end = int64(tables.transition_start[row + 1])
    progress.state = tables.transition_state[_draw_place(tables.transition_probability, begin, end, uniform(progress))]
    row = action * states + progress.state
    begin = int64(tables.emission_start[row])
    end = int64(tables.emission_start[row + 1])
    symbol = tables.emission_symbol[_draw_place(tables.emission_probability, begin, end, uniform(progress))]

    successors = schedule.successors
    slots, work = expand(tables, belief, action, successors)
    for slot in range(slots):
        successor = successors.entries[slot_span(successors, slot)]
        if successors.symbol[slot] == symbol and _extend_path(schedule, successor, successors.probability[slot]):
            progress.phase = _PLAYING
    return operations + work + len(belief) * (1 + actions // 4)


@kernel
def _add_vector(blocks: Blocks, vectors: Vectors, points: Points, schedule: Schedule) -> int:
    """Back up the lower bound at the last belief of the path, and take that off."""
    progress = schedule.progress[0]
    belief = schedule.path[_last_span(schedule)]
    operations = lower.back_up(blocks, vectors, points.corners, schedule.discount, belief, schedule.successors)
    progress.path_length -= 1
    if progress.path_length == 0:
        progress.phase = _IDLE
    return operations


@kernel
def _go_to(schedule: Schedule, belief: np.ndarray, mass: float) -> None:
    """Make a belief the one at which the trial arrives next."""
    progress = schedule.progress[0]
    for place in range(len(belief)):
        schedule.arriving[place].index = belief[place].index
        schedule.arriving[place].weight = belief[place].weight
    progress.arriving_length = len(belief)
    progress.arriving_mass = mass
    progress.phase = _ARRIVING


@kernel
def _arrive(blocks: Blocks, vectors: Vectors, points: Points, schedule: Schedule) -> tuple[int, bool]:
    """Make the trial's next belief a point. Returns the operations, and whether the root's gap has met its goal."""
    progress = schedule.progress[0]
    belief = schedule.arriving[: progress.arriving_length]
    negligible = progress.negligible if progress.depth else 0.0
    point, operations = upper.point_at(blocks, points, belief, progress.arriving_mass, negligible)
    schedule.trail[progress.depth] = point
    progress.visit += 1
    progress.phase = _DESCENDING
    if not progress.has_jumped:
        _extend_path(schedule, belief, progress.arriving_mass)
    if progress.depth == 0:
        _, value, work = lower.best_vector(blocks, vectors, belief, 1.0)
        gap = points.values[point, leader_of(points.values[point])] - value
        progress.threshold = gap / 2
        if gap <= progress.goal:
            progress.phase = _IDLE
        return operations + work, gap <= progress.goal
    return operations, False


@kernel
def _visit_point(blocks: Blocks, vectors: Vectors, points: Points, schedule: Schedule) -> int:
    """Back up one action of the point in hand, in a trial or a sweep, and move on once its leading action is fresh."""
    progress = schedule.progress[0]
    point = progress.cursor if progress.phase == _SWEEPING else schedule.trail[progress.depth]
    action = _next_action(points, schedule, point)
    if action < 0 and progress.phase == _SWEEPING:
        return _sweep_on(points, schedule)
    if action < 0 and progress.phase == _ASCENDING:
        _ascend(schedule)
        return 0
    is_last = action < 0  # On the way down, the leader's successors are wanted once more.
    if is_last:
        action = leader_of(points.values[point])
    schedule.fresh_in[action] = progress.visit
    afresh = progress.phase == _ASCENDING
    slots, operations = upper.back_up(blocks, points, schedule.discount, point, action, afresh, schedule.successors)
    if progress.phase == _DESCENDING and (is_last or action == leader_of(points.values[point])):
        operations += _descend(blocks, vectors, points, schedule, action, slots)
    return operations + len(schedule.fresh_in)


@kernel
def _next_action(points: Points, schedule: Schedule, point: int) -> int:
    """The action to back up next at a point, or -1."""
    progress = schedule.progress[0]
    leader = leader_of(points.values[point])
    if schedule.fresh_in[leader] != progress.visit:
        return leader
    if progress.phase == _SWEEPING and progress.sweeps % _FULL_SWEEP_EVERY == 0:
        is_corner = len(points.entries[upper.span(points, point)]) == 1
        for action in range(len(schedule.fresh_in)):
            if schedule.fresh_in[action] != progress.visit and (is_corner or points.caches[point, action].room > 0):
                return action
    return -1


@kernel
def _sweep_on(points: Points, schedule: Schedule) -> int:
    progress = schedule.progress[0]
    progress.visit += 1
    progress.cursor -= 1
    if progress.cursor >= 0:
        return 0
    progress.phase = _IDLE
    return upper.lower_corners(points)


@kernel
def _ascend(schedule: Schedule) -> None:
    progress = schedule.progress[0]
    progress.visit += 1
    if progress.depth == 0:
        progress.phase = _ADDING_VECTORS
    else:
        progress.depth -= 1


@kernel
def _descend(blocks: Blocks, vectors: Vectors, points: Points, schedule: Schedule, action: int, slots: int) -> int:
    """Go on to a successor by its probability times its excess gap, or turn back if none has any."""
    progress = schedule.progress[0]
    successors = schedule.successors
    progress.threshold /= schedule.discount
    operations = 0
    total = 0.0
    for slot in range(slots):
        probability = successors.probability[slot]
        successor = successors.entries[slot_span(successors, slot)]
        _, value, work = lower.best_vector(blocks, vectors, successor, probability)
        excess = points.bounds[slot] - value - probability * progress.threshold
        schedule.weights[slot] = excess if excess > 0 else 0.0
        total += schedule.weights[slot]
        operations += work
    if total == 0 or progress.depth == _LONGEST_TRIAL:
        progress.phase = _ASCENDING
        progress.visit += 1
        return operations
    if progress.is_greedy:
        slot = leader_of(schedule.weights[:slots])
    else:
        slot = _draw_place(schedule.weights, 0, slots, total * uniform(progress))
    point = schedule.trail[progress.depth]
    progress.depth += 1
    _go_to(schedule, successors.entries[slot_span(successors, slot)], successors.probability[slot])
    if progress.may_jump and uniform(progress) < _JUMP_CHANCE:
        progress.has_jumped = True
        _jump(points, schedule, points.terms[upper.last_decomposition(points, point, action, slot)])
    return operations


@kernel
def _jump(points: Points, schedule: Schedule, terms: np.ndarray) -> None:
    """In place of the arriving belief, take one of the points or corners that bound it, by their weights."""
    progress = schedule.progress[0]
    belief = schedule.arriving[: progress.arriving_length]
    draw = uniform(progress) * progress.arriving_mass
    for term in terms:
        draw -= term.weight
        if draw < 0:
            _go_to(schedule, points.entries[upper.span(points, int64(term.point))], 1.0)
            return
    for term in terms:
        for entry in points.entries[upper.span(points, int64(term.point))]:
            points.remainder[entry.index] += term.weight * entry.weight
    for entry in belief:
        entry.weight -= points.remainder[entry.index]
        points.remainder[entry.index] = 0.0
    belief[0].index = _draw_state(belief, draw)
    belief[0].weight = 1.0
    progress.arriving_length = 1
    progress.arriving_mass = 1.0
