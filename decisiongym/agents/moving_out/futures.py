"""What BASS needs to look ahead: the partner's view, the distance in a predicted scene, and the exact future."""

import numpy as np

from decisiongym.agents.moving_out.chunks import decode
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


def play_out(engine: Engine, task: MovingOut, rows: np.ndarray, chunks: np.ndarray) -> np.ndarray:
    """The items' summed distance after both seats play chunks of shape (rows, seats, steps, code) from the rows."""
    lanes = engine.states
    restore(task, rows, lanes)
    for codes in np.moveaxis(chunks, 2, 0):
        engine.actions[...] = decode(codes, lanes["movers"]["held"] != NOTHING)
        engine.advance(np.where(lanes["status"] == RUNNING, STEP, SKIP).astype(np.uint8))
    return lanes["distance"].copy()
