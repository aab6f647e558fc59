"""``QueryBandit-v0``: a Bernoulli bandit with a few best-action queries, after Russo et al. (2024)."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, stored
from decisiongym.core.options import Probability, option
from decisiongym.core.streams import below, uniform
from decisiongym.core.task import Form, Rules, View
from decisiongym.envs.common.bandit import MOST_ROUNDS, BanditLane, BanditOptions, BanditTask, observe_last_round

_MOST_ARMS = 64


@dataclass(frozen=True)
class QueryOptions(BanditOptions):
    """The options of the bandit with queries."""

    means: Annotated[tuple[Probability, ...], Field(min_length=1, max_length=_MOST_ARMS)] = option(
        (0.5, 0.48, 0.48, 0.48), "Each arm's chance of paying 1."
    )
    queries: Annotated[int, Field(ge=0, le=MOST_ROUNDS)] = option(1000, "The number of queries in an episode.")
    noise: Literal["independent", "shared"] = option(
        "independent", "Whether the arms pay by `independent` draws, or by one `shared` draw in each round."
    )


class QueryLane(BanditLane):
    """The last round, with what every arm would have paid."""

    queries: int = stored(np.int64)
    """How many are left."""
    paid: np.ndarray = stored(np.int8, _MOST_ARMS)
    """1 for each arm that paid or would have, else 0."""


class QueryParams(NamedTuple):
    """The options, as the kernels take them."""

    rounds: int
    queries: int
    shared_noise: bool
    means: np.ndarray


@kernel
def reset(params: QueryParams, lane: QueryLane) -> None:
    """Begin with the whole budget of queries, and no arm played."""
    arms = len(params.means)
    lane.arm = arms
    lane.choice = arms
    lane.queries = params.queries
    lane.rewards[0] = 0.0
    for arm in range(arms):
        lane.paid[arm] = 0


@kernel
def step(params: QueryParams, lane: QueryLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Play an arm, or query for one that pays. If none pays or no query is left, a random arm is played."""
    arms = len(params.means)
    action = actions[0]
    paying_arms = _draw_payments(params, lane)
    queried = action == arms and lane.queries > 0

    # Either branch takes one draw, so that the later rounds' payments do not depend on the action.
    if queried and paying_arms > 0:
        lane.arm = _nth_paying_arm(lane, arms, below(lane, paying_arms))
    else:
        random_arm = below(lane, arms)
        lane.arm = action if action < arms else random_arm

    if queried:
        lane.choice = arms
        lane.queries -= 1
    else:
        lane.choice = lane.arm
    lane.rewards[0] = lane.paid[lane.arm]
    rewards[0] = lane.rewards[0]
    return TERMINATED if lane.steps >= params.rounds else RUNNING


@kernel
def _draw_payments(params: QueryParams, lane: QueryLane) -> int:
    """Draw what every arm pays in this round, and return how many pay 1."""
    shared_draw = uniform(lane)
    paying_arms = 0
    for arm in range(len(params.means)):
        draw = shared_draw if params.shared_noise else uniform(lane)
        lane.paid[arm] = draw < params.means[arm]
        paying_arms += lane.paid[arm]
    return paying_arms


@kernel
def _nth_paying_arm(lane: QueryLane, arms: int, rank: int) -> int:
    """Of the arms that pay, the one at this place, counted from 0."""
    chosen = 0
    for arm in range(arms):
        if lane.paid[arm]:
            if rank == 0:
                chosen = arm
            rank -= 1
    return chosen


@kernel
def observe_sample(params: QueryParams, lane: QueryLane, out: np.ndarray) -> None:
    """Show the last round, and the queries that are left."""
    observe_last_round(lane, out)
    out[0].queries[0] = lane.queries


@kernel
def observe_state(params: QueryParams, lane: QueryLane, out: np.ndarray) -> None:
    """Show what ``observe_sample`` does, and what every arm paid."""
    observe_sample(params, lane, out)
    for arm in range(len(params.means)):
        out[0].paid[arm] = lane.paid[arm]


class QueryBandit(BanditTask[QueryOptions]):
    """Pull an arm, or spend a query to play this round's best one.

    Observation:
        The form `sample` has the `arm` that was played (the number of arms before the first round), its `rewards`,
        and the `queries` that are left. The privileged `state` adds `paid`, what each arm would have paid.

    Actions:
        With K arms, the actions 0 to K − 1 pull one. Action K spends a query, and plays an arm that pays the most in
        this round; ties are drawn evenly. With no query left, it plays a uniformly drawn arm.

    Reward:
        1 if the played arm pays, else 0.

    Ending:
        The episode terminates after `rounds` rounds, queries included.

    Verified:
        Under both kinds of noise, a query is tested to pay the most that any arm does, and to break ties evenly.
        The mean rewards of a query, a wasted query and a pull are tested against their closed forms.

    Departures:
        It follows Russo et al. (2024), for Bernoulli arms only. What a query does when none is left is our choice.
    """

    setting = "causal-queries"

    def prepare(self) -> None:
        self.arms = [{"arm": arm} for arm in range(len(self.options.means))]
        self.prepare_bernoulli_reward()
        self.queries = self.options.queries
        self.horizon = self.options.rounds
        self.action_space = spaces.Discrete(len(self.arms) + 1)

    def compute_means(self) -> np.ndarray:
        return np.array(self.options.means)[:, None]

    @property
    def query_mean(self) -> float:
        """What a query earns: the chance that some arm pays."""
        if self.options.noise == "shared":
            return float(self.means.max())
        return float(1 - (1 - self.means).prod())

    def regret(self, pulls: np.ndarray) -> np.ndarray:
        """The regret against the best fixed arm. The last axis of ``pulls`` counts each arm and then the queries."""
        earned = np.append(self.means, self.query_mean)
        return pulls @ (self.means.max() - earned)

    @functools.cached_property
    def rules(self) -> Rules:
        params = QueryParams(
            rounds=self.horizon,
            queries=self.queries,
            shared_noise=self.options.noise == "shared",
            means=np.array(self.options.means),
        )
        return Rules(QueryLane.dtype(), params, reset, step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        sample: dict[str, spaces.Space] = {
            "arm": spaces.Discrete(len(self.arms) + 1),
            "queries": spaces.Box(0, max(self.queries, 1), (1,), np.float64),
            "rewards": spaces.Box(0, 1, (1,), np.float64),
        }
        state = sample | {"paid": spaces.MultiDiscrete([2] * len(self.arms))}
        return {
            "sample": Form(spaces.Dict(sample), observe_sample),
            "state": Form(spaces.Dict(state), observe_state, privileged=True),
        }

    def view(self) -> View:
        from decisiongym.envs.causal.views import QueryView

        task = self.revealed()
        return QueryView(task, task.regret)
