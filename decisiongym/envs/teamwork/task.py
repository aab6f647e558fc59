"""What the teamwork tasks share."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from typing_extensions import TypeVar

from decisiongym.core.errors import InputError
from decisiongym.core.lanes import Lane, stored
from decisiongym.core.team import Pools, TeamOptions, TeamTask

MOST_SEATS = 10

Styles = Mapping[str, Mapping[str, Mapping[str, Any]]]
"""The settings of scripted partners, by split and then by label."""


class TeamworkLane(Lane):
    """The fields with which the lane of each teamwork task begins."""

    own_reward: np.ndarray = stored(np.float64, MOST_SEATS)
    """Each seat's share of this step's reward."""
    team_return: float = stored(np.float64)
    """The sum of the team's rewards since the reset."""
    controlled: np.ndarray = stored(np.uint8, MOST_SEATS)
    """1 for each seat that no partner holds. The partners wrapper writes it, for the view."""


OptionsT = TypeVar("OptionsT", bound=TeamOptions, default=TeamOptions, covariant=True)


class Teamwork(TeamTask[OptionsT]):
    """Every teammate is paid the team's reward, and ``own_reward`` is its share."""

    setting = "teamwork"
    info_fields: ClassVar[tuple[str, ...]] = ("own_reward",)
    seat_info_fields = info_fields
    winning_return: ClassVar[float | None] = None
    """In a task that can be won, the return of a won episode, which no other reaches."""


def scripted_pools(agent: str, styles: Styles) -> Pools:
    """Return pools in which the agent of this name plays each of the styles."""
    pools = {}
    for split, settings_by_label in styles.items():
        pools[split] = [{"name": agent, "label": label, **settings} for label, settings in settings_by_label.items()]
    return pools


def read_reset_option(options: Mapping[str, Any], name: str, shape: tuple[int, ...], chosen: np.ndarray) -> np.ndarray:
    """Return a reset option's numbers for each of the lanes that ``chosen`` marks.

    The option is one array of this shape for all lanes, or one such array for each lane.

    Raises:
        InputError: It has another shape, or holds anything but finite numbers.
    """
    shape_by_lane = (len(chosen), *shape)
    try:
        values = np.asarray(options[name], float)
        fits = values.shape in (shape, shape_by_lane) and bool(np.isfinite(values).all())
    except (TypeError, ValueError):
        fits = False
    if not fits:
        raise InputError(f"{name} is an array of finite numbers of shape {shape}, not {options[name]!r:.80}")
    return np.broadcast_to(values, shape_by_lane)[chosen]
