"""What the scripted teammates share."""

from typing import Any, ClassVar

import numpy as np
from typing_extensions import TypeVar

from decisiongym.core.agent import Agent, Memory
from decisiongym.core.errors import InputError
from decisiongym.core.task import Task

SettingsT = TypeVar("SettingsT", covariant=True)


class Scripted(Agent[SettingsT]):
    """A teammate that plays one of the setting's tasks, in one observation form, and refuses the others."""

    plays: ClassVar[type[Task]]
    """The class of its task."""
    form: ClassVar[str]
    """The observation form that it reads."""

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if not isinstance(self.task, self.plays):
            raise InputError(f"{type(self).__name__.lower()} plays {self.plays.__name__}, not {self.task.name}")
        # Set only now, so that a wrong task is refused for what it is, and not for lacking this form.
        self.observation = self.form

    @property
    def styles(self) -> np.ndarray:
        """Its settings as its kernel reads them: an array with one entry."""
        raise NotImplementedError

    def act_in_styles(
        self,
        styles: np.ndarray,
        style_by_row: np.ndarray,
        observation: np.ndarray,
        memory: Memory,
        episode_start: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        """Play each row in its own style, as ``StyledPolicy`` describes."""
        raise NotImplementedError

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        actions = np.empty(len(observation), np.int64)
        style_by_row = np.zeros(len(observation), np.int64)
        self.act_in_styles(self.styles, style_by_row, observation, memory, episode_start, actions)
        return actions
