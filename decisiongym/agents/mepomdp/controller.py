"""Driving a solved policy by names, one observation at a time."""

import secrets
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.agents.mepomdp.discounted.plan_values import PolicyGraph
from decisiongym.core.agent import Memory, Predictor
from decisiongym.core.errors import InputError
from decisiongym.core.names import Names
from decisiongym.core.streams import derive_keys
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.posterior import update_posteriors
from decisiongym.envs.mepomdp.task import ModelTask


class SolvedPolicy(Predictor, Protocol):
    """What a controller needs of its policy."""

    task: ModelTask

    @property
    def graph(self) -> PolicyGraph: ...

    def initial_state(self, keys: ArrayLike) -> Memory: ...

    def solve_for(self, model: Model) -> "SolvedPolicy": ...


class Controller:
    """One episode of a policy: do ``action``, then tell ``step`` what was observed. ``Policy.start`` makes one."""

    def __init__(self, policy: SolvedPolicy, seed: int | None, receding: bool) -> None:
        self._policy = policy
        self._model = policy.task.model
        self._horizon = policy.task.horizon
        self._receding = receding
        self._is_endless = policy.task.is_endless
        self._may_renew = self._is_endless
        self._observations = Names("observation", self._model.observations)
        if seed is None:
            seed = secrets.randbits(64)
        self._memory = policy.initial_state(derive_keys(seed, "controller", 1))
        self.joint = self._model.prior()
        """The posterior over (start, current state), with the starts taken as equally likely."""
        self.steps = 0
        """The number of observations taken so far."""
        no_symbol_yet = len(self._model.observations)
        self._choose_action(no_symbol_yet)

    @property
    def done(self) -> bool:
        """Whether the horizon is used up."""
        return not (self._receding or self._is_endless) and self.steps >= self._horizon

    @property
    def action(self) -> str | None:
        """What to do now, or None once it is done."""
        return None if self.done else self._model.actions[self._action]

    @property
    def belief(self) -> dict[str, float]:
        """The probability of each state, by name."""
        return dict(zip(self._model.states, self.joint.sum(axis=0).tolist(), strict=True))

    def step(self, observation: str | int) -> str | None:
        """Take what was observed after ``action``.

        Args:
            observation: The observation's name or index.

        Returns:
            The next action, or None if the horizon is now used up.

        Raises:
            InputError: The observation is unknown or impossible, or the episode is done. Nothing changes then.
        """
        if self.done:
            raise InputError(f"the horizon of {self._horizon} is used up. To go on, use start(receding=True)")
        symbol = self._observations.index(observation)
        joint = self._posterior_after(symbol)
        if self._receding and (self.steps + 1) % self._horizon == 0:
            self._solve_again(joint)
        self.joint = joint
        self.steps += 1
        self._choose_action(symbol)
        return self.action

    def _posterior_after(self, symbol: int) -> np.ndarray:
        batch = self.joint[None].copy()
        possible = update_posteriors(self._model, batch, np.array([True]), np.array([self._action]), np.array([symbol]))
        if not possible[0]:
            raise InputError(
                f"the observation {self._model.observations[symbol]!r} is impossible "
                f"after the action {self.action!r} at step {self.steps + 1}"
            )
        return batch[0]

    def _solve_again(self, joint: np.ndarray) -> None:
        """Take a new policy, with one start for the present belief of each start that is still possible."""
        masses = joint.sum(axis=1)
        possible = masses > 0
        beliefs = joint[possible] / masses[possible, None]
        self._policy = self._policy.solve_for(self._model.with_starts(beliefs))
        # The random stream goes on, and the rest of the memory begins afresh.
        self._memory = self._memory[:1] + self._policy.initial_state([0])[1:]

    def _choose_action(self, symbol: int) -> None:
        action, self._memory = self._policy.predict(symbol, self._memory)
        self._action = int(action)
        plans = self._memory[1]
        if self._may_renew and plans[0] < len(self._model.actions):
            self._renew_plan(plans)

    def _renew_plan(self, plans: np.ndarray) -> None:
        """Every plan ends by repeating one action. Leave that for the best node that is no worse from any start."""
        try:
            graph = self._policy.graph
        except InputError:  # It is too large to write out.
            self._may_renew = False
            return
        masses = self.joint.sum(axis=1)
        by_start = graph.values @ (self.joint[masses > 0] / masses[masses > 0, None]).T
        is_no_worse = (by_start >= by_start[plans[0]]).all(axis=1)
        node = np.where(is_no_worse, by_start @ masses[masses > 0], -np.inf).argmax()
        plans[0] = graph.plans[node]
        self._action = int(graph.actions[node])
