"""An agent as the prey of ``PredatorPrey-v0``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from decisiongym.core.agent import NoSettings
from decisiongym.core.errors import InputError
from decisiongym.core.lanes import RUNNING
from decisiongym.core.simulator import RESET, SKIP, STEP, Buffers, Simulator, Snapshot, Wrapper
from decisiongym.core.streams import derive_keys
from decisiongym.envs.teamwork.predator_prey.world import ACTION_COUNT
from decisiongym.wrappers.partner_slot import PartnerSlot

_SALT = derive_keys(0, "prey", 1)[0]


class Prey(Wrapper):
    """The task's ``prey`` observes the form ``prey``, and its memory is cleared at each reset."""

    Settings = NoSettings

    def __init__(self, inner: Simulator, settings: NoSettings) -> None:
        super().__init__(inner)
        self._prey = PartnerSlot(self.task.options.prey, self.task, "prey_0", "prey")

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        after, began, states = self.inner.advance(operations, options), operations == RESET, self.states
        if self._prey.listens:
            self._prey.tell(-after.reward, operations == STEP)
        self._prey.leave(began)
        lanes = np.flatnonzero(began)
        self._prey.join(lanes, np.zeros_like(lanes), (states["key"] + states["counter"])[lanes] ^ _SALT)
        due, chosen = (
            (operations != SKIP) & (states["status"] == RUNNING),
            states["prey_action"][:, None].repeat(self.task.seats, axis=1),
        )
        self._prey.choose(self.inner.observe("prey"), due, began, chosen)
        if ((chosen < 0) | (chosen >= ACTION_COUNT)).any():
            raise InputError(f"{self._prey.who} gave an action outside {self.action_space}")
        states["prey_action"] = chosen[:, 0]
        return after

    def snapshot(self) -> Snapshot:
        return super().snapshot() | {"prey": self._prey.snapshot()}

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self._prey.restore(snapshot["prey"])
