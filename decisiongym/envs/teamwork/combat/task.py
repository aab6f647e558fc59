"""``Combat-v0``."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.errors import InputError
from decisiongym.core.options import option
from decisiongym.core.task import Form, Rules, View
from decisiongym.core.team import Keys, Pools, TeamOptions
from decisiongym.envs.common import raster
from decisiongym.envs.teamwork.combat import observations, pixels, world
from decisiongym.envs.teamwork.combat.rules import reset, step
from decisiongym.envs.teamwork.task import Styles, Teamwork, read_reset_option, scripted_pools

_FIGHTER_STYLES: Styles = {
    "train": {
        "closest": {"focus": "closest"},
        "weakest": {"focus": "weakest"},
        "first, kiting": {"focus": "first", "kite": 5.0},
        "closest, cautious": {"focus": "closest", "retreat": 0.4},
    },
    "validation": {
        "closest, kiting": {"focus": "closest", "kite": 4.0},
        "first, cautious": {"focus": "first", "retreat": 0.6},
    },
    "test": {
        "last": {"focus": "last"},
        "weakest, kiting": {"focus": "weakest", "kite": 6.0},
        "strongest, cautious": {"focus": "strongest", "retreat": 0.25},
    },
}


@dataclass(frozen=True)
class CombatOptions(TeamOptions):
    """The options of ``Combat-v0``."""

    observation: str = option(
        "units",
        "The observation form: `units` is what a unit sees, `pixels` the same as an image, "
        "and the privileged `state` has every unit.",
    )
    scenario: Literal["3m", "3s_vs_5z", "5m_vs_6m", "8m_vs_9m", "10m_vs_11m"] = option(
        "3m", "The team, and then the enemies if they differ: so many marines (m), stalkers (s) or zealots (z)."
    )
    horizon: Annotated[int, Field(ge=1, le=100_000)] = option(
        100, "The number of steps after which an episode is truncated."
    )
    fixed_noise: Annotated[float, Field(ge=0, lt=1)] | None = option(
        None,
        "A number that stands for every uniform draw after the start, to compare simulators. None: they are drawn.",
    )


class Combat(Teamwork[CombatOptions]):
    """A squad fights scripted enemies on an open field, by the rules of SMAX, JaxMARL's stand-in for StarCraft.

    Observation:
        13 numbers for each other unit, with teammates first: its health, offset, last move, last attack, cooldown and
        kind. They are zero for a unit that is dead or out of sight. Then 10 of its own: health, position, cooldown and
        kind. A dead unit observes zeros. The form `state` has every unit, and the seat. `pixels` is an 84 × 84 image
        of what the unit sees.

    Actions:
        North, east, south, west, stop, and an attack on each enemy. An action lasts half a second. `action_masks()`
        and `info["action_mask"]` rule out attacks on enemies that are dead or out of range, and leave the dead only
        stop. Such an action is still accepted: the unit stands still, and fires if its target comes into range.

    Reward:
        Every seat, living or dead, gets the mean share of their health that the enemies lost in the step, and 1 for
        winning. So a won battle returns 2.

    Ending:
        An episode terminates when a side has no unit left, and a unit that touches the border dies. It is truncated
        after `horizon` steps.

    Verified:
        With the noise fixed, whole battles in all five scenarios match JaxMARL 0.2's `HeuristicEnemySMAX` step for
        step: positions, health, observations, states, masks, rewards and endings.

    Departures:
        SMAX's limit of 100 steps lets a battle run for 101, and ours is exact. SMAX has no `8m_vs_9m`, and computes in
        single precision. Returns do not compare with those in StarCraft itself.
    """

    info_fields = ("own_reward", "action_mask")
    seat_info_fields = info_fields
    frames_per_second = 4
    button = "attack"
    may_lose = False
    winning_return = 1 + world.WIN_BONUS

    def prepare(self) -> None:
        team, enemies = world.SCENARIOS[self.options.scenario]
        self.seats = len(team)
        self.units = np.array(team + enemies, world.Unit.dtype())
        """A ``Unit`` for each of the team's seats, and then for each enemy."""
        self.action_space = spaces.Discrete(world.FIRST_ATTACK + len(enemies))
        self.horizon = self.options.horizon

    @functools.cached_property
    def _params(self) -> world.CombatParams:
        fixed_noise = world.DRAWN if self.options.fixed_noise is None else self.options.fixed_noise
        return world.CombatParams(self.units, self.seats, fixed_noise)

    @functools.cached_property
    def rules(self) -> Rules:
        units = len(self.units)
        numbers = dict.fromkeys(("health", "cooldowns", "actions", "hits"), (units,))
        points = dict.fromkeys(("positions", "waypoints", "pushes"), (units, 2))
        mask = (self.seats, spaces.flatdim(self.action_space))
        return Rules(world.CombatLane.dtype(action_mask=mask, **numbers, **points), self._params, reset, step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        return observations.forms(self._params, self.horizon) | {"pixels": raster.form(pixels.observe)}

    def action_masks(self, states: np.ndarray) -> np.ndarray:
        return states["action_mask"].astype(bool)

    def arrange(self, states: np.ndarray, chosen: np.ndarray, options: Mapping[str, Any]) -> None:
        """Take the reset option ``positions``, with the team's first."""
        if "positions" not in options:
            return
        positions = read_reset_option(options, "positions", (len(self.units), 2), chosen)
        if ((positions <= 0) | (positions >= world.FIELD_SIZE)).any():
            raise InputError(f"positions must lie inside the field, between 0 and {world.FIELD_SIZE:g}")
        states["positions"][chosen] = positions
        states["is_arranged"][chosen] = True

    def default_partners(self) -> Pools:
        return scripted_pools("fighter", _FIGHTER_STYLES)

    def action_for_keys(self, keys: Keys, state: Any, seat: int) -> int:
        """The button attacks the closest enemy in range. Without a key the unit goes on attacking, if it can."""
        in_range = state["action_mask"][seat, world.FIRST_ATTACK :].astype(bool)
        if keys.button and in_range.any():
            distances = np.linalg.norm(state["positions"][self.seats :] - state["positions"][seat], axis=1)
            return world.FIRST_ATTACK + int(np.where(in_range, distances, np.inf).argmin())
        if keys.x or keys.y:
            return world.move_towards(keys.x, keys.y)
        last_action = int(state["actions"][seat])
        return last_action if last_action > world.STOP and state["action_mask"][seat, last_action] else world.STOP

    def view(self) -> View:
        from decisiongym.envs.teamwork.combat.view import CombatView

        return CombatView(self.units, self.seats, self.horizon)
