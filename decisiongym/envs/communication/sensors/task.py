"""``Sensors-v0``."""

import functools
import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.errors import InputError
from decisiongym.core.options import Probability, option
from decisiongym.core.partner import SPLITS
from decisiongym.core.reference import Reference
from decisiongym.core.task import Rules, View
from decisiongym.core.team import Pools
from decisiongym.envs.communication.sensors.optimum import Plan, best_accuracies, best_plan, tally_size
from decisiongym.envs.communication.sensors.rules import SensorsLane, SensorsParams, adaptive_step, reset, step
from decisiongym.envs.communication.task import BUDGET, FRONTIERS, Communication, CommunicationOptions, Penalty, Seats

_MOST_KINDS = 6
_LARGEST_TALLY = 4_000_000
_FRONTIER_POINTS = 41
_PROHIBITIVE_PENALTY = 1e3  # Hearing one more seat costs 1/63 or more, and gains less than 1.

Accuracy = Annotated[float, Field(ge=0.5, lt=1)]


@dataclass(frozen=True)
class SensorsOptions(CommunicationOptions):
    """The options of ``Sensors-v0``."""

    seats: Seats = option(9, "The number of seats on the ring.")
    rounds: Annotated[int, Field(ge=1, le=1_000_000)] = option(20, "The number of hidden bits in an episode.")
    accuracies: Annotated[tuple[Accuracy, ...], Field(min_length=1, max_length=_MOST_KINDS)] = option(
        (0.6, 0.95), "For each kind of sensor, the chance that its reading is right."
    )
    shares: tuple[Probability, ...] = option((0.7, 0.3), "For each kind of sensor, the chance that a seat draws it.")
    penalty: Penalty = option(1.0, "What the score loses for each unit of mean cost above the budget.")


class Sensors(Communication[SensorsOptions]):
    """Seats on a ring each name a hidden bit, from a noisy reading of their own and from those that they pay to hear.

    Observation:
        The phase, which is 0 for listening and 1 for acting; the seat's own features; and for each other seat, going
        round the ring, its features and a 1 if it is heard, or else zeros. A seat's features are its reading, −1 or
        1, in the slot of its kind of sensor. The form `state` has every seat's features, and the time.

    Actions:
        A pair: the index of a range, which counts while listening, and the bit, which counts while acting. With a
        fixed `range` there is no listening step, and the action is the bit alone.

    Reward:
        Every seat gets the share of the seats that name the bit, and 0 for a listening step. `info["cost"]` is the
        share of the other seats within its range, and is no part of the reward.

    Ending:
        An episode never terminates. It is truncated after `rounds` rounds, each with a new bit and new sensors.

    Verified:
        The best accuracies agree with an enumeration of all readings, and the optima with a separate program's. The
        exact policy earns its optimum in the simulator.

    Departures:
        The task is our own, and not from the ACR-PPO paper.
    """

    may_lose = False

    def prepare(self) -> None:
        options = self.options
        kinds = len(options.accuracies)
        if len(options.shares) != kinds:
            raise InputError(f"there are {kinds} accuracies and {len(options.shares)} shares: give one for each sensor")
        if not math.isclose(sum(options.shares), 1, abs_tol=1e-6):
            raise InputError(f"shares = {options.shares}: they sum to {sum(options.shares):g}, and not to 1")
        self.feature_space = spaces.Box(-1, 1, (kinds,))
        self.world_actions = 2
        self.decisions = options.rounds
        self.world_steps = options.rounds
        offsets = np.abs(np.subtract.outer(np.arange(options.seats), np.arange(options.seats)))
        self.connect(np.minimum(offsets, options.seats - offsets), shows_place=False)
        size = tally_size(kinds, max(self._heard_counts))
        if size > _LARGEST_TALLY:
            raise InputError(
                f"too large: the optimum for {kinds} kinds of sensor and {max(self._heard_counts)} heard seats needs "
                f"a table of {size:,} entries, and the limit is {_LARGEST_TALLY:,}"
            )

    @functools.cached_property
    def rules(self) -> Rules:
        params = SensorsParams(self.channel, np.array(self.options.accuracies), np.cumsum(self.options.shares))
        lane = self.lane_dtype(SensorsLane, was_right=(self.seats,))
        return Rules(lane, params, reset, adaptive_step if self.is_adaptive else step)

    @property
    def penalty(self) -> float:
        return self.options.penalty

    @property
    def _heard_counts(self) -> list[int]:
        return [min(2 * int(hops), self.seats - 1) for hops in self.channel.ranges]

    @functools.cached_property
    def values(self) -> np.ndarray:
        """(sensors, ranges): the chance that a seat with that sensor and that range is right, if it guesses best."""
        return best_accuracies(self.options.accuracies, self.options.shares, self._heard_counts)

    @functools.cached_property
    def plan(self) -> Plan:
        """The choice of ranges that has the best score."""
        return best_plan(self.values, self.options.shares, self.channel.costs[0], self.options.budget, self.penalty)

    def reference(self) -> Reference:
        plan = self.plan
        shares = self.options.shares
        blind_values = np.average(self.values, axis=0, weights=shares, keepdims=True)
        frontiers = {
            "optimum": self._frontier(self.values, shares),
            "sensor-blind optimum": self._frontier(blind_values, (1.0,)),
        }
        score = plan.reward - self.penalty * max(plan.cost - self.options.budget, 0)
        how = "The best guess at each range, and a linear program that mixes the ranges for each kind of sensor."
        return Reference(score, "optimum", how, {BUDGET: self.options.budget, FRONTIERS: frontiers})

    def _frontier(self, values: np.ndarray, shares: tuple[float, ...]) -> list[list[float]]:
        costs = self.channel.costs[0]
        budgets = np.unique(np.linspace(costs[0], costs[-1], _FRONTIER_POINTS)).tolist()
        return [[budget, best_plan(values, shares, costs, budget, _PROHIBITIVE_PENALTY).reward] for budget in budgets]

    def default_partners(self) -> Pools:
        return dict.fromkeys(SPLITS, ("bayes",))

    def view(self) -> View:
        from decisiongym.envs.communication.sensors.view import SensorsView

        return SensorsView(self.options.accuracies, self.options.rounds, self.options.budget)
