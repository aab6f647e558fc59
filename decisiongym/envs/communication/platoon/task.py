"""``Platoon-v0``."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.errors import InputError
from decisiongym.core.options import Positive, Probability, checked, option
from decisiongym.core.partner import SPLITS
from decisiongym.core.reference import Reference
from decisiongym.core.task import Rules, View
from decisiongym.core.team import Pools
from decisiongym.envs.communication.platoon.bound import reward_bounds
from decisiongym.envs.communication.platoon.rules import (
    BOTH_GAINS,
    GREATEST_FACTOR,
    LEAST_FACTOR,
    STEPS,
    PlatoonLane,
    PlatoonParams,
    adaptive_step,
    reset,
    step,
)
from decisiongym.envs.communication.task import BUDGET, Communication, CommunicationOptions, Penalty, Ranges, Seats

SCORED_FACTORS = (1.6, 2.0, 2.4)

# A car that starts above the top speed drops to it in one step, which is up to 30 times the usual acceleration.
_LEAST_FEATURES = np.array([-1, -2, -2, -2, -30], np.float32)
_GREATEST_FEATURES = np.array([1.5, 2, 2, 120, 1], np.float32)

Factor = Annotated[float, Field(ge=LEAST_FACTOR, le=GREATEST_FACTOR)]


@dataclass(frozen=True)
class PlatoonOptions(CommunicationOptions):
    """The options of ``Platoon-v0``."""

    ranges: Ranges = option((0, 1, 2, 4, 7), "The numbers of hops that an adaptive seat chooses among, rising.")
    budget: Probability = option(0.1, "The mean cost that is allowed.")
    penalty: Penalty | None = option(
        None, "What the score loses for each unit of mean cost above the budget. None: the size of the bound."
    )
    cars: Seats = option(8, "The number of cars behind the lead vehicle.")
    scenario: Literal["catch-up", "slow-down"] = option(
        "catch-up", "Whether the first car starts far behind, or all start fast behind a lead vehicle that slows."
    )
    hold: Annotated[int, Field(ge=1, le=STEPS)] = option(5, "How many steps of 0.1 s a decision lasts.")
    crash_limit: Positive | None = option(None, "The most that a crash is charged, for training. None: no limit.")


class Platoon(Communication[PlatoonOptions]):
    """Cars follow a lead vehicle, and choose their cruise control's gains to hold a gap of 20 m at 15 m/s.

    Observation:
        The phase, which is 0 for listening and 1 for acting; the car's own five features; its place, one-hot; and for
        each other car its features and a 1 if it is heard, or else zeros. Those begin with the car behind, and end
        with the one in front. The features are the errors of the speed from 15 m/s, from the car in front and from
        the speed that suits the gap; the error of the gap; and the acceleration. The form `state` has every car's
        features, and the time.

    Actions:
        A pair: the index of a range, which counts while listening, and the gains, which count while acting. Those are
        none, the gap's, the speed's, or both. With a fixed `range` there is no listening step, and the action is the
        gains alone.

    Reward:
        For each step of the world, the team pays the sum over the cars of (gap − 20)² + (speed − 15)² +
        0.1·acceleration². A listening step pays 0. `info["cost"]` is the share of the other cars within a car's range,
        and is no part of the reward.

    Ending:
        An episode is truncated after 600 steps of the world. It terminates when a gap falls below 1 m, and the team
        then pays 1,000 for each car and each step that is left, that one included.

    Verified:
        Five episodes recorded from the code of Chu et al. (2020) replay to within 1e-6, and crash in the same step.
        The bounds agree with a separate program's.

    Departures:
        The listening step, the observed place and the option `hold` are ours. A crash is charged at once, where their
        code charges it step by step.
    """

    frames_per_second = 16

    def prepare(self) -> None:
        self.feature_space = spaces.Box(_LEAST_FEATURES, _GREATEST_FEATURES)
        self.world_actions = BOTH_GAINS + 1
        self.decisions = math.ceil(STEPS / self.options.hold)
        self.world_steps = STEPS
        places = np.arange(self.options.cars)
        self.connect(np.abs(np.subtract.outer(places, places)), shows_place=True)

    @property
    def _slows_down(self) -> bool:
        return self.options.scenario == "slow-down"

    @functools.cached_property
    def rules(self) -> Rules:
        params = PlatoonParams(self.channel, self._slows_down, self.options.hold, self.options.crash_limit or math.inf)
        cars = (self.seats,)
        lane = self.lane_dtype(PlatoonLane, gaps=cars, speeds=cars, accelerations=cars)
        return Rules(lane, params, reset, adaptive_step if self.is_adaptive else step)

    def arrange(self, states: np.ndarray, chosen: np.ndarray, options: Mapping[str, Any]) -> None:
        """Take the reset option ``factor``, which is one number or one for each lane."""
        if options.get("factor") is None:
            return
        factors = np.array(checked(Factor | list[Factor], options["factor"], "factor"))
        if factors.shape not in ((), chosen.shape):
            raise InputError(f"factor has {len(factors)} numbers, and there are {len(chosen)} lanes")
        states["arranged_factor"][chosen] = np.broadcast_to(factors, chosen.shape)[chosen]

    def for_scoring(self) -> "Platoon":
        return self if self.options.crash_limit is None else self.replace(crash_limit=None)

    @property
    def scored_starts(self) -> list[dict[str, Any]]:
        return [{"factor": factor} for factor in SCORED_FACTORS]

    @property
    def _bound(self) -> float:
        return float(np.mean(reward_bounds(self.seats, self._slows_down, SCORED_FACTORS)))

    @property
    def penalty(self) -> float:
        return -self._bound if self.options.penalty is None else self.options.penalty

    def reference(self) -> Reference:
        how = "What one planner earns that sees every car, and gives it any acceleration within ±2.5 m/s²."
        return Reference(self._bound, "bound", how, {BUDGET: self.options.budget})

    def default_partners(self) -> Pools:
        return dict.fromkeys(SPLITS, ("cruise",))

    def view(self) -> View:
        from decisiongym.envs.communication.platoon.view import PlatoonView

        return PlatoonView(self._slows_down, self.options.budget)
