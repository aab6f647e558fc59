"""Tabular agents for ``Contest-v0``: the base of all, and the two that solve the model."""

import functools
from typing import Any

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import block_array, csr_array

from decisiongym.core.agent import Agent, Memory, NoSettings, SettingsT
from decisiongym.core.registry import name_of_agent
from decisiongym.core.streams import choose, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.objectives.contest import Contest, require_contest
from decisiongym.envs.objectives.long_run import policy_of


class StationaryAgent(Agent[SettingsT]):
    """An agent with one table of probabilities, so that its score can be exact. A subclass defines ``policy``.

    It mixes even with ``deterministic=True``, since a policy that does not can be beaten.
    """

    observation = "index"
    task: Contest

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(require_contest(task, name_of_agent(type(self))), seed, **settings)

    @property
    def policy(self) -> np.ndarray:
        """The probability of each action in each state, as (S, A)."""
        raise NotImplementedError

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        return choose(self.policy[observation], uniforms(memory[0]))


class Unbeatable(StationaryAgent[NoSettings]):
    """The optimum: backward induction for each episode's weights, or in a contest one linear program."""

    uses_model = True

    @functools.cached_property
    def policy(self) -> np.ndarray:
        return policy_of(unbeatable_occupancy(self.task))


class BestResponse(StationaryAgent[NoSettings]):
    """The best policy against the contest's `rival`, which is what a learner of the reward aims at."""

    uses_model = True

    @functools.cached_property
    def policy(self) -> np.ndarray:
        return self.task.best_response(self.task.rival)


def unbeatable_occupancy(task: Contest) -> np.ndarray:
    """An occupancy, as (S, A), over which no policy has a positive margin.

    With F the features and B the flow constraints, an occupancy x ≥ 0 has Bx = 0, Σx = 1 and the outcome J = Fᵀx. By
    duality, the best margin over J is the least g for which some values h have FΛJ ≤ g + Bᵀh. So g is minimised over
    x, J, h and g at once.
    """
    long_run = task.long_run
    states, actions, count = long_run.features.shape
    pairs = states * actions
    # The solver's tolerances are absolute, so the features and the margins are scaled to 1.
    features = _scaled(long_run.features.reshape(pairs, count))
    margins = _scaled(features @ task.margin)
    flows = csr_array(np.eye(states).repeat(actions, axis=1) - long_run.transitions.reshape(pairs, states).T)

    # The columns are x, J, h and g.
    constraints = block_array(
        [
            [None, margins, -flows.T, -np.ones((pairs, 1))],  # At most 0. The other rows are equalities.
            [flows, None, None, None],
            [features.T, -np.eye(count), None, None],
            [np.ones((1, pairs)), None, None, None],
        ],
        format="csr",
    )
    variables = constraints.shape[1]
    result = linprog(
        c=np.append(np.zeros(variables - 1), 1),
        A_ub=constraints[:pairs],
        b_ub=np.zeros(pairs),
        A_eq=constraints[pairs:],
        b_eq=np.append(np.zeros(states + count), 1),
        bounds=[(0, None)] * pairs + [(None, None)] * (variables - pairs),
    )
    if not result.success:
        raise FloatingPointError(f"the contest's linear program was not solved: {result.message}")
    return np.maximum(result.x[:pairs], 0).reshape(states, actions)


def _scaled(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values).max() or 1)
