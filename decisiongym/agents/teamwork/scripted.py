"""What the scripted teammates share."""

from typing import Any, ClassVar

from typing_extensions import TypeVar

from decisiongym.core.agent import Agent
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
