"""A task whose answers are public, but are kept from the agents that are meant to learn them."""

import copy
from typing import Any, Self

from decisiongym.core.task import OptionsT, Task


class TaskWithAnswers(Task[OptionsT]):
    """A subclass calls ``check_revealed`` in each property or method that gives an answer away."""

    _blind = False

    def revealed(self) -> Self:
        """The task with its answers, for scoring and drawing."""
        return self._with_blindness(False)

    def for_agents(self) -> Self:
        return self._with_blindness(True)

    def _with_blindness(self, blind: bool) -> Self:
        if blind == self._blind:
            return self
        other = copy.copy(self)
        other._blind = blind
        return other

    def replace(self, **changes: Any) -> Self:
        return super().replace(**changes)._with_blindness(self._blind)

    def check_revealed(self, name: str) -> None:
        """Keep an agent from reading the attribute ``name`` by accident.

        Raises:
            AttributeError: This is the task that an agent is handed.
        """
        if self._blind:
            raise AttributeError(f"the task that an agent is handed does not give away its {name}")
