"""Hedged Policy Iteration, after the abstract of Carr et al.: π ← π·exp(ηQ), for the reward rᵀΛJ(π)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from decisiongym.agents.common.learner import Learner
from decisiongym.agents.objectives.stationary import StationaryAgent
from decisiongym.agents.objectives.tables import restore_tables
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.lanes import TERMINATED
from decisiongym.core.limits import BatchSize, Steps
from decisiongym.core.options import Positive, Probability, option
from decisiongym.core.streams import derive_keys, uniform
from decisiongym.core.task import Task
from decisiongym.envs.objectives.long_run import policy_of
from decisiongym.envs.objectives.rules import ObjectivesLane, ObjectivesParams, move, reset

_SAMPLED_STEPS = 1_000_000
_SAMPLED_RATE = 0.3
_PLANNED_ITERATIONS = 1000
_PLANNED_RATE = 3.0  # Divided by the root of the number of iterations.


@dataclass(frozen=True)
class HPISettings:
    """The settings of ``hpi``."""

    planning: bool = option(False, "Whether to compute J and Q from the model. A step is then one iteration.")
    steps: Steps | None = option(None, "The default budget. None: a million steps, or with planning 1,000 iterations.")
    rate: Positive | None = option(None, "η. None: 0.3, or with planning 3/√K for a budget of K iterations.")
    batch_size: BatchSize = option(500, "The number of sampled steps in an iteration.")
    epsilon: Probability = option(0.05, "The chance of a random action while it samples.")
    critic_rate: Probability = option(0.2, "The step size of expected SARSA on the future features.")


class _Batch(NamedTuple):
    """How a batch is sampled, and what it adds up."""

    steps: int
    horizon: int
    critic_rate: float
    policy: np.ndarray
    behaviour: np.ndarray
    """The policy with exploration, which chooses the actions."""
    visits: np.ndarray
    """The number of steps from each state."""
    feature_sums: np.ndarray


@kernel
def _draw_action(policy: np.ndarray, lane: ObjectivesLane) -> int:
    remaining = uniform(lane)
    last = policy.shape[1] - 1
    for action in range(last):
        remaining -= policy[lane.state, action]
        if remaining < 0:
            return action
    return last


@compiled
def _sample_batch(params: ObjectivesParams, lanes: np.ndarray, batch: _Batch, future_features: np.ndarray) -> None:
    """Play a batch across restarts, and move ψ(s, a) toward r + Σₐ π(a | s′)·ψ(s′, a) at each step."""
    lane: ObjectivesLane = lanes[0]
    for _ in range(batch.steps):
        state = lane.state
        action = _draw_action(batch.behaviour, lane)
        has_ended = move(params, lane, action) == TERMINATED
        lane.steps += 1
        batch.visits[state] += 1
        for feature in range(len(batch.feature_sums)):
            target = lane.vector_reward[feature]
            batch.feature_sums[feature] += target
            if not has_ended:
                for next_action in range(params.actions):
                    target += batch.policy[lane.state, next_action] * future_features[lane.state, next_action, feature]
            future_features[state, action, feature] += batch.critic_rate * (
                target - future_features[state, action, feature]
            )
        if has_ended or lane.steps == batch.horizon:
            lane.steps = 0
            reset(params, lane)


class HPI(StationaryAgent[HPISettings], Learner[HPISettings]):
    """Hedged Policy Iteration: a policy improves against its own outcome. It plays the mean of the occupancies."""

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        planning = self.settings.planning
        usual_steps = _PLANNED_ITERATIONS if planning else _SAMPLED_STEPS
        self.default_steps = usual_steps if self.settings.steps is None else self.settings.steps
        self.uses_model = planning  # type: ignore[misc]
        if planning:
            self.note = "Its steps are iterations on the model"
        states = self.task.model.state_count
        actions = self.task.model.action_count
        self.logits = np.zeros((states, actions))
        self.occupancy = np.zeros((states, actions))
        """The sum of the iterates' occupancies."""
        self.future_features = np.zeros((states, actions, len(self.task.margin)))
        """ψ: the features that are expected from each pair until the episode ends."""

    @property
    def policy(self) -> np.ndarray:
        return policy_of(self.occupancy)

    @property
    def last_iterate(self) -> np.ndarray:
        """The policy that is being improved. It cycles, and only the mean converges."""
        return softmax(self.logits, axis=1)

    def train(self, budget: int, done: int) -> Iterator[int]:
        return self._plan(budget, done) if self.settings.planning else self._sample(budget, done)

    def _plan(self, budget: int, done: int) -> Iterator[int]:
        long_run = self.task.long_run
        rate = self.settings.rate or _PLANNED_RATE / math.sqrt(budget)
        for iteration in range(done, budget):
            policy = self.last_iterate
            occupancy = long_run.occupancy(policy)
            outcome = np.tensordot(occupancy, long_run.features)
            self.logits += rate * long_run.q_values(policy, long_run.features @ (self.task.margin @ outcome))
            self.occupancy += occupancy
            yield iteration + 1

    def _sample(self, budget: int, done: int) -> Iterator[int]:
        settings = self.settings
        task = self.task
        simulator = task.engine(1, 1)
        the_lane = np.ones(1, bool)
        simulator.reseed(derive_keys(self.seed, f"episodes from step {self.steps}", 1), the_lane)
        simulator.restart(the_lane)
        while done < budget:
            policy = self.last_iterate
            batch = _Batch(
                steps=min(settings.batch_size, budget - done),
                horizon=task.horizon,
                critic_rate=settings.critic_rate,
                policy=policy,
                behaviour=(1 - settings.epsilon) * policy + settings.epsilon / task.model.action_count,
                visits=np.zeros(task.model.state_count),
                feature_sums=np.zeros(len(task.margin)),
            )
            _sample_batch(task.params, simulator.states, batch, self.future_features)
            outcome = batch.feature_sums / batch.steps
            self.logits += (settings.rate or _SAMPLED_RATE) * self.future_features @ (task.margin @ outcome)
            self.occupancy += batch.visits[:, None] * policy  # Exploration is left out of the actions.
            done += batch.steps
            yield done

    def _tables(self) -> dict[str, np.ndarray]:
        return {"logits": self.logits, "occupancy": self.occupancy, "future_features": self.future_features}

    def parameters(self) -> dict[str, Any]:
        return self._tables() | {"steps": self.steps}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        restore_tables(self._tables(), parameters)
        self.steps = parameters["steps"]
