"""A run of ``learn`` that is watched: its curve, its TensorBoard logs, and checkpoints to resume from."""

import functools
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from decisiongym.core.agent import CHECKPOINT_FORMAT, CHECKPOINT_VERSION, Callback
from decisiongym.core.errors import InputError, require_extra
from decisiongym.core.io import archive
from decisiongym.core.io.files import check_writable, write_file
from decisiongym.core.io.text import FilePath
from decisiongym.core.options import Natural, NonNegative, checked, values_of
from decisiongym.core.records import check_format, digest
from decisiongym.core.registry import name_of_agent
from decisiongym.core.streams import derive_seed
from decisiongym.evaluation.scoring import Evaluation, evaluation_class
from decisiongym.loading import agents as factory

_CURVE_POINTS, _CURVE_SHARE_OF_EPISODES, _MOST_LOGGED_POINTS = 12, 0.1, 500


class RunOutputs(NamedTuple):
    """Where a run keeps what it writes while it learns."""

    checkpoint: FilePath | None = None
    every: float = 0
    tensorboard: FilePath | None = None


class Training:
    """One call of an agent's ``learn``. With a ``scorer`` it is scored now and then, on episodes of its own."""

    def __init__(self, agent: Any, steps: int | None, scorer: Evaluation | None = None, seed: int = 0) -> None:
        self.agent, self._given, self._scorer, self._seed = agent, steps, scorer, seed
        self.curve: list[tuple[int, float]] = []
        self.steps = self.resumed_from = 0
        self.seconds = 0.0
        """Spent learning, without scoring and saving."""
        self._checkpoint: Path | None = None
        self._writer: Any = None

    @functools.cached_property
    def _run(self) -> dict[str, str]:
        """A digest of each thing that makes it this run. They are apart, so that a later release may add settings."""
        agent, task = self.agent, self.agent.task.to_record()
        partners = [partner.digest for partner in getattr(agent.task, "given_partners", list)()]
        parts = {"agent": name_of_agent(type(agent)), "seed": agent.seed, "budget": self._given, "task": task["id"]}
        parts |= {f"setting {name}": value for name, value in values_of(agent.settings).items() if name != "device"}
        parts |= {f"option {name}": value for name, value in task["options"].items()} | {"pool": partners}
        return {name: digest(value) for name, value in parts.items()}

    def keep(self, path: FilePath, every: float) -> None:
        """Write a checkpoint every so many seconds, and go on from one of this very run that is there."""
        if not getattr(self.agent, "resumable", False):
            return
        self._checkpoint, self._every = Path(os.path.expanduser(path)), every
        if not self._checkpoint.exists():
            return
        record = archive.unpack(archive.read_archive(self._checkpoint), path)
        check_format(record, CHECKPOINT_FORMAT, CHECKPOINT_VERSION, path)
        try:
            if changed := [name for name, stored in dict(record["run"]).items() if self._run.get(name) != stored]:
                raise InputError(f"it is of a run with another {changed[0]}. Delete it to begin afresh")
            self.agent.set_parameters(record["agent"]["parameters"])
            self.agent.resume(record["training"], record["steps"])
            self.steps, self.seconds, self.curve = record["steps"], record["seconds"], [*map(tuple, record["curve"])]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: {error if isinstance(error, InputError) else f'damaged ({error!r})'}") from None
        self.resumed_from = self.steps

    def log_to(self, folder: FilePath) -> None:
        """Write TensorBoard scalars: the curve, and the agent's ``statistics``."""
        require_extra("train", "a TensorBoard log", "tensorboard")
        from tensorboard.summary import Writer

        check_writable(Path(folder, "events"))
        self._writer = Writer(os.path.expanduser(folder))

    def run(self, callback: Callback | None = None) -> None:
        """Let the agent learn. The checkpoint stays until ``finish``."""
        self._budget = getattr(self.agent, "default_steps", 0) if self._given is None else self._given
        self._logged, self._saved_at = -1, time.monotonic()
        began = time.perf_counter()

        def on_progress(steps: int) -> None:
            nonlocal began
            self.steps, self.seconds = int(steps), self.seconds + time.perf_counter() - began
            self._watch()
            if callback is not None:
                callback(self.steps)
            began = time.perf_counter()

        try:
            factory.train(self.agent, self._given, on_progress)
            self.seconds += time.perf_counter() - began
            if self.curve and self.curve[-1][0] != self.steps:  # A default budget may be only an estimate.
                self._score()
        finally:
            if self._writer is not None:
                self._writer.close()

    def _watch(self) -> None:
        if self._scorer is not None and self.steps >= self._next_point():
            self._score()
        if self._writer is not None and self.steps > self._logged + self._budget / _MOST_LOGGED_POINTS:
            self._logged = self.steps
            for name, value in getattr(self.agent, "statistics", {}).items():
                self._writer.add_scalar(f"train/{name}", float(value), self.steps)
            self._writer.flush()
        if self._checkpoint is not None and self.steps and time.monotonic() - self._saved_at >= self._every:
            with suppress(InputError):  # A full disk must not end the run. The last checkpoint is still whole.
                self._save(self._checkpoint)
            self._saved_at = time.monotonic()

    def _next_point(self) -> float:
        if not self.curve:
            return 0
        last, spacing = self.curve[-1][0], self._budget / _CURVE_POINTS
        return (last // spacing + 1) * spacing if last < self._budget else max(1.5 * last, last + 1)

    def _score(self) -> None:
        assert self._scorer is not None
        episodes = max(round(self._scorer.episodes * _CURVE_SHARE_OF_EPISODES), 1)
        score = self._scorer.score(self._scorer.runner(self.agent), derive_seed(self._seed, "curve"), episodes)["score"]
        self.curve.append((self.steps, score))
        if self._writer is not None:
            self._writer.add_scalar("score", score, self.steps)

    def _save(self, path: Path) -> None:
        record = {
            "format": CHECKPOINT_FORMAT,
            "version": CHECKPOINT_VERSION,
            "run": self._run,
            "agent": self.agent,
        }
        record |= {"steps": self.steps, "seconds": self.seconds, "curve": self.curve}
        write_file(path, archive.pack(record | {"training": self.agent.training_state()}))

    def finish(self) -> None:
        """Delete the checkpoint, once what was learned is safe elsewhere."""
        if self._checkpoint is not None:
            self._checkpoint.unlink(missing_ok=True)


def watched(agent: Any, steps: int | None, logbook: RunOutputs) -> Training:
    """A training that is ready to run. Its logs' scores are on the validation split."""
    scorer, (checkpoint, every, tensorboard) = None, logbook
    if tensorboard is not None and (task := getattr(agent, "task", None)):
        scorer = evaluation_class(task.setting)(task, "validation")
    training = Training(agent, checked(Natural | None, steps, "steps"), scorer)
    if checkpoint is not None:
        check_writable(checkpoint)
        training.keep(checkpoint, checked(NonNegative, every, "the seconds between checkpoints"))
    if tensorboard is not None:
        training.log_to(tensorboard)
    return training


def train(
    agent: Any,
    steps: int | None = None,
    callback: Callback | None = None,
    *,
    checkpoint: FilePath | None = None,
    every: float = 60,
    tensorboard: FilePath | None = None,
) -> Any:
    """``agent.learn``, with a ``checkpoint`` written ``every`` so many seconds, and logs in a ``tensorboard`` folder.

    If the file is there, the run goes on from it; it is deleted when the run ends. Returns the agent.
    """
    training = watched(agent, steps, RunOutputs(checkpoint, every, tensorboard))
    training.run(callback)
    training.finish()
    return agent
