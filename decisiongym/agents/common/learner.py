"""The base of every agent that learns by gradient steps: its budget, its progress, and resuming."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from types import MappingProxyType
from typing import Any, ClassVar, Self

from decisiongym.core.agent import Agent, Callback, SettingsT
from decisiongym.core.limits import Steps
from decisiongym.core.options import checked
from decisiongym.core.task import Task


class Learner(Agent[SettingsT]):
    """An agent that trains within a budget of steps, reports its progress, and can go on from a checkpoint.

    A subclass defines ``train`` and ``act``. It must be cheap to build, since an experiment builds each of its agents
    to check it.
    """

    resumable = True
    picture_settings: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    """The settings for learning from a form that is a picture. They outrank all but what the user gives."""

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self.steps = 0
        """How many steps it has learned from, in all calls of ``learn``."""
        self._resume_at = 0

    @classmethod
    def resolve_settings(cls, task: Task, settings: Mapping[str, Any]) -> Any:
        form = task.forms.get(str(settings.get("observation") or task.options.observation))
        if form is not None and form.is_picture:
            settings = {**cls.picture_settings, **settings}
        return super().resolve_settings(task, settings)

    def learn(self, steps: int | None = None, callback: Callback | None = None) -> Self:
        """Train for a budget of steps. After ``resume``, train for what is left of it.

        Args:
            steps: The budget. None stands for ``default_steps``.
            callback: Called between updates, with how much of the budget has been used.

        Returns:
            The agent itself.

        Raises:
            InputError: ``steps`` is not a whole number from 0 to its limit.
        """
        budget = checked(Steps, self.default_steps if steps is None else steps, "steps")
        done = self._resume_at
        self._resume_at = 0
        if done >= budget:
            return self
        earlier_steps = self.steps - done

        def report(progress: int) -> None:
            self.steps = earlier_steps + progress
            if callback is not None:
                callback(progress)

        with self.training_context():
            self.run_training(budget, done, report)
        return self

    def train(self, budget: int, done: int) -> Iterator[int]:
        """Go on from ``done`` of ``budget`` steps, and yield the steps done so far after each update.

        ``done`` is above 0 after a checkpoint was opened.
        """
        raise NotImplementedError

    def run_training(self, budget: int, done: int, report: Callback) -> None:
        """Run ``train``, and report what it yields. A subclass whose loop is another library's replaces this."""
        for progress in self.train(budget, done):
            report(progress)

    def training_context(self) -> AbstractContextManager[object]:
        """What holds while ``train`` runs, such as seeded global generators."""
        return nullcontext()

    def resume(self, state: dict[str, Any], steps: int) -> None:
        self._resume_at = steps
