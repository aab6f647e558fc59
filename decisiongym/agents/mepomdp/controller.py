"""Driving a solved policy by names, one observation at a time."""

import secrets
from typing import TYPE_CHECKING

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.names import Names
from decisiongym.core.streams import derive_keys
from decisiongym.envs.mepomdp.posterior import update_posteriors

if TYPE_CHECKING:
    from decisiongym.agents.mepomdp.policy import Policy


class Controller:
    """One episode of a policy: do ``action``, then tell ``step`` what was observed."""

    def __init__(self, policy: "Policy", seed: int | None, receding: bool) -> None:
        self._policy, self._model, self._receding = policy, policy.task.model, receding
        self._observations = Names("observation", self._model.observations)
        self._memory = policy.initial_state(
            derive_keys(secrets.randbits(64) if seed is None else seed, "controller", 1)
        )
        self.joint = self._model.prior()
        """The posterior over (start, current state), with the starts taken as equally likely."""
        self.steps = 0
        self._choose(len(self._model.observations))

    @property
    def done(self) -> bool:
        """Whether the horizon is used up."""
        return not self._receding and self.steps >= self._policy.task.horizon

    @property
    def action(self) -> str | None:
        """What to do now, or None once it is done."""
        return None if self.done else self._model.actions[self._action]

    @property
    def belief(self) -> dict[str, float]:
        """The probability of each state, by name."""
        return dict(zip(self._model.states, self.joint.sum(axis=0).tolist(), strict=True))

    def step(self, observation: str | int) -> str | None:
        """Take what was observed after ``action``, and return the next action."""
        horizon = self._policy.task.horizon
        if self.done:
            raise InputError(f"the horizon of {horizon} is used up. To go on, use start(receding=True)")
        symbol, joint = self._observations.index(observation), self.joint[None].copy()
        if not update_posteriors(self._model, joint, np.array([True]), np.array([self._action]), np.array([symbol]))[0]:
            raise InputError(
                f"the observation {self._model.observations[symbol]!r} is impossible "
                f"after the action {self.action!r} at step {self.steps + 1}"
            )
        if self._receding and (self.steps + 1) % horizon == 0:
            masses = joint[0].sum(axis=1, keepdims=True)
            possible = masses[:, 0] > 0
            self._policy = self._policy.solve_for(self._model.with_starts(joint[0, possible] / masses[possible]))
            self._memory = (self._memory[0], *self._policy.initial_state([0])[1:])
        self.joint, self.steps = joint[0], self.steps + 1
        self._choose(symbol)
        return self.action

    def _choose(self, symbol: int) -> None:
        action, self._memory = self._policy.predict(symbol, self._memory)
        self._action = int(action)
