"""Chunks of actions in the code that the diffusion policy predicts, and the windows of demonstrations that hold them.

A step's code is its course as a unit vector, its throttle, and whether the mover should hold something afterwards.
Unlike (m, θ, grasp) it has no jump at θ = ±π, and a grasp is not a flash of one step that is easily missed.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.core.demonstrations import Demonstrations
from decisiongym.core.errors import InputError
from decisiongym.envs.moving_out.actions import COMMANDS
from decisiongym.envs.moving_out.observations import COS, HOLDING, SIN

CODE_WIDTH = 4


def encode(actions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The codes of actions in either form, given the observations that they answered."""
    commands = COMMANDS[actions] if actions.dtype.kind in "iu" else actions
    throttle, turn, grasp = np.moveaxis(commands, -1, 0)
    cos = np.where(throttle == 0, rows[..., COS], np.cos(np.pi * turn))
    sin = np.where(throttle == 0, rows[..., SIN], np.sin(np.pi * turn))
    hold = np.where(grasp > 0.5, -rows[..., HOLDING], rows[..., HOLDING])
    return np.stack([cos, sin, throttle, hold], axis=-1).astype(np.float32)


def decode(codes: np.ndarray, holding: np.ndarray) -> np.ndarray:
    """(m, θ, grasp), for movers that hold something or not."""
    cos, sin, throttle, hold = np.moveaxis(codes, -1, 0)
    commands = np.stack([throttle, np.arctan2(sin, cos) / np.pi, (hold > 0) != holding], axis=-1)
    return commands.clip(-1, 1).astype(np.float32)


class Windows(NamedTuple):
    """One window for each step of each seat. An episode's last action and observation are repeated past its end."""

    rows: np.ndarray
    """Every observation of every seat, cut to the columns that change."""
    first: np.ndarray
    """Where in ``rows`` each window begins."""
    last: np.ndarray
    chunks: np.ndarray
    """As (windows, steps, code)."""
    partner_chunks: np.ndarray


def windows_of(demonstrations: Demonstrations, form: str, every_seat: bool, steps: int, width: int) -> Windows:
    """Of the seats that are learned from."""
    parts, offset = [], 0
    for episode in demonstrations.episodes:
        seen, count = episode.observations[form][..., :width], len(episode.actions)
        codes, starts = encode(episode.actions, seen[:-1]), np.arange(count)
        chunks = codes[np.minimum(starts[:, None] + np.arange(steps), count - 1)]
        for seat in np.flatnonzero(episode.demonstrated | every_seat):
            ends = np.minimum(starts + steps, count)
            parts.append((seen[:, seat], offset + starts, offset + ends, chunks[:, :, seat], chunks[:, :, 1 - seat]))
            offset += count + 1
    if not parts:
        raise InputError("the demonstrations have no seat to learn from")
    return Windows(*map(np.concatenate, zip(*parts, strict=True)))
