"""``Foraging-v0``."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.errors import InputError
from decisiongym.core.events import EventCounter
from decisiongym.core.options import Count, option
from decisiongym.core.task import Form, Rules, View
from decisiongym.core.team import Keys, Pools, TeamOptions
from decisiongym.envs.common import raster
from decisiongym.envs.teamwork.foraging import observations, pixels, rules
from decisiongym.envs.teamwork.foraging.events import ForagingEvents
from decisiongym.envs.teamwork.foraging.rules import HIGHEST_LEVEL, LEVEL, MOST_FOOD, MOST_LOADERS, ForagingParams
from decisiongym.envs.teamwork.task import MOST_SEATS, Styles, Teamwork, read_reset_option, scripted_pools

_FORAGER_STYLES: Styles = {
    "train": {
        "nearest": {"convention": "nearest"},
        "northernmost": {"convention": "first"},
        "largest": {"convention": "largest"},
    },
    "validation": {
        "nearest to the team": {"convention": "central"},
        "noisy": {"convention": "nearest", "noise": 0.3},
    },
    "test": {
        "southernmost": {"convention": "last"},
        "smallest": {"convention": "smallest"},
        "self-reliant": {"convention": "alone"},
    },
}
# Each reset option sets the lane's field of the same name, and this flag of ``lane.arranged``.
_KEEP_FLAGS = {"positions": rules.KEEP_POSITIONS, "levels": rules.KEEP_LEVELS, "food": rules.KEEP_FOOD}


@dataclass(frozen=True)
class ForagingOptions(TeamOptions):
    """The options of ``Foraging-v0``."""

    observation: str = option(
        "list",
        "The observation form: `list` is lbforaging's, `relative` gives the same as offsets from the player, "
        "`pixels` gives it as an image, and the privileged `state` is the list with full sight.",
    )
    size: Annotated[int, Field(ge=5, le=128)] = option(8, "The number of rows, and of columns.")
    players: Annotated[int, Field(ge=2, le=MOST_SEATS)] = option(3, "The number of players, each of which is a seat.")
    food: Annotated[int, Field(ge=1, le=MOST_FOOD)] = option(
        3, "The number of food items at the start, if there is room for them."
    )
    sight: Count | None = option(None, "How many cells away a player sees. With None it sees the whole field.")
    cooperative: bool = option(False, "Whether every item needs the three weakest players together.")
    horizon: Count = option(50, "The number of steps after which an episode is truncated.")


class Foraging(Teamwork[ForagingOptions]):
    """Level-based foraging: players load food together when their levels add up to its own.

    Observation:
        The form `list` has the row, column and level of the visible food, of the player itself and of the visible
        others, counted from the corner of its view and padded with (−1, −1, 0). `relative` gives the same as offsets
        from the player, with the nearest food first. `state` is the list with the whole field in sight. `pixels` is
        an 84 × 84 image of the player's view.

    Actions:
        Each player picks one of six: none, north, south, west, east and load. An invalid action counts as none, and
        all moves into a contested cell fail.

    Reward:
        The players next to an item load it when their levels add up to its own. Every seat then gets the item's level
        divided by the sum of all food levels at the start, so an episode pays at most 1.

    Ending:
        An episode terminates when the food is gone, and is truncated after `horizon` steps.

    Verified:
        Forty episodes recorded from lbforaging 2.0 replay step for step, and the tests also run that package side by
        side with this task.

    Departures:
        The step limit truncates, where lbforaging terminates. A reset does not depend on the episode before. Every
        seat gets the team's reward, and lbforaging's own reward for a player is `info["own_reward"]`.
    """

    Options = ForagingOptions
    frames_per_second = 4
    button = "load"

    def prepare(self) -> None:
        options = self.options
        self.seats = options.players
        self.horizon = options.horizon
        self.action_space = spaces.Discrete(rules.ACTION_COUNT)
        self._highest_food_level = HIGHEST_LEVEL * min(MOST_LOADERS, self.seats)
        sight = min(options.sight or options.size, options.size)
        self._params = ForagingParams(options.size, options.players, options.food, sight, options.cooperative)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        pictures = raster.grid_forms(pixels.observe, pixels.cells_across(self._params), self.options.observation)
        return observations.forms(self._params, self._highest_food_level) | pictures

    @functools.cached_property
    def rules(self) -> Rules:
        return Rules(rules.ForagingLane.dtype(), self._params, rules.reset, rules.step)

    def arrange(self, states: np.ndarray, chosen: np.ndarray, options: Mapping[str, Any]) -> None:
        """Take the reset options ``positions``, ``levels``, and ``food`` as (row, column, level)."""
        edge = self.options.size - 1
        given = {}
        if "positions" in options:
            given["positions"] = _read_whole_numbers(options, "positions", (self.seats, 2), chosen, 0, edge)
        if "levels" in options:
            given["levels"] = _read_whole_numbers(options, "levels", (self.seats,), chosen, 1, HIGHEST_LEVEL)
        if "food" in options:
            shape = (self._count_items(options["food"]), 3)
            highest = [edge, edge, self._highest_food_level]
            food = _read_whole_numbers(options, "food", shape, chosen, [0, 0, 1], highest)
            self._check_food_cells(food, given.get("positions"))
            given["food"] = self._sorted_and_padded(food)
        for name, values in given.items():
            states[name][chosen, : values.shape[1]] = values
            states["arranged"][chosen, _KEEP_FLAGS[name]] = True

    def _count_items(self, food: object) -> int:
        """Return how many items the option ``food`` lists. If it is no table, its shape is refused later."""
        shape = np.array(food, object).shape
        count = shape[-2] if len(shape) >= 2 else self.options.food
        if not 1 <= count <= self.options.food:
            raise InputError(f"food lists 1 to {self.options.food} items here, each as (row, column, level)")
        return count

    def _cell_numbers(self, entries: np.ndarray) -> np.ndarray:
        """Return the row-major number of each entry's cell. An entry begins with its row and column."""
        return entries[..., :LEVEL] @ [self.options.size, 1]

    def _check_food_cells(self, food: np.ndarray, positions: np.ndarray | None) -> None:
        food_cells = self._cell_numbers(food)
        if (np.diff(np.sort(food_cells)) == 0).any():
            raise InputError("two items of food share a cell")
        if positions is not None:
            player_cells = self._cell_numbers(positions)
            if (player_cells[:, :, None] == food_cells[:, None]).any():
                raise InputError("a player stands on food")
        if food.shape[1] + self.seats > self.options.size**2:
            raise InputError("the food leaves the players no room")

    def _sorted_and_padded(self, food: np.ndarray) -> np.ndarray:
        """Return each lane's food in row-major order, and then empty entries up to the task's number of items."""
        lanes, items, _ = food.shape
        order = np.argsort(self._cell_numbers(food))
        padded = np.tile([-1, -1, 0], (lanes, self.options.food, 1))
        padded[:, :items] = np.take_along_axis(food, order[..., None], axis=1)
        return padded

    def event_counter(self) -> EventCounter:
        return ForagingEvents(self.options.food)

    def default_partners(self) -> Pools:
        return scripted_pools("forager", _FORAGER_STYLES)

    def action_for_keys(self, keys: Keys, state: Any, seat: int) -> int:
        if keys.button:
            return rules.LOAD
        if keys.y:
            return rules.NORTH if keys.y > 0 else rules.SOUTH
        if keys.x:
            return rules.EAST if keys.x > 0 else rules.WEST
        return rules.NONE

    def view(self) -> View:
        from decisiongym.envs.teamwork.foraging.view import ForagingView

        return ForagingView(self._params, self.horizon)


def _read_whole_numbers(
    options: Mapping[str, Any],
    name: str,
    shape: tuple[int, ...],
    chosen: np.ndarray,
    low: int | list[int],
    high: int | list[int],
) -> np.ndarray:
    values = read_reset_option(options, name, shape, chosen)
    if (values % 1).any() or (values < low).any() or (values > high).any():
        raise InputError(f"{name} holds whole numbers from {low} to {high}, not {options[name]!r:.80}")
    return values
