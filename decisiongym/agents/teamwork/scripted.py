"""What the scripted teammates share."""

from typing import Any, ClassVar

from decisiongym.core.agent import Agent
from decisiongym.core.errors import InputError
from decisiongym.core.task import Task


class Scripted(Agent):
    """Plays one task, in one form."""

    plays: ClassVar[type[Task]]
    form: ClassVar[str]

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if not isinstance(self.task, self.plays):
            raise InputError(f"{type(self).__name__.lower()} plays {self.plays.__name__}, not {self.task.name}")
        self.observation = self.form
