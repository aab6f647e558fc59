"""What BASS needs to look ahead: the partner's view, the distance in a predicted scene, and the exact future."""

from typing import Any

import numpy as np

from decisiongym.agents.moving_out.chunks import decode
from decisiongym.core.engine import Engine
from decisiongym.core.jit.kernels import compiled
from decisiongym.core.lanes import RUNNING
from decisiongym.core.simulator import STEP
from decisiongym.envs.moving_out.distances import walkable_distance
from decisiongym.envs.moving_out.observations import load_scene, observe_scene
from decisiongym.envs.moving_out.rules import count_deliveries
from decisiongym.envs.moving_out.state import LANE, NOTHING
from decisiongym.envs.moving_out.task import MovingOut


@compiled
def _restore(params: Any, rows: Any, lanes: Any, views: Any) -> None:
    for index in range(len(rows)):
        lane = lanes[index if len(lanes) > 1 else 0]
        load_scene(lane, rows[index])
        lane.steps, lane.status = 0, RUNNING
        count_deliveries(params, lane, True)
        observe_scene(params, lane, views[index])


@compiled
def _look_up(field: Any, points: Any, distances: Any) -> None:
    for index in range(len(points)):
        distances[index] = walkable_distance(field, points[index, 0], points[index, 1])


def restore(task: MovingOut, rows: np.ndarray, lanes: np.ndarray | None = None) -> np.ndarray:
    """Put each row's scene in a lane, with its own mover in seat 0. Returns what both seats see there."""
    views = np.zeros((len(rows), 2, rows.shape[1]), np.float32)
    _restore(task.rules.params, np.ascontiguousarray(rows), np.zeros(1, LANE) if lanes is None else lanes, views)
    return views


def distances_at(task: MovingOut, points: np.ndarray) -> np.ndarray:
    """The walkable distance to a goal from each (x, y)."""
    distances = np.zeros(points.shape[:-1])
    _look_up(task.distances, (points.reshape(-1, 2) + task.map.arena).copy(), distances.reshape(-1))
    return distances


def play_out(engine: Engine, task: MovingOut, rows: np.ndarray, chunks: np.ndarray) -> np.ndarray:
    """The items' summed distance after both seats play chunks of shape (rows, seats, steps, code) from the rows."""
    restore(task, rows, engine.states)
    for codes in np.moveaxis(chunks, 2, 0):
        engine.actions[...] = decode(codes, engine.states["movers"]["held"] != NOTHING)
        engine.advance((engine.states["status"] == RUNNING) * np.uint8(STEP))
    return engine.states["distance"].copy()
