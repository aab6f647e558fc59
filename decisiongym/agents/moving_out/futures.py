"""What BASS needs to look ahead: the partner's view, the distance in a predicted scene, and the exact future."""

from typing import Any

import numpy as np

from decisiongym.agents.moving_out.chunks import CODE_WIDTH, decode
from decisiongym.core.engine import Engine
from decisiongym.core.jit.kernels import compiled
from decisiongym.core.lanes import RUNNING
from decisiongym.core.simulator import SKIP, STEP
from decisiongym.envs.moving_out.distances import walkable_distance
from decisiongym.envs.moving_out.observations import observe_scene
from decisiongym.envs.moving_out.rules import count_deliveries
from decisiongym.envs.moving_out.scenes import load_scene
from decisiongym.envs.moving_out.state import LANE, NOTHING, MovingOutParams
from decisiongym.envs.moving_out.task import MovingOut

_MOST_FUTURES = 4096  # The exact model simulates at most this many at once.


@compiled
def _restore(params: MovingOutParams, rows: np.ndarray, lanes: np.ndarray, views: np.ndarray) -> None:
    """``lanes`` has a lane for each row, or one that all the rows pass through."""
    for index in range(len(rows)):
        lane = lanes[index if len(lanes) > 1 else 0]
        load_scene(lane, rows[index])
        lane.steps = 0
        lane.status = RUNNING
        count_deliveries(params, lane, True)
        observe_scene(params, lane, views[index])


@compiled
def _look_up_distances(field: np.ndarray, points: np.ndarray, distances: np.ndarray) -> None:
    for index in range(len(points)):
        distances[index] = walkable_distance(field, points[index, 0], points[index, 1])


def restore(task: MovingOut, rows: np.ndarray, lanes: np.ndarray | None = None) -> np.ndarray:
    """What both seats see in each row's scene, with the row's own mover in seat 0, as (rows, seats, columns).

    If ``lanes`` are given, one for each row, they are set to those scenes.
    """
    if lanes is None:
        lanes = np.zeros(1, LANE)
    views = np.zeros((len(rows), 2, rows.shape[1]), np.float32)
    _restore(task.params, np.ascontiguousarray(rows), lanes, views)
    return views


def distances_at(task: MovingOut, points: np.ndarray) -> np.ndarray:
    """The walkable distance to a goal from each (x, y)."""
    from_corner = np.ascontiguousarray(points.reshape(-1, 2) + task.map.arena)
    distances = np.zeros(len(from_corner))
    _look_up_distances(task.distances, from_corner, distances)
    return distances.reshape(points.shape[:-1])


class ExactModel:
    """Looks ahead in a simulator of its own.

    Args:
        task: The task whose scenes it is given.
        steps: How many of a chunk's actions it plays.
    """

    def __init__(self, task: MovingOut, steps: int) -> None:
        self._task = task
        self._steps = steps
        self._engine: Engine | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_engine": None}

    def distances_after(self, rows: np.ndarray, chunks: np.ndarray, partner_chunks: np.ndarray) -> np.ndarray:
        """The items' summed distance as (rows, futures), after both play chunks of (rows, futures, steps, code)."""
        futures = chunks.shape[1]
        starts = np.repeat(rows, futures, axis=0)
        both_chunks = np.stack([chunks, partner_chunks], axis=2)[:, :, :, : self._steps]
        both_chunks = both_chunks.reshape(len(starts), 2, self._steps, CODE_WIDTH)
        batches = [slice(first, first + _MOST_FUTURES) for first in range(0, len(starts), _MOST_FUTURES)]
        distances = [self._play_out(starts[batch], both_chunks[batch]) for batch in batches]
        return np.concatenate(distances).reshape(len(rows), futures)

    def _play_out(self, rows: np.ndarray, chunks: np.ndarray) -> np.ndarray:
        """The items' summed distance after both seats play chunks of (rows, seats, steps, code) from the rows."""
        count = len(rows)
        if self._engine is None or self._engine.lanes < count:
            self._engine = Engine(MovingOut(map=self._task.map, horizon=self._steps), count)
        engine = self._engine
        lanes = engine.states[:count]
        restore(self._task, rows, lanes)
        operations = np.full(engine.lanes, SKIP, np.uint8)
        for codes in np.moveaxis(chunks, 2, 0):
            engine.actions[:count] = decode(codes, lanes["movers"]["held"] != NOTHING)
            operations[:count] = np.where(lanes["status"] == RUNNING, STEP, SKIP)
            engine.advance(operations)
        return lanes["distance"].copy()
