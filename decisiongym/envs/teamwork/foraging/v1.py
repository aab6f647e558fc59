"""``Foraging-v1``."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from decisiongym.core.options import Count, option
from decisiongym.core.shipped import TaskWithTrainedPools
from decisiongym.envs.teamwork.foraging.task import Foraging, ForagingOptions
from decisiongym.envs.teamwork.task import MOST_SEATS


@dataclass(frozen=True)
class ForagingV1Options(ForagingOptions):
    """The options of ``Foraging-v1``."""

    size: Annotated[int, Field(ge=5, le=128)] = option(7, "The number of rows, and of columns.")
    players: Annotated[int, Field(ge=2, le=MOST_SEATS)] = option(2, "The number of players, each of which is a seat.")
    cooperative: bool = option(True, "Whether every item needs the three weakest players together, or both of two.")
    horizon: Count = option(16, "The number of steps after which an episode is truncated.")


class ForagingV1(TaskWithTrainedPools[ForagingV1Options], Foraging):
    """Foraging for two beside trained partners, who each go for the food in an order of their own.

    Observation:
        The form `list` has the row, column and level of the food, of the player itself and of the other. `relative`
        gives the same as offsets from the player, with the nearest food first, and `pixels` as an 84 × 84 image.

    Actions:
        Each player picks one of six: none, north, south, west, east and load.

    Reward:
        Every item needs both players, and pays both an equal share of 1. The episode is too short to wait and see
        where the partner goes.

    Ending:
        An episode terminates when the food is gone, and is truncated after `horizon` steps.

    Verified:
        The rules are those of `Foraging-v0`. The tests measure each shipped partner's competence and its best response
        again.

    Departures:
        The partners are our own, so scores do not compare with those of JaxAHT. A pool ships for the default field,
        and `decisiongym pool` trains one for any other.
    """

    Options = ForagingV1Options
    options: ForagingV1Options
    setting = "teamwork-pools"
    may_lose = False
