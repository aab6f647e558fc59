"""The bundled models, each with its discount, its horizon and the board that it is drawn on."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.envs.objectives.fruits import FRUITS, NUTRIENTS
from decisiongym.envs.objectives.model import Model

Cell = tuple[int, int]
"""A row, counted from the top, and a column."""

GRID_SIZE = 5
CORNERS = ((0, 0), (0, 4), (4, 0), (4, 4))
ZONES_MARGIN = ((0.0, 0.5, -1.0, 0.5), (-0.5, 0.0, 1.0, 0.5), (1.0, -1.0, 0.0, 0.5), (-0.5, -0.5, -0.5, 0.0))

_MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))  # Up, down, left and right.
_SLIP = 0.1

_SEA_SIZE = 11
_TREASURE_ROWS = (1, 2, 3, 4, 4, 4, 7, 7, 9, 10)  # By column. Rock lies below each.
_CONVEX_TREASURES = (0.7, 8.2, 11.5, 14.0, 15.1, 16.1, 19.6, 20.3, 22.4, 23.7)
_CONCAVE_TREASURES = (1.0, 2.0, 3.0, 5.0, 8.0, 16.0, 24.0, 50.0, 74.0, 124.0)

_HOME = (4, 2)
_GOLD = (0, 2)
_GEM = (1, 4)
_ENEMIES = ((1, 2), (0, 3))
_ATTACK_CHANCE = 0.1

_TREE_DEPTH = 6
_ZONES = {(0, 2): "A", (4, 0): "B", (4, 4): "C"}


class Board(NamedTuple):
    """Where a view draws a model's states."""

    places: Sequence[tuple[float, float]]
    """The row and the column of each state. Several states may share one."""
    labels: Mapping[Cell, str] = {}
    walls: Sequence[Cell] = ()
    links: Sequence[tuple[int, int]] = ()
    """Pairs of states that a line joins."""
    is_sea: bool = False
    """Whether it is drawn as water, with a submarine and a treasure at each label."""


class Preset(NamedTuple):
    """A model with what its tasks take by default."""

    model: Model
    discount: float
    horizon: int
    board: Board


def _cells(size: int) -> list[Cell]:
    return list(itertools.product(range(size), range(size)))


def _moved(cell: Cell, action: int, size: int, walls: Sequence[Cell] = ()) -> Cell:
    """The cell that a move leads to. One into a wall or off the grid stays where it is."""
    row = cell[0] + _MOVES[action][0]
    column = cell[1] + _MOVES[action][1]
    is_free = 0 <= row < size and 0 <= column < size and (row, column) not in walls
    return (row, column) if is_free else cell


def _grid_transitions(size: int, walls: Sequence[Cell] = ()) -> np.ndarray:
    cells = _cells(size)
    transitions = np.zeros((len(cells), len(_MOVES), len(cells)))
    for state, cell in enumerate(cells):
        for action in range(len(_MOVES)):
            transitions[state, action, cells.index(_moved(cell, action, size, walls))] = 1
    return transitions


def _slippery_transitions() -> np.ndarray:
    intended = _grid_transitions(GRID_SIZE)
    return (1 - _SLIP) * intended + _SLIP * intended.mean(axis=1, keepdims=True)


def _paid_on_arrival(rewards: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """Rewards by next state, (S, m), as a table of (S, A, S, m)."""
    return np.broadcast_to(rewards, (*transitions.shape, rewards.shape[1]))


def _deep_sea(values: Sequence[float]) -> Preset:
    cells = _cells(_SEA_SIZE)
    treasures = {(row, column): values[column] for column, row in enumerate(_TREASURE_ROWS)}
    rocks = [(row, column) for depth, column in treasures for row in range(depth + 1, _SEA_SIZE)]
    transitions = _grid_transitions(_SEA_SIZE, rocks)
    rewards = np.array([(treasures.get(cell, 0), -1) for cell in cells])
    model = Model(
        transitions,
        _paid_on_arrival(rewards, transitions),
        np.eye(len(cells))[0],
        final_states=[cells.index(cell) for cell in treasures],
        objectives=("treasure", "time"),
    )
    labels = {cell: f"{value:g}" for cell, value in treasures.items()}
    return Preset(model, 0.99, 100, Board(cells, labels, rocks, is_sea=True))


class _Gatherer(NamedTuple):
    """A state of resource gathering."""

    cell: Cell
    gold: bool = False
    gem: bool = False
    attacked: bool = False


def _resources() -> Preset:
    flags = (False, True)
    states = [_Gatherer(cell, gold, gem) for cell in _cells(GRID_SIZE) for gold in flags for gem in flags]
    states += [_Gatherer(cell, attacked=True) for cell in _ENEMIES]
    transitions = np.zeros((len(states), len(_MOVES), len(states)))
    for (index, state), action in itertools.product(enumerate(states), range(len(_MOVES))):
        cell = _moved(state.cell, action, GRID_SIZE)
        unharmed = _Gatherer(cell, state.gold or cell == _GOLD, state.gem or cell == _GEM)
        row = transitions[index, action]
        if cell in _ENEMIES:
            row[states.index(_Gatherer(cell, attacked=True))] = _ATTACK_CHANCE
        row[states.index(unharmed)] = 1 - row.sum()

    rewards = np.zeros((len(states), 3))
    for index, state in enumerate(states):
        if state.attacked:
            rewards[index] = (-1, 0, 0)
        elif state.cell == _HOME:
            rewards[index] = (0, state.gold, state.gem)
    model = Model(
        transitions,
        _paid_on_arrival(rewards, transitions),
        np.eye(len(states))[states.index(_Gatherer(_HOME))],
        final_states=[index for index, state in enumerate(states) if state.attacked or state.cell == _HOME],
        objectives=("attack", "gold", "gem"),
    )
    labels = {_HOME: "home", _GOLD: "gold", _GEM: "gem"} | dict.fromkeys(_ENEMIES, "enemy")
    return Preset(model, 0.9, 100, Board([state.cell for state in states], labels))


def _fruit_tree() -> Preset:
    """The nodes are numbered level by level, so the children of node s are 2s + 1 and 2s + 2."""
    branches = len(FRUITS) - 1
    nodes = branches + len(FRUITS)
    transitions = np.zeros((nodes, 2, nodes))
    links = []
    for node, action in itertools.product(range(branches), range(2)):
        child = 2 * node + 1 + action
        transitions[node, action, child] = 1
        links.append((node, child))
    rewards = np.vstack([np.zeros((branches, len(NUTRIENTS))), FRUITS])
    model = Model(
        transitions,
        _paid_on_arrival(rewards, transitions),
        np.eye(nodes)[0],
        final_states=range(branches, nodes),
        objectives=NUTRIENTS,
    )
    places = []
    for level in range(_TREE_DEPTH + 1):
        leaves_below = 2 ** (_TREE_DEPTH - level)
        places += [(level, (place + 0.5) * leaves_below - 0.5) for place in range(2**level)]
    return Preset(model, 0.99, _TREE_DEPTH, Board(places, links=links))


def goals(goal_cells: Sequence[Cell] = CORNERS) -> Preset:
    """The slippery grid, where objective k pays minus the Manhattan distance to ``goal_cells[k]``."""
    cells = _cells(GRID_SIZE)
    transitions = _slippery_transitions()
    distances = np.abs(np.array(cells)[:, None] - np.array(goal_cells)).sum(axis=2)
    model = Model(
        transitions,
        _paid_on_arrival(-distances, transitions),
        np.full(len(cells), 1 / len(cells)),
        objectives=[f"goal {index}" for index in range(len(goal_cells))],
    )
    labels = {}
    for cell in goal_cells:
        labels[cell] = "goal " + ",".join(str(index) for index, other in enumerate(goal_cells) if other == cell)
    return Preset(model, 1.0, 20, Board(cells, labels))


def _zones() -> Preset:
    cells = _cells(GRID_SIZE)
    transitions = _slippery_transitions()
    zones = (*_ZONES.values(), "elsewhere")
    features = np.array([[_ZONES.get(cell, "elsewhere") == zone for zone in zones] for cell in cells])
    middle = np.eye(len(cells))[len(cells) // 2]
    model = Model(transitions, _paid_on_arrival(features, transitions), middle, objectives=zones)
    return Preset(model, 1.0, 20, Board(cells, _ZONES))


PRESETS: Mapping[str, Callable[[], Preset]] = {
    "deep-sea": functools.partial(_deep_sea, _CONVEX_TREASURES),
    "deep-sea-concave": functools.partial(_deep_sea, _CONCAVE_TREASURES),
    "resources": _resources,
    "fruit-tree": _fruit_tree,
    "goals": goals,
    "zones": _zones,
}


@functools.cache
def preset(name: str) -> Preset:
    """The preset of this name, built once."""
    return PRESETS[name]()
