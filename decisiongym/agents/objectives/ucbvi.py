"""MO-UCBVI: one model from counts, which is solved optimistically for each episode's weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from decisiongym.agents.objectives.tables import restore_tables
from decisiongym.agents.objectives.weighted import EpisodicLearner
from decisiongym.core.errors import InputError
from decisiongym.core.guards import is_within
from decisiongym.core.jit.kernels import compiled
from decisiongym.core.lanes import TERMINATED
from decisiongym.core.limits import Steps
from decisiongym.core.options import NonNegative, option
from decisiongym.core.task import Task
from decisiongym.envs.objectives.planning import Moves, optimal_q_values
from decisiongym.envs.objectives.rules import ObjectivesLane, ObjectivesParams, move


@dataclass(frozen=True)
class UCBVISettings:
    """The settings of ``mo-ucbvi``."""

    steps: Steps = option(50_000, "The default budget, in environment steps.")
    bonus: NonNegative = option(0.1, "b in the bonus b/√n, for a pair of state and action that was tried n times.")


@compiled
def _play_greedily(
    params: ObjectivesParams,
    lanes: np.ndarray,
    q_values: np.ndarray,
    visits: np.ndarray,
    reward_sums: np.ndarray,
    codes: np.ndarray,
) -> tuple[int, int]:
    """Play and count up to ``len(codes)`` steps. Return their number, and that of the transitions in ``codes``."""
    lane: ObjectivesLane = lanes[0]
    for step in range(len(codes)):
        action = q_values[step, lane.state].argmax()
        pair = lane.state * params.actions + action
        has_ended = move(params, lane, action) == TERMINATED
        visits[pair] += 1
        for objective in range(len(lane.weights)):
            reward_sums[pair, objective] += lane.vector_reward[objective]
        if has_ended:
            return step + 1, step
        codes[step] = pair * params.states + lane.state
    return len(codes), len(codes)


class UCBVI(EpisodicLearner[UCBVISettings]):
    """Estimates one model from counts, and plans in it for each episode's weights, with a bonus while it learns."""

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self.default_steps = self.settings.steps
        self.reward_sums = np.zeros(self.task.model.mean_rewards.shape)
        """By pair, which is ``state·A + action``."""
        self.visits = np.zeros(len(self.reward_sums))
        self.codes = np.zeros(0, np.int64)
        """The transitions that it has seen, after which the episode went on, as sorted ``pair·S + next state``."""
        self.counts: np.ndarray = np.zeros(0)
        """How often it has seen each."""
        planner = self.task.planner  # It refuses tables that would be too large.
        discounted_steps = (planner.discount ** np.arange(planner.horizon)).sum()
        least, greatest = self.task.model.reward_bounds()
        self._least_returns = discounted_steps * least
        self._greatest_returns = discounted_steps * greatest

    def _q_values(self, weights: np.ndarray, bonus: float, untried_value: float) -> np.ndarray:
        """Plan in the estimated model, where a pair that was never tried pays ``untried_value`` and ends."""
        task = self.task
        visits = np.maximum(self.visits, 1)
        rewards = np.where(
            self.visits > 0, self.reward_sums @ weights / visits + bonus / np.sqrt(visits), untried_value
        )
        pairs, next_states = np.divmod(self.codes, task.model.state_count)
        moves = Moves(pairs, next_states, self.counts / visits[pairs])
        return optimal_q_values(moves, rewards.reshape(task.model.state_count, -1), task.discount, task.horizon)

    def plan(self, weights: np.ndarray) -> np.ndarray:
        return self._q_values(weights, 0.0, weights @ self._least_returns).argmax(axis=-1)

    def learn_from_episode(self, lanes: np.ndarray, most_steps: int, progress: float) -> int:
        weights = lanes["weights"][0]
        bonus = self.settings.bonus
        q_values = self._q_values(weights, bonus, weights @ self._greatest_returns + bonus * self.task.horizon)
        codes = np.zeros(most_steps, np.int64)
        steps, moves = _play_greedily(self.task.params, lanes, q_values, self.visits, self.reward_sums, codes)
        self.codes, places = np.unique(np.append(self.codes, codes[:moves]), return_inverse=True)
        self.counts = np.bincount(places, np.append(self.counts, np.ones(moves)))
        return steps

    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("reward_sums", "visits", "codes", "counts", "steps")}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        self.codes = np.zeros(np.size(parameters["codes"]), np.int64)
        self.counts = np.zeros(len(self.codes))
        tables = {name: getattr(self, name) for name in ("reward_sums", "visits", "codes", "counts")}
        restore_tables(tables, parameters)
        if not is_within(self.codes, 0, len(self.visits) * self.task.model.state_count - 1):
            raise InputError("a stored transition is not one of this model's")
        self.steps = parameters["steps"]
        self._plans = {}
