"""The base of every agent that learns by gradient steps: its budget, its progress, and resuming."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

from decisiongym.core.agent import Agent, Callback, SettingsT
from decisiongym.core.options import Natural, checked
from decisiongym.core.task import Task


class Learner(Agent[SettingsT]):
    """A subclass defines ``train`` and ``act``. Building one is cheap, since an experiment builds each to check it."""

    resumable = True

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self.steps = 0
        """How many steps it has learned from, in all calls of ``learn``."""
        self._resume_at = 0

    def train(self, budget: int, done: int) -> Iterator[int]:
        """Go on from ``done`` of ``budget`` steps, and yield the steps done so far after each update.

        ``done`` is above 0 after a checkpoint was opened.
        """
        raise NotImplementedError

    def learn(self, steps: int | None = None, callback: Callback | None = None) -> Self:
        budget = self.default_steps if steps is None else checked(Natural, steps, "steps")
        done = self._resume_at
        self._resume_at = 0
        if done < budget:
            earlier = self.steps - done
            with self.training_context():
                for progress in self.train(budget, done):
                    self.steps = earlier + progress
                    if callback is not None:
                        callback(progress)
        return self

    def training_context(self) -> AbstractContextManager[object]:
        """What holds while ``train`` runs, such as seeded global generators."""
        return nullcontext()

    def resume(self, state: dict[str, Any], steps: int) -> None:
        self._resume_at = steps
