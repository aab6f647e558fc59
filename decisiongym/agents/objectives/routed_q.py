"""A routed ensemble of basis policies (Zhang, Xiong and Zhang), each a table of vector Q-values."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from decisiongym.agents.objectives.tables import restore_tables
from decisiongym.agents.objectives.weighted import EpisodicLearner
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.lanes import TERMINATED
from decisiongym.core.limits import Steps, check_memory
from decisiongym.core.options import Probability, option
from decisiongym.core.streams import below, derive_seed, uniform
from decisiongym.core.task import Task
from decisiongym.envs.objectives.rules import ObjectivesLane, ObjectivesParams, move

_LEAST_RATE = 0.05
_RATE_POWER = -0.3
_LEAST_RETURN_RATE = 0.02  # So that Ĵ forgets the episodes that a policy played before it had learned.
_DISCOUNT_IN_PLACE_OF_ONE = 0.9  # A stationary table has no undiscounted values where episodes never end.
_CANDIDATE_CENTRES = 1024


@dataclass(frozen=True)
class RoutedQSettings:
    """The settings of ``routed-q``."""

    steps: Steps = option(50_000, "The default budget, in the steps of all basis policies together.")
    policies: Annotated[int, Field(ge=1, le=_CANDIDATE_CENTRES)] = option(3, "The number of basis policies.")
    assignment: Literal["routed", "uniform"] = option(
        "routed", "Which policy learns from an episode: the best for its weights, or a random one."
    )
    epsilon: Probability = option(0.1, "The first chance of a random action. It falls to 0 over a call of learn.")
    warm_up: Probability = option(0.3, "The share of the budget in which an episode goes to the nearest centre.")


class _Episode(NamedTuple):
    """How one basis policy learns in one episode."""

    centre: np.ndarray
    epsilon: float
    learning_discount: float
    scoring_discount: float
    most_steps: int


@kernel
def _greedy_action(q_values: np.ndarray, state: int, centre: np.ndarray) -> int:
    """The first action with the greatest centre·Q."""
    best_action = 0
    best_value = -np.inf
    for action in range(q_values.shape[1]):
        value = 0.0
        for objective in range(len(centre)):
            value += centre[objective] * q_values[state, action, objective]
        if value > best_value:
            best_action = action
            best_value = value
    return best_action


@compiled
def _q_learning(
    params: ObjectivesParams,
    lanes: np.ndarray,
    episode: _Episode,
    q_values: np.ndarray,
    visits: np.ndarray,
    returns: np.ndarray,
) -> int:
    """Play one episode by ε-greedy Q-learning, add its discounted rewards to ``returns``, and return its length."""
    lane: ObjectivesLane = lanes[0]
    for step in range(episode.most_steps):
        state = lane.state
        action = _greedy_action(q_values, state, episode.centre)
        if uniform(lane) < episode.epsilon:
            action = below(lane, params.actions)
        has_ended = move(params, lane, action) == TERMINATED

        visits[state, action] += 1
        rate = max(_LEAST_RATE, visits[state, action] ** _RATE_POWER)
        next_action = _greedy_action(q_values, lane.state, episode.centre)
        for objective in range(len(returns)):
            reward = lane.vector_reward[objective]
            future = 0.0 if has_ended else episode.learning_discount * q_values[lane.state, next_action, objective]
            q_values[state, action, objective] += rate * (reward + future - q_values[state, action, objective])
            returns[objective] += episode.scoring_discount**step * reward
        if has_ended:
            return step + 1
    return episode.most_steps


class RoutedQ(EpisodicLearner[RoutedQSettings]):
    """A few basis policies. Each episode goes to the one with the best estimated utility, and only that one learns."""

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        model = self.task.model
        policies = self.settings.policies
        check_memory(policies * model.mean_rewards.nbytes, f"the Q-values of {policies:,} policies")
        self.default_steps = self.settings.steps
        _, largest_rewards = model.reward_bounds()
        self.q_values = np.tile(largest_rewards, (policies, model.state_count, model.action_count, 1))
        """As (policies, S, A, m)."""
        self.visits = np.zeros(self.q_values.shape[:-1])
        self.centres = self._spread_centres()
        """The weights for which each policy is greedy: the running mean of those that it has learned from."""
        self.returns = np.zeros(self.centres.shape)
        """Ĵ, the running mean of each policy's discounted return vector."""
        self.episodes = np.zeros(policies)
        self._assignments = np.random.default_rng(derive_seed(self.seed, "assignments"))

    def _spread_centres(self) -> np.ndarray:
        """Farthest-point sampling among weights that the task might draw."""
        if self.task.weights is not None:
            return np.tile(self.task.weights, (self.settings.policies, 1))
        rng = np.random.default_rng(derive_seed(self.seed, "centres"))
        candidates = rng.dirichlet(np.ones(len(self.task.model.objectives)), _CANDIDATE_CENTRES)
        centres = [candidates[0]]
        distances = np.full(len(candidates), np.inf)
        while len(centres) < self.settings.policies:
            distances = np.minimum(distances, np.linalg.norm(candidates - centres[-1], axis=1))
            centres.append(candidates[distances.argmax()])
        return np.array(centres)

    def route(self, weights: np.ndarray) -> int:
        """The policy with the greatest w·Ĵ, among those that have played."""
        return int(np.where(self.episodes > 0, self.returns @ weights, -np.inf).argmax())

    def plan(self, weights: np.ndarray) -> np.ndarray:
        policy = self.route(weights)
        return (self.q_values[policy] @ self.centres[policy]).argmax(axis=1)[None]

    def _assign(self, weights: np.ndarray, progress: float) -> int:
        """The policy that learns from an episode with these weights."""
        if self.settings.assignment == "uniform":
            return int(self._assignments.integers(self.settings.policies))
        if progress < self.settings.warm_up:
            return int(np.square(self.centres - weights).sum(axis=1).argmin())
        return self.route(weights)

    def learn_from_episode(self, lanes: np.ndarray, most_steps: int, progress: float) -> int:
        weights = lanes["weights"][0]
        policy = self._assign(weights, progress)
        self.episodes[policy] += 1
        self.centres[policy] += (weights - self.centres[policy]) / (self.episodes[policy] + 1)

        discount = self.task.discount
        episode = _Episode(
            centre=self.centres[policy],
            epsilon=self.settings.epsilon * (1 - progress),
            learning_discount=discount if discount < 1 else _DISCOUNT_IN_PLACE_OF_ONE,
            scoring_discount=discount,
            most_steps=most_steps,
        )
        returns = np.zeros(len(weights))
        steps = _q_learning(self.task.params, lanes, episode, self.q_values[policy], self.visits[policy], returns)
        # An episode that the budget has cut short says nothing of the policy's return.
        if steps < most_steps or most_steps == self.task.horizon:
            rate = max(_LEAST_RETURN_RATE, 1 / self.episodes[policy])
            self.returns[policy] += rate * (returns - self.returns[policy])
        return steps

    def _tables(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in ("q_values", "visits", "centres", "returns", "episodes")}

    def parameters(self) -> dict[str, Any]:
        return self._tables() | {"steps": self.steps}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        restore_tables(self._tables(), parameters)
        self.steps = parameters["steps"]
        self._plans = {}
