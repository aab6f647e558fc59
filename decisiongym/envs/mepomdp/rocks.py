"""``RockSample-v0``: an adversary picks which rocks are good."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, Natural, option, parse
from decisiongym.core.streams import derive_keys
from decisiongym.core.task import View
from decisiongym.envs.common.tabular import limits
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.task import HORIZON_DOC, Horizon, ModelOptions, ModelTask

MOVES = {"north": (-1, 0), "south": (1, 0), "east": (0, 1), "west": (0, -1)}
SAMPLE = len(MOVES)
FIRST_CHECK = SAMPLE + 1
NONE, GOOD, BAD = 0, 1, 2

_PAY = 10.0
_MOST_ROCKS = 1000


@dataclass(frozen=True)
class RockOptions(ModelOptions):
    horizon: Horizon = option(7, HORIZON_DOC)
    size: Annotated[int, Field(ge=2, le=1000)] = option(3, "Side of the grid.")
    rocks: Count | list[tuple[int, int]] = option(2, "A list of (row, column), or how many to place.")
    good: Natural = option(1, "How many rocks are good.")
    rock_seed: Natural = option(0, "Places the rocks where only their number is given.")


class RockField:
    """The grid and its states. State ``cell·len(goods) + i`` has the good rocks ``goods[i]``; the last is the exit."""

    def __init__(self, options: RockOptions) -> None:
        self.size, self.good = options.size, options.good
        self.rocks = _place(options)
        if self.good > len(self.rocks):
            raise InputError(f"good = {self.good}, but there are {len(self.rocks)} rocks")
        # Sampling only turns rocks bad, so no larger set of good rocks ever occurs.
        subsets = sum(math.comb(len(self.rocks), count) for count in range(self.good + 1))
        self.exit = self.size**2 * subsets
        limits.check_counts(states=self.exit + 1, actions=FIRST_CHECK + len(self.rocks))
        self.goods = [
            frozenset(subset)
            for count in range(self.good, -1, -1)
            for subset in combinations(range(len(self.rocks)), count)
        ]
        self.is_good = np.array([[rock in goods for rock in range(len(self.rocks))] for goods in self.goods])

    def model(self) -> Model:
        """The POMDP, with one start for each choice of good rocks."""
        width, actions = len(self.goods), FIRST_CHECK + len(self.rocks)
        states = np.arange(self.exit)
        cell, subset = np.divmod(states, width)
        row, column = np.divmod(cell, self.size)
        following = np.tile(np.arange(self.exit + 1), (actions, 1))
        rewards = np.zeros(following.shape)
        sights = np.zeros((*following.shape, 3))
        sights[..., NONE] = 1
        for action, (down, right) in enumerate(MOVES.values()):
            target = np.clip(row + down, 0, self.size - 1) * self.size + np.maximum(column + right, 0)
            leaving = column + right == self.size
            following[action, :-1] = np.where(leaving, self.exit, target * width + subset)
            rewards[action, :-1] = _PAY * leaving
        places = {goods: index for index, goods in enumerate(self.goods)}
        for rock, (rock_row, rock_column) in enumerate(self.rocks):
            here = states[cell == rock_row * self.size + rock_column]
            following[SAMPLE, here] = here[0] + np.array([places[goods - {rock}] for goods in self.goods])
            rewards[SAMPLE, here] = np.where(self.is_good[:, rock], _PAY, -_PAY)
            distance = np.hypot(row - rock_row, column - rock_column)
            right_answer = np.round(0.5 + 0.5 * 2 ** (-distance / (self.size // 2)), 6)
            says_good = np.where(self.is_good[subset, rock], right_answer, 1 - right_answer)
            sights[FIRST_CHECK + rock, :-1] = np.stack([np.zeros(self.exit), says_good, 1 - says_good], axis=1)
        labels = ["".join("G" if good else "b" for good in rocks) for rocks in self.is_good]
        starts = math.comb(len(self.rocks), self.good)
        rows = following.size
        return Model(
            csr_array((np.ones(rows), following.ravel(), np.arange(rows + 1)), (rows, self.exit + 1)),
            sights,
            rewards,
            csr_array((np.ones(starts), np.arange(starts), np.arange(starts + 1)), (starts, self.exit + 1)),
            states=[f"r{r}c{c}-{labels[i]}" for r, c, i in zip(row, column, subset, strict=True)] + ["exit"],
            actions=[*MOVES, "sample", *(f"check-{rock}" for rock in range(len(self.rocks)))],
            observations=["none", "good", "bad"],
            start_names=[f"good: {' '.join(map(str, sorted(goods))) or 'none'}" for goods in self.goods[:starts]],
        )


def _place(options: RockOptions) -> list[tuple[int, int]]:
    size, rocks = options.size, options.rocks
    count = rocks if isinstance(rocks, int) else len(rocks)
    if not 1 <= count <= _MOST_ROCKS:
        raise InputError(f"rocks: there may be 1 to {_MOST_ROCKS}, not {count}")
    if isinstance(rocks, int):
        if rocks >= size**2:
            raise InputError(f"rocks = {rocks}, but only {size**2 - 1} cells are free")
        order = np.argsort(derive_keys(options.rock_seed, "rocks", size**2 - 1), kind="stable")
        return [divmod(int(cell) + 1, size) for cell in order[:rocks]]
    for index, rock in enumerate(rocks):
        if not all(0 <= coordinate < size for coordinate in rock):
            raise InputError(f"the rock at {rock} is off the {size} × {size} grid")
        if rock in rocks[:index]:
            raise InputError(f"two rocks lie at {rock}")
    return rocks


def rock_sample(size: int = 3, rocks: int | Sequence[Any] = 2, good: int = 1, rock_seed: int = 0) -> Model:
    """RockSample on a square grid. ``rocks`` is a list of (row, column), or a count placed by ``rock_seed``."""
    options = {"size": size, "rocks": rocks, "good": good, "rock_seed": rock_seed}
    return RockField(parse(RockOptions, options, "rock_sample")).model()


class RockSample(ModelTask):
    """Check rocks from afar, sample the good ones, and leave eastward."""

    Options = RockOptions

    def build_model(self) -> Model:
        self.field = RockField(self.options)
        return self.field.model()

    def view(self) -> View:
        from decisiongym.envs.mepomdp.views.rocks import RockView

        return RockView(self)
