"""``Kitchen-v0``."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.options import NonNegative, option
from decisiongym.core.task import Form, Rules, View
from decisiongym.core.team import Keys, Pools, TeamOptions, TeamTask
from decisiongym.envs.kitchen import codes, observations, rules
from decisiongym.envs.kitchen.pools import default_pools
from decisiongym.envs.kitchen.reader import as_layout


@dataclass(frozen=True)
class KitchenOptions(TeamOptions):
    observation: str = option("lossless", "`lossless`, `compact` for fast learners, or the privileged `state`.")
    layout: Any = option("cramped_room", "A built-in name, a .layout file, or a list of rows.")
    cooking: Literal["auto", "manual"] = option(
        "auto", "A pot starts at three ingredients, or when a cook with empty hands interacts with it."
    )
    horizon: Annotated[int, Field(ge=1, le=2_000_000_000)] = option(400, "Steps until an episode is truncated.")
    shaping: bool | NonNegative = option(
        False, "Add to the team's reward 3 for potting, 3 for a useful dish and 5 for taking soup. A number scales it."
    )
    event_rewards: dict[str, float] | None = option(None, "What a cook alone is paid for each of its own events.")
    task_weight: float = option(1.0, "What the value of a delivered soup is multiplied by.")


class Kitchen(TeamTask[KitchenOptions]):
    """Two cooks make soup, step for step as in Overcooked-AI."""

    setting = "kitchen"
    info_fields = seat_info_fields = ("own_reward", "own_shaping", "events")
    frames_per_second = 6
    button = "interact"
    seats = rules.COOKS

    def prepare(self) -> None:
        options = self.options
        self.layout = self.loaded["layout"] = as_layout(options.layout)
        self.action_space, self.horizon = spaces.Discrete(codes.INTERACT + 1), options.horizon
        for event in options.event_rewards or {}:
            if event not in codes.EVENTS:
                raise InputError(f"event_rewards: {unknown_name('event', event, codes.EVENTS)}")
        automatic = options.cooking == "auto"
        if self.layout.table.get("old_dynamics", automatic) != automatic:
            raise InputError(f"the layout's old_dynamics asks for another rule than cooking={options.cooking!r}")
        full = [soup for soup, parts in codes.RECIPES.items() if sum(parts) == codes.POT_SIZE]
        if automatic and not self.layout.values[full].any():
            raise InputError("no order has three ingredients, so cooking='auto' cannot make one: use cooking='manual'")

    @functools.cached_property
    def rules(self) -> Rules:
        layout, options = self.layout, self.options
        ranks = np.zeros(len(layout.tiles), np.int64)
        for cells in (layout.floor, layout.pots):
            ranks[cells] = np.arange(len(cells))
        params = rules.KitchenParams(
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
            event_rewards=np.array([(options.event_rewards or {}).get(event, 0) for event in codes.EVENTS], float),
            horizon=self.horizon,
            backdrop=observations.backdrop(layout),
        )
        return Rules(rules.LANE, params, rules.reset, rules.step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        return observations.forms(self.layout, self.horizon)

    def conditions(self) -> dict[str, Any]:
        """What demonstrations must share with this task. Start cells, the horizon and added rewards may differ."""
        layout = self.layout
        cookable = [
            soup for soup, (_, tomatoes) in codes.RECIPES.items() if not tomatoes or codes.TOMATOES in layout.tiles
        ]
        if self.options.cooking == "auto":
            cookable = [soup for soup in cookable if sum(codes.RECIPES[soup]) == codes.POT_SIZE]
        return {
            "cooking": self.options.cooking,
            "layout": [row.replace("1", " ").replace("2", " ") for row in layout.rows],
            "recipes": [[*codes.RECIPES[soup], layout.values[soup], layout.times[soup]] for soup in cookable],
        }

    def default_partners(self) -> Pools:
        return default_pools()

    def action_for_keys(self, keys: Keys, state: Any, seat: int) -> int:
        if keys.button:
            return codes.INTERACT
        wanted = [way for way, (x, y) in enumerate(codes.DIRECTIONS) if x * keys.x > 0 or y * keys.y < 0]
        # Of two keys, the one that is not the way the cook already faces is the newer.
        return max(wanted, key=lambda way: way != state["facing"][seat], default=codes.STAY)

    def view(self) -> View:
        from decisiongym.envs.kitchen.view import KitchenView

        return KitchenView(self.layout, self.horizon)
