"""``PredatorPrey-v0``."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, option
from decisiongym.core.partner import Partner, parse_partner
from decisiongym.core.task import Form, Rules, View
from decisiongym.core.team import Keys, Pools, TeamOptions
from decisiongym.envs.teamwork import particles
from decisiongym.envs.teamwork.particles import BODIES, OBSTACLES, PREDATORS, PREY
from decisiongym.envs.teamwork.task import Teamwork, situation

# Predators may leave the arena. They would need 10⁵ steps to come near this bound.
_FARTHEST, _FARTHEST_START, _LONGEST_EPISODE = 1e5, 1e3, 100_000
_FIELDS = {"positions": (BODIES, 2), "velocities": (BODIES, 2), "landmarks": (OBSTACLES, 2)}

_STYLES = {
    "train": {
        "direct": {},
        "interceptor": {"lead": 0.4},
        "left flanker": {"lead": 0.2, "flank": 0.5},
        "noisy": {"lead": 0.2, "noise": 0.25},
    },
    "validation": {"long interceptor": {"lead": 0.7}, "close sentry": {"lead": 0.2, "reach": 0.8, "noise": 0.1}},
    "test": {
        "right flanker": {"lead": 0.2, "flank": -0.5},
        "encircler": {"lead": 0.3, "spread": 0.8},
        "sentry": {"lead": 0.4, "reach": 1.1},
    },
}


@dataclass(frozen=True)
class PredatorPreyOptions(TeamOptions):
    observation: str = option("bodies", "`bodies`: a predator's 16 numbers. `prey`: the prey's 14. `state`: all 20.")
    horizon: Count = option(100, "The step limit.")
    prey: Any = option("evader", "The scripted 'evader'; 'seat' for a fourth seat; or any agent, as for a partner.")


class PredatorPrey(Teamwork):
    """Three predators are paid while at least two of them are near a faster prey."""

    Options = PredatorPreyOptions
    frames_per_second = 10

    def prepare(self) -> None:
        prey = self.options.prey
        if self.options.horizon > _LONGEST_EPISODE:
            raise InputError(f"horizon = {self.options.horizon}: at most {_LONGEST_EPISODE:,}")
        prey = prey.lower() if isinstance(prey, str) and prey.lower() in ("evader", "seat") else parse_partner(prey)
        self.options = dataclasses.replace(self.options, prey=prey)
        self.seats = BODIES if prey == "seat" else PREDATORS
        self.action_space, self.horizon = spaces.Discrete(particles.ACTIONS), self.options.horizon

    @property
    def team_size(self) -> int:
        return PREDATORS

    @property
    def seat_names(self) -> list[str]:
        return [*super().seat_names[:PREDATORS], "prey_0"][: self.seats]

    def seat_space(self, seat: int, form: str) -> spaces.Space:
        return self.forms["prey" if seat == PREY and form == "bodies" else form].space

    def own_wrappers(self) -> list[Any]:
        return ["decisiongym.wrappers.teamwork.prey:Prey"] if isinstance(self.options.prey, Partner) else []

    @functools.cached_property
    def rules(self) -> Rules:
        mover = {"evader": particles.SCRIPTED, "seat": particles.SEATED}.get(self.options.prey, particles.WRAPPED)
        return Rules(particles.LANE, particles.ChaseParams(mover), particles.reset, particles.step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        def numbers(count: int) -> spaces.Box:
            return spaces.Box(-_FARTHEST, _FARTHEST, (count,))

        return {
            "bodies": Form(numbers(particles.FEATURES), particles.observe_bodies),
            "prey": Form(numbers(particles.PREY_FEATURES), particles.observe_as_prey),
            "state": Form(numbers(4 * BODIES + 2 * OBSTACLES), particles.observe_state, privileged=True),
        }

    def arrange(self, states: np.ndarray, chosen: np.ndarray, options: Mapping[str, Any]) -> None:
        given = {name: situation(options, name, shape, chosen) for name, shape in _FIELDS.items() if name in options}
        for name, values in given.items():
            if (np.abs(values) > _FARTHEST_START).any():
                raise InputError(f"{name} must lie within ±{_FARTHEST_START:g}")
        for name, values in given.items():
            states[name][chosen], states["arranged"][chosen, list(_FIELDS).index(name)] = values, True

    def default_partners(self) -> Pools:
        return {
            split: [{"name": "chaser", "label": label, **style} for label, style in styles.items()]
            for split, styles in _STYLES.items()
        }

    def to_record(self) -> dict[str, Any]:
        """A prey that is more than a name is left out, like such partners."""
        record = super().to_record()
        if isinstance(prey := self.options.prey, Partner) and not prey.is_scripted:
            del record["options"]["prey"]
        return record

    def identity(self) -> list[Any]:
        return [*super().identity(), getattr(self.options.prey, "digest", None)]

    def action_for_keys(self, keys: Keys, state: Any, seat: int) -> int:
        """Two keys at once take turns, since an action pushes along one axis."""
        if keys.x and (not keys.y or state["steps"] % 2):
            return 1 if keys.x > 0 else 2
        return {0: 0, 1: 3, -1: 4}[keys.y]

    def view(self) -> View:
        from decisiongym.envs.teamwork.views.chase import ChaseView

        return ChaseView(self.horizon)
