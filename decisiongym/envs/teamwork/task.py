"""What the three teamwork tasks share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.team import TeamTask

MOST_SEATS = 10

TEAM_FIELDS = (
    ("own_reward", np.float64, (MOST_SEATS,)),
    ("team_return", np.float64),
    ("controlled", np.uint8, (MOST_SEATS,)),
)


class Teamwork(TeamTask):
    """Every teammate is paid the team's reward, and ``own_reward`` is its share."""

    setting = "teamwork"
    info_fields = seat_info_fields = ("own_reward",)


def situation(options: Mapping[str, Any], name: str, shape: tuple[int, ...], chosen: np.ndarray) -> np.ndarray:
    """A reset option's numbers for the lanes that ``chosen`` marks. It has this shape, or one such for each lane."""
    try:
        values = np.asarray(options[name], float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.shape not in (shape, (len(chosen), *shape)) or not np.isfinite(values).all():
        raise InputError(f"{name} is an array of finite numbers of shape {shape}, not {options[name]!r:.80}")
    return np.broadcast_to(values, (len(chosen), *shape))[chosen]
