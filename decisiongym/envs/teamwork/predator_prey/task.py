"""``PredatorPrey-v0`` and ``PredatorPrey-v1``."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from decisiongym.core.errors import InputError
from decisiongym.core.events import EventCounter
from decisiongym.core.options import Count, option
from decisiongym.core.partner import Partner, parse_partner
from decisiongym.core.shipped import TaskWithTrainedPools
from decisiongym.core.task import Form, Rules, View
from decisiongym.core.team import Keys, Pools, TeamOptions
from decisiongym.envs.common import raster
from decisiongym.envs.teamwork.predator_prey import observations, pixels, trained_prey, world
from decisiongym.envs.teamwork.predator_prey.events import PredatorEvents
from decisiongym.envs.teamwork.predator_prey.rules import reset, step
from decisiongym.envs.teamwork.predator_prey.world import BODIES, OBSTACLES, PREDATORS, PREY
from decisiongym.envs.teamwork.task import Styles, Teamwork, read_reset_option, scripted_pools

# Within these limits, no body gets beyond the bounds of the observation spaces.
_FARTHEST_START = 1e3
_LONGEST_EPISODE = 100_000

_BUILT_IN_PREY = {"evader": world.SCRIPTED, "seat": world.SEATED}
# Each reset option sets the lane's field of the same name, and this flag of ``lane.arranged``.
_KEEP_FLAGS = {
    "positions": world.KEEP_POSITIONS,
    "velocities": world.KEEP_VELOCITIES,
    "landmarks": world.KEEP_LANDMARKS,
}
_OPTION_SHAPES = {"positions": (BODIES, 2), "velocities": (BODIES, 2), "landmarks": (OBSTACLES, 2)}

_CHASER_STYLES: Styles = {
    "train": {
        "direct": {},
        "interceptor": {"lead": 0.4},
        "left flanker": {"lead": 0.2, "flank": 0.5},
        "noisy": {"lead": 0.2, "noise": 0.25},
    },
    "validation": {
        "long interceptor": {"lead": 0.7},
        "close sentry": {"lead": 0.2, "reach": 0.8, "noise": 0.1},
    },
    "test": {
        "right flanker": {"lead": 0.2, "flank": -0.5},
        "encircler": {"lead": 0.3, "spread": 0.8},
        "sentry": {"lead": 0.4, "reach": 1.1},
    },
}


@dataclass(frozen=True)
class PredatorPreyOptions(TeamOptions):
    """The options of ``PredatorPrey-v0``."""

    observation: str = option(
        "bodies",
        "The observation form: `bodies` is a predator's 16 numbers, `prey` the prey's 14, `pixels` an image, "
        "and the privileged `state` all 20 of the world.",
    )
    horizon: Count = option(100, "The number of steps after which an episode is truncated.")
    prey: Any = option(
        "evader",
        "Who moves the prey: the scripted `evader`, a fourth `seat`, or any agent, given as a partner is.",
    )


class PredatorPrey(Teamwork[PredatorPreyOptions]):
    """Three predators are paid while at least two of them are near a faster prey.

    Observation:
        A predator observes 16 numbers: its own velocity and position; the two obstacles, the other predators and the
        prey relative to it; and the prey's velocity. The prey observes the first 14 of its own such numbers. The form
        `state` has every position and velocity, and `pixels` is an 84 × 84 image of the positions.

    Actions:
        Each body picks one of five pushes: none, +x, −x, +y and −y.

    Reward:
        With c predators nearer than 0.225 to the prey, the team earns c if c is at least 2. It pays 0.01 times the sum
        of the three predators' distances to the prey. A prey in a fourth seat gets minus the team's reward.

    Ending:
        An episode never terminates. It is truncated after `horizon` steps.

    Verified:
        Two episodes recorded from the code of Wang et al. (2024) replay to within 1e-9 over their 100 steps.

    Departures:
        Their prey is a trained network and their partners are trained teams, where ours are scripted, so returns do
        not compare with theirs. The physics and the actions' numbers follow their fork of the particle environments,
        not mpe2.
    """

    Options = PredatorPreyOptions
    frames_per_second = 10
    prey_names: ClassVar[tuple[str, ...]] = tuple(_BUILT_IN_PREY)
    """The values of the option ``prey`` that name no agent."""

    def prepare(self) -> None:
        if self.options.horizon > _LONGEST_EPISODE:
            raise InputError(f"horizon = {self.options.horizon}: at most {_LONGEST_EPISODE:,}")
        prey = _parse_prey(self.options.prey, self.prey_names)
        self.options = dataclasses.replace(self.options, prey=prey)
        self.seats = BODIES if prey == "seat" else PREDATORS
        self.action_space = spaces.Discrete(world.ACTION_COUNT)
        self.horizon = self.options.horizon

    @property
    def team_size(self) -> int:
        return PREDATORS

    @property
    def seat_names(self) -> list[str]:
        names = super().seat_names
        if self.seats == BODIES:
            names[PREY] = "prey_0"
        return names

    def seat_space(self, seat: int, form: str) -> spaces.Space:
        if seat == PREY and form == "bodies":
            return self.forms["prey"].space
        return self.forms[form].space

    def own_wrappers(self) -> list[Any]:
        return ["prey"] if isinstance(self.options.prey, Partner) else []

    @functools.cached_property
    def rules(self) -> Rules:
        params = world.PredatorPreyParams(prey=_BUILT_IN_PREY.get(self.options.prey, world.WRAPPED))
        return Rules(world.PredatorPreyLane.dtype(), params, reset, step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        return observations.forms() | {"pixels": raster.form(pixels.observe)}

    def arrange(self, states: np.ndarray, chosen: np.ndarray, options: Mapping[str, Any]) -> None:
        """Take the reset options ``positions`` and ``velocities``, with the prey's last, and ``landmarks``."""
        given = {}
        for name, shape in _OPTION_SHAPES.items():
            if name in options:
                given[name] = read_reset_option(options, name, shape, chosen)
                if (np.abs(given[name]) > _FARTHEST_START).any():
                    raise InputError(f"{name} must lie within ±{_FARTHEST_START:g}")
        for name, values in given.items():
            states[name][chosen] = values
            states["arranged"][chosen, _KEEP_FLAGS[name]] = True

    def pool_conditions(self) -> dict[str, Any]:
        prey = self.options.prey
        return {"prey": prey.digest if isinstance(prey, Partner) else prey}

    def event_counter(self) -> EventCounter:
        return PredatorEvents()

    def default_partners(self) -> Pools:
        return scripted_pools("chaser", _CHASER_STYLES)

    def to_record(self) -> dict[str, Any]:
        """A prey that is more than a name is left out, as such partners are, since a model may hold pickle."""
        record = super().to_record()
        prey = self.options.prey
        if isinstance(prey, Partner) and not prey.is_scripted:
            del record["options"]["prey"]
        return record

    def identity(self) -> list[Any]:
        prey = self.options.prey
        prey_digest = prey.digest if isinstance(prey, Partner) else None
        return [*super().identity(), prey_digest]

    def action_for_keys(self, keys: Keys, state: Any, seat: int) -> int:
        """Two keys at once take turns, since an action pushes along one axis."""
        if keys.x and (not keys.y or state["steps"] % 2 == 1):
            return world.RIGHT if keys.x > 0 else world.LEFT
        if keys.y:
            return world.UP if keys.y > 0 else world.DOWN
        return world.NONE

    def view(self) -> View:
        from decisiongym.envs.teamwork.predator_prey.view import PredatorPreyView

        return PredatorPreyView(self.horizon)


@dataclass(frozen=True)
class PredatorPreyV1Options(PredatorPreyOptions):
    """The options of ``PredatorPrey-v1``."""

    prey: Any = option(
        "trained",
        "Who moves the prey: our `trained` network, the scripted `evader`, a fourth `seat`, "
        "or any agent, given as a partner is.",
    )


class PredatorPreyV1(TaskWithTrainedPools[PredatorPreyV1Options], PredatorPrey):
    """Three predators are paid while at least two of them are near a faster prey, which was trained to escape.

    Observation:
        A predator observes 16 numbers: its own velocity and position; the two obstacles, the other predators and the
        prey relative to it; and the prey's velocity. The prey observes the first 14 of its own such numbers. The form
        `state` has every position and velocity, and `pixels` is an 84 × 84 image of the positions.

    Actions:
        Each body picks one of five pushes: none, +x, −x, +y and −y. The prey takes the one that its network finds most
        probable.

    Reward:
        With c predators nearer than 0.225 to the prey, the team earns c if c is at least 2. It pays 0.01 times the sum
        of the three predators' distances to the prey. A prey in a fourth seat gets minus the team's reward.

    Ending:
        An episode never terminates. It is truncated after `horizon` steps.

    Verified:
        The physics is that of `PredatorPrey-v0`, step for step. The prey's actions match a forward pass in NumPy.
        Scripted and briefly trained teams earn about as little against it as against the prey of Wang et al. (2024).

    Departures:
        The prey is our own, with 64 units in each hidden layer where theirs has 128, and a team that trains for long
        can earn more against it. The physics and the actions' numbers follow their fork of the particle environments,
        not mpe2.
    """

    Options = PredatorPreyV1Options
    options: PredatorPreyV1Options
    setting = "teamwork-pools"
    prey_names = ("trained", *_BUILT_IN_PREY)

    @functools.cached_property
    def rules(self) -> Rules:
        if self.options.prey != "trained":
            return super().rules
        lane = trained_prey.TrainedPreyLane.dtype()
        return Rules(lane, trained_prey.shipped_network(), trained_prey.reset, trained_prey.step)


def _parse_prey(prey: object, names: tuple[str, ...]) -> str | Partner:
    if isinstance(prey, str) and prey.lower() in names:
        return prey.lower()
    return parse_partner(prey)
