"""``RockSample-v0``: an adversary picks which rocks are good."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, Natural, option, parse
from decisiongym.core.streams import derive_keys
from decisiongym.core.task import View
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.rock_field import RockField
from decisiongym.envs.mepomdp.task import HORIZON_DOC, Horizon, ModelOptions, ModelTask

_MOST_ROCKS = 1000


@dataclass(frozen=True)
class RockOptions(ModelOptions):
    """The options of ``RockSample-v0``."""

    horizon: Horizon = option(7, HORIZON_DOC)
    size: Annotated[int, Field(ge=2, le=1000)] = option(3, "The number of cells along each side of the grid.")
    rocks: Count | list[tuple[int, int]] = option(2, "The (row, column) of each rock, or how many rocks to place.")
    good: Annotated[int, Field(ge=0, le=_MOST_ROCKS)] = option(1, "How many of the rocks are good at the start.")
    rock_seed: Natural = option(0, "The seed that places the rocks, where only their number is given.")


class RockSample(ModelTask[RockOptions]):
    """Check rocks from afar, sample the good ones, and leave eastward.

    Observation:
        `Discrete(4)`: none, good, bad, or 3 before the first action. Only a check observes good or bad, and it is
        right with probability 0.5 + 0.5·2^(−distance/⌊size/2⌋). The privileged form `state` is the rover's cell and
        the set of good rocks.

    Actions:
        `Discrete(5 + rocks)`: north, south, east, west, sample, and one check for each rock. The rover starts at
        (0, 0). Walls block on every side but the east.

    Reward:
        Leaving eastward pays +10. Sampling pays +10 on a good rock, which turns bad, and −10 on a bad one. Every
        other step pays 0.

    Ending:
        An episode terminates after `horizon` actions. Once the rover has left, nothing more happens until then.

    Verified:
        It is played step by step beside the same rules in plain Python. Its optima are compared with the 71 values
        that Brice et al. (arXiv 2605.07537) published.

    Departures:
        As in Brice et al., an adversary picks which `good` rocks are good, where the classic problem draws each
        rock's quality. Their code lets the agent halt for a reward of 0, and ours cannot.
    """

    Options = RockOptions
    field: RockField

    def build_model(self) -> Model:
        self.field = _field_of(self.options)
        return self.field.model()

    def view(self) -> View:
        from decisiongym.envs.mepomdp.views.rocks import RockView

        return RockView(self.model, self.horizon, self.discount, self.field)


def rock_sample(size: int = 3, rocks: int | Sequence[Sequence[int]] = 2, good: int = 1, rock_seed: int = 0) -> Model:
    """Build the model of RockSample on a square grid.

    Args:
        size: The number of cells along each side of the grid.
        rocks: The (row, column) of each rock, or how many rocks to place.
        good: How many of the rocks are good at the start.
        rock_seed: The seed that places the rocks, where only their number is given.

    Returns:
        The model, with one start for each choice of good rocks.

    Raises:
        InputError: The rocks do not fit on the grid, there are fewer than ``good``, or the model is too large.
    """
    options = {"size": size, "rocks": rocks, "good": good, "rock_seed": rock_seed}
    return _field_of(parse(RockOptions, options, "rock_sample")).model()


def _field_of(options: RockOptions) -> RockField:
    rocks = options.rocks
    count = rocks if isinstance(rocks, int) else len(rocks)
    if not 1 <= count <= _MOST_ROCKS:
        raise InputError(f"rocks: there may be 1 to {_MOST_ROCKS}, not {count}")
    if isinstance(rocks, int):
        rocks = _place_rocks(count, options.size, options.rock_seed)
    else:
        _check_rocks(rocks, options.size)
    return RockField(options.size, rocks, options.good)


def _place_rocks(count: int, size: int, seed: int) -> list[tuple[int, int]]:
    """Distinct random cells, never the rover's start, which is cell 0."""
    free_cells = size**2 - 1
    if count > free_cells:
        raise InputError(f"rocks = {count}, but only {free_cells} cells are free")
    cells = 1 + np.argsort(derive_keys(seed, "rocks", free_cells), kind="stable")
    return [divmod(cell, size) for cell in cells[:count].tolist()]


def _check_rocks(rocks: list[tuple[int, int]], size: int) -> None:
    for index, rock in enumerate(rocks):
        if not all(0 <= coordinate < size for coordinate in rock):
            raise InputError(f"the rock at {rock} is off the {size} × {size} grid")
        if rock in rocks[:index]:
            raise InputError(f"two rocks lie at {rock}")
