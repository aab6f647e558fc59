"""``Kitchen-v0``."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.events import EventCounter
from decisiongym.core.options import NonNegative, option
from decisiongym.core.task import Form, Rules, View
from decisiongym.core.team import Keys, Pools, TeamOptions, TeamTask
from decisiongym.envs.common import raster
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.events import KitchenEvents
from decisiongym.envs.kitchen.observations import compact, lossless, pixels, state
from decisiongym.envs.kitchen.pools import default_pools
from decisiongym.envs.kitchen.reader import as_layout
from decisiongym.envs.kitchen.rules import KitchenLane, KitchenParams, reset, step


@dataclass(frozen=True)
class KitchenOptions(TeamOptions):
    """The options of ``Kitchen-v0``."""

    observation: str = option(
        "lossless",
        "The observation form: Overcooked-AI's `lossless` grid, the `compact` features for fast learners, "
        "an image as `pixels`, or the privileged `state`.",
    )
    layout: Any = option(
        "cramped_room", "The floor plan and its recipes: a built-in name, a .layout file, or a list of rows."
    )
    cooking: Literal["auto", "manual"] = option(
        "auto",
        "When a pot starts to cook: at three ingredients (`auto`), "
        "or when a cook with empty hands interacts with it (`manual`).",
    )
    horizon: Annotated[int, Field(ge=1, le=2_000_000_000)] = option(
        400, "The number of steps after which an episode is truncated."
    )
    shaping: bool | NonNegative = option(
        False,
        "Whether to add to the team's reward 3 for potting, 3 for a useful dish and 5 for taking soup. "
        "A number scales these.",
    )
    event_rewards: dict[str, float] | None = option(
        None, "What a cook alone is paid for each of its own events, by the event's name."
    )
    task_weight: float = option(1.0, "The factor by which the value of a delivered soup is multiplied.")


class Kitchen(TeamTask[KitchenOptions]):
    """Two cooks make soup, step for step as in Overcooked-AI.

    Observation:
        Each form shows the whole kitchen, with the observing cook first. `lossless` is Overcooked-AI's encoding of
        width × height × 26 bytes. `compact` is a vector of features in [0, 1], without the clock. `state` lists the
        cooks, pots and counters as integers. `pixels` is an 84 × 84 image of all that `lossless` holds.

    Actions:
        Each cook picks one of six: north, south, east, west, stay and interact. Interactions come first, by seat, and
        then movement and cooking. A shared target or a swap blocks both cooks, who still turn.

    Reward:
        Both seats get the value of each soup that is served. On the built-in layouts, three onions cook for 20 ticks
        and pay 20. The options `shaping`, `event_rewards` and `task_weight` add to this or scale it.

    Ending:
        An episode never terminates. It is truncated after `horizon` steps.

    Verified:
        Eleven episodes recorded from Overcooked-AI, under both cooking rules, are equal at each step in state, reward,
        shaping and every recorded encoding. In 76 games that people played, every delivery falls on its step.

    Departures:
        A soup does not remember the order of its ingredients, which has no effect. `shaping` is paid to both cooks,
        where Overcooked-AI's trainer pays each its own. Automatic cooking accepts a layout with some orders of fewer
        than three ingredients, which then cannot be made.
    """

    Options = KitchenOptions
    setting = "kitchen"
    info_fields = ("own_reward", "own_shaping", "events")
    seat_info_fields = info_fields
    frames_per_second = 6
    button = "interact"
    seats = codes.COOKS

    def prepare(self) -> None:
        self.layout = as_layout(self.options.layout)
        self.loaded["layout"] = self.layout
        self.action_space = spaces.Discrete(codes.ACTION_COUNT)
        self.horizon = self.options.horizon
        for rewards in self._event_rewards():
            for event in rewards:
                if event not in codes.EVENTS:
                    raise InputError(f"event_rewards: {unknown_name('event', event, codes.EVENTS)}")
        self._check_cooking_rule()

    def _event_rewards(self) -> Sequence[Mapping[str, float]]:
        """One table for both cooks, or one for each."""
        given = self.options.event_rewards or {}
        return [given] if isinstance(given, Mapping) else given

    def _check_cooking_rule(self) -> None:
        automatic = self.options.cooking == "auto"
        if self.layout.table.get("old_dynamics", automatic) != automatic:
            raise InputError(f"the layout's old_dynamics asks for another rule than cooking={self.options.cooking!r}")
        if automatic and not self.layout.values[codes.FULL_SOUPS].any():
            raise InputError("no order has three ingredients, so cooking='auto' cannot make one: use cooking='manual'")

    @functools.cached_property
    def rules(self) -> Rules:
        layout = self.layout
        options = self.options
        ranks = np.zeros(len(layout.tiles), np.int64)
        for cells in (layout.floor, layout.pots):
            ranks[cells] = np.arange(len(cells))
        event_rewards = [rewards.get(event, 0) for rewards in self._event_rewards() for event in codes.EVENTS]
        params = KitchenParams(
            tiles=layout.tiles,
            offsets=layout.offsets,
            floor_size=len(layout.floor),
            pots=layout.pots,
            counters=layout.counters,
            ranks=ranks,
            values=layout.values,
            times=layout.times,
            start=layout.start,
            automatic=options.cooking == "auto",
            task_weight=float(options.task_weight),
            shaping_weight=float(options.shaping),
            shaping=layout.shaping,
            event_rewards=np.array(event_rewards, float),
            horizon=self.horizon,
            backdrop=lossless.backdrop(layout),
        )
        return Rules(KitchenLane.dtype(), params, reset, step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        return {
            "lossless": lossless.form(self.layout),
            "compact": compact.form(self.layout),
            "state": state.form(self.layout, self.horizon),
            **raster.grid_forms(pixels.observe, max(self.layout.width, self.layout.height), self.options.observation),
        }

    def conditions(self) -> dict[str, Any]:
        """What demonstrations must share with this task. Start cells, the horizon and added rewards may differ."""
        layout = self.layout
        soups = codes.FULL_SOUPS if self.options.cooking == "auto" else list(codes.RECIPES)
        recipes = []
        for soup in soups:
            onions, tomatoes = codes.RECIPES[soup]
            if not tomatoes or codes.TOMATOES in layout.tiles:
                recipes.append([onions, tomatoes, layout.values[soup], layout.times[soup]])
        return {
            "cooking": self.options.cooking,
            "layout": [row.replace("1", " ").replace("2", " ") for row in layout.rows],
            "recipes": recipes,
        }

    def pool_conditions(self) -> dict[str, Any]:
        """The horizon and added rewards may differ."""
        return self.conditions() | {"start": self.layout.start}

    def for_scoring(self) -> Self:
        return self.replace(shaping=False, event_rewards=None, task_weight=1.0)

    def event_counter(self) -> EventCounter:
        return KitchenEvents()

    def default_partners(self) -> Pools:
        return default_pools()

    def action_for_keys(self, keys: Keys, state: Any, seat: int) -> int:
        if keys.button:
            return codes.INTERACT
        # The keyboard's y points up, and the kitchen's down.
        pressed = [move for move, (x, y) in enumerate(codes.DIRECTIONS) if x * keys.x > 0 or y * keys.y < 0]
        # Of two keys, the one for a direction that the cook does not yet face is the newer.
        return max(pressed, key=lambda move: move != state["facing"][seat], default=codes.STAY)

    def view(self) -> View:
        from decisiongym.envs.kitchen.view import KitchenView

        return KitchenView(self.layout, self.horizon)
