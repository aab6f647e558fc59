"""Training an agent while recording its learning curve, TensorBoard logs and checkpoints."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from decisiongym.core.agent import Agent, Callback, Predictor
from decisiongym.core.errors import InputError, require_extra
from decisiongym.core.io.files import check_unicode_path, check_writable
from decisiongym.core.io.text import FilePath
from decisiongym.core.limits import Steps
from decisiongym.core.options import NonNegative, checked
from decisiongym.core.task import Task
from decisiongym.evaluation.scoring import Evaluation, evaluation_class
from decisiongym.experiments.checkpoints import Checkpoint, Inputs, Progress
from decisiongym.experiments.seeds import curve_seed
from decisiongym.loading import agents as loading

if TYPE_CHECKING:
    from tensorboard.summary import Writer

AgentT = TypeVar("AgentT", bound=Predictor)

_CURVE_POINTS = 12
_CURVE_SHARE_OF_EPISODES = 0.1
_CURVE_GROWTH_PAST_BUDGET = 1.5
_MOST_LOGGED_POINTS = 500


class RunOutputs(NamedTuple):
    """What a run writes while it learns."""

    checkpoint: FilePath | None = None
    checkpoint_every: float = 0
    """The seconds between checkpoints."""
    tensorboard: FilePath | None = None
    """The folder for TensorBoard logs."""


class Training:
    """One call of an agent's ``learn``.

    Args:
        agent: The agent. One without a ``learn`` method is left as it is.
        steps: The budget, or None for the agent's own.
        evaluation: If given, it scores the agent now and then, for a learning curve.
        seed: The run's seed, from which the curve's episodes are derived.
    """

    def __init__(
        self, agent: Predictor, steps: int | None, evaluation: Evaluation | None = None, seed: int = 0
    ) -> None:
        self.agent = agent
        self.progress = Progress()
        self.resumed_from = 0
        """The steps that a checkpoint had already taken."""
        self._requested_steps = steps
        self._evaluation = evaluation
        self._seed = seed
        self._checkpoint: Checkpoint | None = None
        self._checkpoint_every = 0.0
        self._saved_at = 0.0
        self._writer: Writer | None = None
        self._logged_at_step = -1
        self._expected_steps = 0

    @property
    def budget(self) -> int:
        """The steps that were asked for, or else the agent's default. It is 0 for an agent that names none."""
        if self._requested_steps is None:
            return getattr(self.agent, "default_steps", 0)
        return self._requested_steps

    def checkpoint_to(self, path: FilePath, every: float, inputs: Inputs | None = None) -> None:
        """Write a checkpoint every so many seconds, and go on from the one that is there, if any.

        It does nothing for an agent that is not ``resumable``.

        Raises:
            InputError: The file that is there is damaged, or it belongs to another run or to other ``inputs``.
        """
        if not getattr(self.agent, "resumable", False):
            return
        self._checkpoint = Checkpoint(path, cast(Agent, self.agent), self._requested_steps, inputs)
        self._checkpoint_every = every
        if self._checkpoint.path.exists():
            self.progress = self._checkpoint.restore()
            self.resumed_from = self.progress.steps

    def log_to(self, folder: FilePath) -> None:
        """Write the learning curve and the agent's ``statistics`` as TensorBoard scalars."""
        require_extra("train", "a TensorBoard log", "tensorboard")
        from tensorboard.summary import Writer

        check_writable(Path(folder, "events"))
        check_unicode_path(folder, "TensorBoard")
        self._writer = Writer(os.path.expanduser(folder))

    def run(self, callback: Callback | None = None) -> None:
        """Let the agent learn. The checkpoint stays on disk until ``delete_checkpoint``."""
        progress = self.progress
        self._expected_steps = self.budget
        self._saved_at = time.monotonic()
        began = time.perf_counter()

        def on_progress(steps: int) -> None:
            nonlocal began
            progress.steps = int(steps)
            progress.seconds += time.perf_counter() - began
            if progress.steps >= self._next_curve_step():
                self._extend_curve()
            self._log_if_due()
            self._save_if_due()
            if callback is not None:
                callback(progress.steps)
            began = time.perf_counter()

        try:
            loading.train(self.agent, self._requested_steps, on_progress)
            progress.seconds += time.perf_counter() - began
            # A default budget may be only an estimate, so the curve may not have reached the last step.
            if progress.curve and self._last_curve_step() != progress.steps:
                self._extend_curve()
        finally:
            if self._writer is not None:
                self._writer.close()

    def delete_checkpoint(self) -> None:
        """Delete the checkpoint, once what was learned is safe elsewhere."""
        if self._checkpoint is not None:
            self._checkpoint.delete()

    def _last_curve_step(self) -> int:
        steps, _ = self.progress.curve[-1]
        return steps

    def _next_curve_step(self) -> float:
        """Points are evenly spaced over the budget, and ever further apart if learning goes on past it."""
        if not self.progress.curve:
            return 0
        last = self._last_curve_step()
        if last >= self._expected_steps:
            return max(_CURVE_GROWTH_PAST_BUDGET * last, last + 1)
        spacing = self._expected_steps / _CURVE_POINTS
        return (last // spacing + 1) * spacing

    def _extend_curve(self) -> None:
        evaluation = self._evaluation
        if evaluation is None:
            return
        episodes = max(round(evaluation.episodes * _CURVE_SHARE_OF_EPISODES), 1)
        score = evaluation.score(evaluation.runner(self.agent), curve_seed(self._seed), episodes)["score"]
        self.progress.curve.append((self.progress.steps, score))
        if self._writer is not None:
            self._writer.add_scalar("score", score, self.progress.steps)

    def _log_if_due(self) -> None:
        steps = self.progress.steps
        if self._writer is None or steps <= self._logged_at_step + self._expected_steps / _MOST_LOGGED_POINTS:
            return
        self._logged_at_step = steps
        for name, value in getattr(self.agent, "statistics", {}).items():
            self._writer.add_scalar(f"train/{name}", float(value), steps)
        self._writer.flush()

    def _save_if_due(self) -> None:
        if self._checkpoint is None or not self.progress.steps:
            return
        if time.monotonic() - self._saved_at >= self._checkpoint_every:
            with suppress(InputError):  # A full disk must not end the run. The last checkpoint is still whole.
                self._checkpoint.save(self.progress)
            self._saved_at = time.monotonic()


def note_of(agent: Predictor) -> str:
    """What a reader of the agent's score should know, or "" for an agent with no ``note``."""
    note = getattr(agent, "note", "")
    return note if isinstance(note, str) else ""


def curve_evaluation(task: Task, settings: Mapping[str, Any]) -> Evaluation | None:
    """What scores a learning curve: the task's Evaluation on the validation split. None if it has no such split."""
    try:
        return evaluation_class(task.setting)(task, "validation", **settings)
    except InputError:
        return None


def prepare_training(agent: Predictor, steps: int | None, outputs: RunOutputs) -> Training:
    """Check a user's arguments, and set up a training. The scores in its logs are on the validation split."""
    task = getattr(agent, "task", None)
    evaluation = None
    if outputs.tensorboard is not None and task:
        evaluation = curve_evaluation(task, {})
    training = Training(agent, checked(Steps | None, steps, "steps"), evaluation)
    if outputs.checkpoint is not None:
        check_writable(outputs.checkpoint)
        every = checked(NonNegative, outputs.checkpoint_every, "the seconds between checkpoints")
        training.checkpoint_to(outputs.checkpoint, every)
    if outputs.tensorboard is not None:
        training.log_to(outputs.tensorboard)
    return training


def train(
    agent: AgentT,
    steps: int | None = None,
    callback: Callback | None = None,
    *,
    checkpoint: FilePath | None = None,
    every: float = 60,
    tensorboard: FilePath | None = None,
) -> AgentT:
    """Call ``agent.learn``, with checkpoints and TensorBoard logs.

    Args:
        agent: The agent to train.
        steps: The budget in environment steps. By default, the agent's own.
        callback: Called now and then with the number of steps taken so far.
        checkpoint: A file for the run's progress. If it exists, the run goes on from it. It is deleted when the run
            ends. An agent that is not ``resumable`` writes none.
        every: The seconds between checkpoints.
        tensorboard: A folder for logs of the agent's ``statistics``, and of its score on the validation split.

    Returns:
        The same agent.

    Raises:
        InputError: An argument is wrong, or the checkpoint is damaged or belongs to another run. The message then
            gives the checkpoint's own value of each setting and option that differs.
    """
    training = prepare_training(agent, steps, RunOutputs(checkpoint, every, tensorboard))
    training.run(callback)
    training.delete_checkpoint()
    return agent
