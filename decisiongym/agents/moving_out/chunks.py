"""Chunks of actions in the code that the diffusion policy predicts, and the windows of demonstrations that hold them.

A step's code is its course as a unit vector, its throttle, and whether the mover should hold something afterwards.
Unlike (m, θ, grasp) it has no jump at θ = ±π, and a grasp is not a flash of one step that is easily missed.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.core.demonstrations import Demonstrations
from decisiongym.core.errors import InputError
from decisiongym.envs.moving_out import columns
from decisiongym.envs.moving_out.actions import COMMANDS

CODE_WIDTH = 4


def encode(actions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The codes of continuous or discrete actions, given the observations that they answered."""
    commands = COMMANDS[actions] if np.issubdtype(actions.dtype, np.integer) else actions
    throttle, course, grasp = np.moveaxis(commands, -1, 0)
    # The course of a mover that stands still means nothing, so its heading is put in its place.
    cos = np.where(throttle == 0, rows[..., columns.COS], np.cos(np.pi * course))
    sin = np.where(throttle == 0, rows[..., columns.SIN], np.sin(np.pi * course))
    holding = rows[..., columns.HOLDING]
    hold = np.where(grasp > 0.5, -holding, holding)
    return np.stack([cos, sin, throttle, hold], axis=-1).astype(np.float32)


def decode(codes: np.ndarray, is_holding: np.ndarray) -> np.ndarray:
    """The (m, θ, grasp) of codes, given whether each mover holds something."""
    cos, sin, throttle, hold = np.moveaxis(codes, -1, 0)
    course = np.arctan2(sin, cos) / np.pi
    grasp = (hold > 0) != is_holding
    return np.stack([throttle, course, grasp], axis=-1).clip(-1, 1).astype(np.float32)


class Windows(NamedTuple):
    """One window for each step of each seat. An episode's last action and observation are repeated past its end."""

    rows: np.ndarray
    """Every observation of every seat, cut to the columns that change."""
    first: np.ndarray
    """For each window, the index in ``rows`` of the observation before its chunk."""
    last: np.ndarray
    """For each window, the index in ``rows`` of the observation after its chunk."""
    chunks: np.ndarray
    """The seat's own actions, as (windows, steps, code)."""
    partner_chunks: np.ndarray
    """The other seat's actions in the same steps."""


def windows_of(demonstrations: Demonstrations, form: str, all_seats: bool, steps: int, width: int) -> Windows:
    """Cut demonstrations into windows.

    Args:
        demonstrations: The episodes.
        form: The observation form to take.
        all_seats: Whether to take the partners' seats too, beside the demonstrated ones.
        steps: The number of actions in a chunk.
        width: The number of leading columns to keep of each observation.

    Raises:
        InputError: There is no seat to take.
    """
    trajectories = []
    rows_so_far = 0
    for episode in demonstrations.episodes:
        observations = episode.observations[form][..., :width]
        length = len(episode.actions)
        starts = np.arange(length)
        ends = np.minimum(starts + steps, length)
        chunk_steps = np.minimum(starts[:, None] + np.arange(steps), length - 1)
        chunks = encode(episode.actions, observations[:-1])[chunk_steps]
        for seat in np.flatnonzero(episode.demonstrated | all_seats):
            trajectory = Windows(
                rows=observations[:, seat],
                first=rows_so_far + starts,
                last=rows_so_far + ends,
                chunks=chunks[:, :, seat],
                partner_chunks=chunks[:, :, 1 - seat],
            )
            trajectories.append(trajectory)
            rows_so_far += len(observations)
    if not trajectories:
        raise InputError("the demonstrations have no seat to learn from")
    by_field = zip(*trajectories, strict=True)
    return Windows._make(np.concatenate(parts) for parts in by_field)
