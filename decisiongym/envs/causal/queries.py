"""``QueryBandit-v0``: a Bernoulli bandit with a few best-action queries, after Russo et al. (2024)."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, lane_type
from decisiongym.core.options import Probability, option
from decisiongym.core.streams import below, uniform
from decisiongym.core.task import Form, Rules, View
from decisiongym.envs.causal.rules import observe_last_round
from decisiongym.envs.causal.task import COMMON_FIELDS, BanditOptions, BanditTask

_MOST_ARMS = 64
_LANE = lane_type(*COMMON_FIELDS, ("queries", np.int64), ("paid", np.int8, (_MOST_ARMS,)))


@dataclass(frozen=True)
class QueryOptions(BanditOptions):
    means: Annotated[tuple[Probability, ...], Field(min_length=1, max_length=_MOST_ARMS)] = option(
        (0.5, 0.48, 0.48, 0.48), "Each arm's chance of paying 1."
    )
    queries: Annotated[int, Field(ge=0, le=2_000_000_000)] = option(1000, "Queries in an episode.")
    noise: Literal["independent", "shared"] = option(
        "independent", "`independent`, or `shared`: one draw for all arms."
    )


class QueryParams(NamedTuple):
    rounds: int
    queries: int
    shared: bool
    means: np.ndarray


@kernel
def reset(params: QueryParams, lane: Any) -> None:
    lane.arm = lane.choice = len(params.means)
    lane.queries, lane.rewards[0] = params.queries, 0.0
    for arm in range(len(params.means)):
        lane.paid[arm] = 0


@kernel
def step(params: QueryParams, lane: Any, actions: np.ndarray, rewards: np.ndarray) -> int:
    arms, draw, winners = len(params.means), uniform(lane), 0
    for arm in range(arms):
        lane.paid[arm] = (draw if params.shared else uniform(lane)) < params.means[arm]
        winners += lane.paid[arm]
    asking = actions[0] == arms and lane.queries > 0
    pick = below(lane, winners if asking and winners else arms)  # Ties are drawn evenly.
    lane.arm = actions[0] if actions[0] < arms else pick
    for arm in range(arms if asking and winners else 0):
        if lane.paid[arm]:
            lane.arm, pick = arm if pick == 0 else lane.arm, pick - 1
    lane.choice, lane.queries = arms if asking else lane.arm, lane.queries - asking
    lane.rewards[0] = rewards[0] = lane.paid[lane.arm]
    return TERMINATED if lane.steps >= params.rounds else RUNNING


@kernel
def observe_sample(params: QueryParams, lane: Any, out: np.ndarray) -> None:
    observe_last_round(params, lane, out)
    out[0].queries[0] = lane.queries


@kernel
def observe_state(params: QueryParams, lane: Any, out: np.ndarray) -> None:
    observe_sample(params, lane, out)
    for arm in range(len(params.means)):
        out[0].paid[arm] = lane.paid[arm]


class QueryBandit(BanditTask):
    """Pull an arm, or spend a query to play this round's best one."""

    Options = QueryOptions
    setting = "causal-queries"

    def prepare(self) -> None:
        self.arms = [{"arm": arm} for arm in range(len(self.options.means))]
        self.reward_names, self.reward_range = ("reward",), np.array([[0.0], [1.0]])
        self.weights, self.floors = np.ones(1), np.full(1, -np.inf)
        self.horizon, self.queries = self.options.rounds, self.options.queries
        self.action_space = spaces.Discrete(len(self.arms) + 1)

    def compute_means(self) -> np.ndarray:
        return np.array(self.options.means)[:, None]

    @property
    def query_mean(self) -> float:
        """What a query earns: the chance that some arm pays."""
        return float(self.means.max() if self.options.noise == "shared" else 1 - (1 - self.means).prod())

    def regret(self, pulls: np.ndarray) -> Any:
        """Against the best fixed arm, from the pulls of each arm and then the queries."""
        return pulls @ (self.means.max() - np.append(self.means, self.query_mean))

    @functools.cached_property
    def rules(self) -> Rules:
        params = QueryParams(self.horizon, self.queries, self.options.noise == "shared", np.array(self.options.means))
        return Rules(_LANE, params, reset, step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        parts: dict[str, spaces.Space] = {
            "arm": spaces.Discrete(len(self.arms) + 1),
            "queries": spaces.Box(0, max(self.queries, 1), (1,), np.float64),
            "rewards": spaces.Box(0, 1, (1,), np.float64),
        }
        everything = spaces.Dict(parts | {"paid": spaces.MultiDiscrete([2] * len(self.arms))})
        return {"sample": Form(spaces.Dict(parts), observe_sample), "state": Form(everything, observe_state, True)}

    def view(self) -> View:
        from decisiongym.envs.causal.views import QueryView

        return QueryView(self.revealed())
