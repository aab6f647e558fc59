"""An agent as the prey of predator-prey."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from decisiongym.core.agent import NoSettings
from decisiongym.core.errors import InputError
from decisiongym.core.lanes import RUNNING
from decisiongym.core.simulator import RESET, SKIP, STEP, Buffers, Seeds, Simulator, Snapshot, Wrapper
from decisiongym.core.streams import derive_keys
from decisiongym.envs.teamwork.predator_prey.task import PredatorPrey
from decisiongym.envs.teamwork.predator_prey.world import ACTION_COUNT
from decisiongym.wrappers.partner_slot import PartnerSlot

_SALT = derive_keys(0, "prey", 1)[0]  # It sets the prey's draws apart from the episode's own stream.
_BORROWED_SEAT = 0  # The prey has no seat. In the form "prey", every seat's row is the prey's observation.


class Prey(Wrapper):
    """Lets the agent in the task's option ``prey`` move the prey. The task adds this wrapper itself.

    The agent observes the form ``prey``, is paid minus the team's reward, and has fresh memory in each episode.
    """

    Settings = NoSettings
    task: PredatorPrey

    def __init__(self, inner: Simulator, settings: NoSettings) -> None:
        super().__init__(inner)
        self._prey = PartnerSlot(self.task.options.prey, self.task, seats="prey_0", form="prey")

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        after = self.inner.advance(operations, options)
        if self._prey.listens:
            self._prey.tell(-after.reward, operations == STEP)
        began = operations == RESET
        if began.any():
            self._renew_memory(began)
        due = (operations != SKIP) & (self.states["status"] == RUNNING)
        self._choose_actions(due, began)
        return after

    def _renew_memory(self, began: np.ndarray) -> None:
        lanes = np.flatnonzero(began)
        keys = (self.states["key"][lanes] + self.states["counter"][lanes]) ^ _SALT
        self._prey.leave(began)
        self._prey.join(lanes, np.full_like(lanes, _BORROWED_SEAT), keys)

    def _choose_actions(self, due: np.ndarray, began: np.ndarray) -> None:
        """Write the prey's next action to the lanes that ``due`` marks, where the step kernel reads it."""
        by_seat = np.zeros((self.lanes, self.task.seats), np.int64)
        actions = by_seat[:, _BORROWED_SEAT]
        actions[:] = self.states["prey_action"]
        self._prey.choose(self.inner.observe("prey"), due, began, by_seat)
        if ((actions < 0) | (actions >= ACTION_COUNT)).any():
            raise InputError(f"{self._prey.who} gave an action outside {self.action_space}")
        self.states["prey_action"] = actions

    def snapshot(self) -> Snapshot:
        return super().snapshot() | {"prey": self._prey.snapshot()}

    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        with self.new_streams_after(seed):
            super().restore(snapshot)
            self._prey.restore(snapshot["prey"])

    def rekey(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self.inner.rekey(keys, chosen)
        self._prey.rekey(self.states["key"] ^ _SALT, chosen)
