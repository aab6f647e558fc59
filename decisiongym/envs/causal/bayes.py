"""``BayesBandit-v0``: a Bernoulli bandit whose means are drawn anew in each episode, after Park et al. (2025)."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.errors import InputError
from decisiongym.core.guards import is_within
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, stored
from decisiongym.core.options import option
from decisiongym.core.streams import uniform
from decisiongym.core.task import Form, Rules, View
from decisiongym.envs.common.arrays import number_array
from decisiongym.envs.common.bandit import MOST_ROUNDS, BanditLane, BanditOptions, BanditTask, observe_last_round

_CAPACITIES = (8, 64)  # The numbers of arms that a lane has room for. Each is compiled apart.
_MOST_ARMS = _CAPACITIES[-1]


@dataclass(frozen=True)
class BayesOptions(BanditOptions):
    """The options of the bandit with drawn means."""

    observation: str = option(
        "sample", "The observation form: `sample`, what the last round showed; `counts`; or the privileged `state`."
    )
    rounds: Annotated[int, Field(ge=1, le=MOST_ROUNDS)] = option(25, "The number of pulls in an episode.")
    arms: Annotated[int, Field(ge=1, le=_MOST_ARMS)] = option(3, "The number of arms.")


class BayesLane(BanditLane):
    """An episode's own means, and what has been played. Fewer arms get shorter arrays."""

    regret: float = stored(np.float64)
    """The sum, over the rounds so far, of the best mean less the pulled arm's."""
    means: np.ndarray = stored(np.float64, _MOST_ARMS)
    wins: np.ndarray = stored(np.int32, _MOST_ARMS)
    losses: np.ndarray = stored(np.int32, _MOST_ARMS)
    paid: np.ndarray = stored(np.int8, _MOST_ARMS)
    """1 for each arm that paid in the last round or would have, else 0."""
    has_given_means: int = stored(np.uint8)
    """Whether a reset option has written ``means`` for the next reset."""


class BayesParams(NamedTuple):
    """The options, as the kernels take them."""

    arms: int
    rounds: int


@kernel
def reset(params: BayesParams, lane: BayesLane) -> None:
    """Draw the means, unless they were given."""
    lane.arm = params.arms
    lane.choice = params.arms
    lane.rewards[0] = 0.0
    lane.regret = 0.0
    for arm in range(params.arms):
        drawn_mean = uniform(lane)
        if not lane.has_given_means:
            lane.means[arm] = drawn_mean
        lane.wins[arm] = 0
        lane.losses[arm] = 0
        lane.paid[arm] = 0
    lane.has_given_means = 0


@kernel
def step(params: BayesParams, lane: BayesLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Pull an arm. Every arm takes a draw, so that later payments do not depend on the action."""
    best_mean = 0.0
    for arm in range(params.arms):
        lane.paid[arm] = uniform(lane) < lane.means[arm]
        best_mean = max(best_mean, lane.means[arm])
    pulled = actions[0]
    lane.arm = pulled
    lane.choice = pulled
    lane.wins[pulled] += lane.paid[pulled]
    lane.losses[pulled] += 1 - lane.paid[pulled]
    lane.regret += best_mean - lane.means[pulled]
    lane.rewards[0] = lane.paid[pulled]
    rewards[0] = lane.rewards[0]
    return TERMINATED if lane.steps >= params.rounds else RUNNING


@kernel
def observe_sample(params: BayesParams, lane: BayesLane, out: np.ndarray) -> None:
    """Show the last round."""
    observe_last_round(lane, out)


@kernel
def observe_counts(params: BayesParams, lane: BayesLane, out: np.ndarray) -> None:
    """Show each arm's wins, then each arm's losses, and last the rounds that are left."""
    for arm in range(params.arms):
        out[0, arm] = lane.wins[arm]
        out[0, params.arms + arm] = lane.losses[arm]
    out[0, 2 * params.arms] = params.rounds - lane.steps


@kernel
def observe_state(params: BayesParams, lane: BayesLane, out: np.ndarray) -> None:
    """Show the last round, what every arm paid in it, and the means."""
    observe_last_round(lane, out)
    for arm in range(params.arms):
        out[0].means[arm] = lane.means[arm]
        out[0].paid[arm] = lane.paid[arm]


class BayesBandit(BanditTask[BayesOptions]):
    """Pull one of a few arms, whose chances of paying are drawn anew in each episode.

    Observation:
        The form `sample` has the `arm` that was pulled (the number of arms before the first round) and its
        `rewards`. `counts` has each arm's wins, then each arm's losses, and last the rounds that are left. The
        privileged `state` adds the episode's `means` to `sample`, and `paid`, what each arm would have paid.

    Actions:
        Action i pulls arm i.

    Reward:
        1 with the chance of the arm's mean, else 0. Each mean is uniform from 0 to 1, unless the reset option `means`
        gives them: one for each arm, or a row of those for each lane.

    Ending:
        The episode terminates after `rounds` pulls.

    Verified:
        The optimum is tested against a plain recursion over the counts and against stored values, and the optimal
        policy's sampled regret against the optimum. Random play's regret is tested against its closed form.

    Departures:
        It is the numerical bandit of Park et al. (2025), without language models. Only the abstract and a summary
        were available, so the sizes and the Bernoulli rewards are our choices.
    """

    setting = "causal-bayes"
    info_fields = ("regret",)

    def prepare(self) -> None:
        self.arms = [{"arm": arm} for arm in range(self.options.arms)]
        self.prepare_bernoulli_reward()
        self.horizon = self.options.rounds
        self.action_space = spaces.Discrete(len(self.arms))

    def compute_means(self) -> np.ndarray:
        """The means over all episodes. Those of one episode are in its lane."""
        return np.full((len(self.arms), 1), 0.5)

    def arrange(self, states: np.ndarray, chosen: np.ndarray, options: Mapping[str, Any]) -> None:
        if options.get("means") is None:
            return
        arms = len(self.arms)
        means = number_array(options["means"], "means")
        if means.shape not in ((arms,), (len(states), arms)) or not is_within(means, 0, 1):
            raise InputError(
                f"means = {options['means']!r:.60}: give {arms} numbers from 0 to 1, or a row of them for each lane"
            )
        states["means"][chosen, :arms] = np.broadcast_to(means, (len(states), arms))[chosen]
        states["has_given_means"][chosen] = 1

    @functools.cached_property
    def rules(self) -> Rules:
        room = (min(size for size in _CAPACITIES if size >= len(self.arms)),)
        lane = BayesLane.dtype(means=room, wins=room, losses=room, paid=room)
        return Rules(lane, BayesParams(len(self.arms), self.horizon), reset, step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        arms = len(self.arms)
        sample: dict[str, spaces.Space] = {
            "arm": spaces.Discrete(arms + 1),
            "rewards": spaces.Box(0, 1, (1,), np.float64),
        }
        state = sample | {"means": spaces.Box(0, 1, (arms,), np.float64), "paid": spaces.MultiDiscrete([2] * arms)}
        return {
            "sample": Form(spaces.Dict(sample), observe_sample),
            "counts": Form(spaces.Box(0, self.horizon, (2 * arms + 1,), np.float32), observe_counts),
            "state": Form(spaces.Dict(state), observe_state, privileged=True),
        }

    def view(self) -> View:
        from decisiongym.envs.causal.views import BayesView

        return BayesView(self.revealed())
