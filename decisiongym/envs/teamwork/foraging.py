"""``Foraging-v0``."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, option
from decisiongym.core.task import Form, Rules, View
from decisiongym.core.team import Keys, Pools, TeamOptions
from decisiongym.envs.teamwork import foraging_rules as orchard
from decisiongym.envs.teamwork.foraging_rules import HIGHEST_LEVEL, LEVEL, LOADERS_NEEDED, MOST_FOOD
from decisiongym.envs.teamwork.task import MOST_SEATS, Teamwork, situation

_STYLES: dict[str, dict[str, dict[str, Any]]] = {
    "train": {
        "nearest": {"convention": "nearest"},
        "northernmost": {"convention": "first"},
        "largest": {"convention": "largest"},
    },
    "validation": {"nearest to the team": {"convention": "central"}, "noisy": {"convention": "nearest", "noise": 0.3}},
    "test": {
        "southernmost": {"convention": "last"},
        "smallest": {"convention": "smallest"},
        "self-reliant": {"convention": "alone"},
    },
}


@dataclass(frozen=True)
class ForagingOptions(TeamOptions):
    observation: str = option("list", "`list`: lbforaging's. `relative`: as offsets. `state`: with full sight.")
    size: Annotated[int, Field(ge=5, le=128)] = option(8, "Rows and columns.")
    players: Annotated[int, Field(ge=2, le=MOST_SEATS)] = option(3, "Seats.")
    food: Annotated[int, Field(ge=1, le=MOST_FOOD)] = option(3, "Items at the start, if there is room for them.")
    sight: Count | None = option(None, "How many cells away a player sees. None: the size.")
    cooperative: bool = option(False, "Whether every item needs the three weakest players together.")
    horizon: Count = option(50, "The step limit.")


class Foraging(Teamwork):
    """Level-based foraging: players load food together when their levels add up to its own."""

    Options = ForagingOptions
    frames_per_second = 4
    button = "load"

    def prepare(self) -> None:
        self.seats, self.horizon = self.options.players, self.options.horizon
        self.action_space = spaces.Discrete(orchard.LOAD + 1)
        self._highest_food = HIGHEST_LEVEL * min(LOADERS_NEEDED, self.seats)

    @functools.cached_property
    def _params(self) -> orchard.OrchardParams:
        own = self.options
        return orchard.OrchardParams(
            own.size, own.players, own.food, min(own.sight or own.size, own.size), own.cooperative
        )

    @functools.cached_property
    def rules(self) -> Rules:
        return Rules(orchard.LANE, self._params, orchard.reset, orchard.step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        edge, levels = self.options.size - 1, [self._highest_food] * self.options.food + [HIGHEST_LEVEL] * self.seats

        def box(low: list[int], high: list[int], after: list[int]) -> spaces.Box:
            highs = [value for level in levels for value in (*high, level, *after)]
            return spaces.Box(np.array(low * len(levels), np.float32), np.array(highs, np.float32))

        plain = box([-1, -1, 0], [edge, edge], [])
        return {
            "list": Form(plain, orchard.observe_list),
            "relative": Form(box([-edge, -edge, -1, -1, 0, 0], [edge, edge, 1, 1], [1]), orchard.observe_relative),
            "state": Form(plain, orchard.observe_state, privileged=True),
        }

    def arrange(self, states: np.ndarray, chosen: np.ndarray, options: Mapping[str, Any]) -> None:
        edge, given = self.options.size - 1, {}
        items = np.shape(np.array(options.get("food", ()), object))[-2:-1] or (self.options.food,)
        if not 1 <= items[0] <= self.options.food:
            raise InputError(f"food lists 1 to {self.options.food} items here, each as (row, column, level)")
        for name, shape, low, high in (
            ("positions", (self.seats, 2), 0, edge),
            ("levels", (self.seats,), 1, HIGHEST_LEVEL),
            ("food", (*items, 3), [0, 0, 1], [edge, edge, self._highest_food]),
        ):
            if name in options:
                given[name] = values = situation(options, name, shape, chosen)
                if (values % 1).any() or (values < low).any() or (values > high).any():
                    raise InputError(f"{name} holds whole numbers from {low} to {high}, not {options[name]!r:.80}")
        if "food" in given:
            given["food"] = self._sorted_food(given["food"], given.get("positions"))
        for place, name in enumerate(("positions", "levels", "food")):
            if name in given:
                states[name][chosen, : given[name].shape[1]], states["arranged"][chosen, place] = given[name], True

    def _sorted_food(self, food: np.ndarray, positions: np.ndarray | None) -> np.ndarray:
        size = self.options.size
        cells = food[..., :LEVEL] @ [size, 1]
        if (np.diff(np.sort(cells)) == 0).any():
            raise InputError("two items of food share a cell")
        if positions is not None and ((positions @ [size, 1])[:, :, None] == cells[:, None]).any():
            raise InputError("a player stands on food")
        if food.shape[1] + self.seats > size**2:
            raise InputError("the food leaves the players no room")
        padded = np.tile([-1, -1, 0], (len(food), self.options.food, 1))
        padded[:, : food.shape[1]] = np.take_along_axis(food, np.argsort(cells)[..., None], axis=1)
        return padded

    def default_partners(self) -> Pools:
        return {
            split: [{"name": "forager", "label": label, **style} for label, style in styles.items()]
            for split, styles in _STYLES.items()
        }

    def action_for_keys(self, keys: Keys, state: Any, seat: int) -> int:
        if keys.button:
            return orchard.LOAD
        return {1: orchard.NORTH, -1: orchard.SOUTH}.get(keys.y) or {-1: orchard.WEST, 1: orchard.EAST}.get(keys.x, 0)

    def view(self) -> View:
        from decisiongym.envs.teamwork.views.orchard import OrchardView

        return OrchardView(self._params, self.horizon)
