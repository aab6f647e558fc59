"""The work that one worker does at a time. A job carries all that it needs, and returns all that it made."""

import base64
import dataclasses
import importlib.util
import inspect
import itertools
import math
import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, cast

from decisiongym.core.agent import Predictor
from decisiongym.core.agent_source import AgentSource
from decisiongym.core.errors import InputError
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.io.archive import pack
from decisiongym.core.io.text import locate
from decisiongym.core.options import values_of
from decisiongym.core.partner import Partner
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.episodes.runner import EpisodeRunner
from decisiongym.evaluation.rollouts import frames_of
from decisiongym.evaluation.scoring import Evaluation, Metrics, evaluation_class
from decisiongym.experiments import seeds
from decisiongym.experiments.config.agent_spec import AgentSpec
from decisiongym.experiments.execution.caveats import learning_warnings, saved_agent_warnings, tuning_warnings
from decisiongym.experiments.execution.inputs.constituents import names_in
from decisiongym.experiments.execution.inputs.files import CheckpointInputs, InputFiles
from decisiongym.experiments.execution.inputs.modules import is_library
from decisiongym.experiments.execution.inputs.survey import Surveyor
from decisiongym.experiments.execution.records import LearnedResult, ReferenceResult, Result, RunResult, Trial
from decisiongym.experiments.training import RunOutputs, Training, curve_evaluation, note_of
from decisiongym.loading.agents import agent_class, agent_from_bytes, build_agent, make_agent
from decisiongym.viz.video import gif_bytes

# The roles in which a job takes another's result. A trained partner's role is its digest.
TUNED = "tuned"
LEARNED = "learned"

RunPart = Callable[[Mapping[str, Any]], Mapping[str, Any]]
"""Runs a job with some of its fields changed, and returns its result or its ``Failure``."""
Plan = Callable[[RunPart], Mapping[str, object]]
"""Runs the parts of a job, and returns the job's result. It is pickled, and runs none of the user's code itself."""

_MOST_ANIMATED_FRAMES = 120
_MOST_ANIMATED_STEPS = 2000


@dataclass(frozen=True)
class Job(ABC):
    """Something to do on one task."""

    task: Task
    evaluation_settings: dict[str, Any]

    def evaluation(self) -> Evaluation:
        """The task's Evaluation, on the test split."""
        return evaluation_class(self.task.setting)(self.task, **self.evaluation_settings)

    def given(self) -> list[object]:
        """The values through which a user's code or files may reach it. By default, all its fields."""
        return list(values_of(self).values())

    def plan(self) -> Plan | None:
        """How to run it in parts that are isolated from one another, as jobs are. None: it runs in one piece."""
        return None

    @property
    def wants_attachment(self) -> bool:
        """Whether it is to return a file beside its result. A stored result without that file then does not do."""
        return False

    def can_do_without(self, role: str) -> bool:
        """Whether it runs even if the job in this role has failed. ``with_results`` then lacks the role."""
        return False

    def with_results(self, results: Mapping[str, Result]) -> Self:
        """The job, completed with the results of the jobs that it waited for. They are given by role."""
        if not isinstance(self.task, TeamTask):
            return self
        trained = {
            partner.digest: base64.b64decode(results[partner.digest]["agent"])
            for partner in self.task.untrained_partners()
        }
        return dataclasses.replace(self, task=self.task.with_trained(trained))

    @abstractmethod
    def run(self) -> Mapping[str, object]:
        """Do the work, and return its result as JSON values."""


@dataclass(frozen=True)
class ReferenceJob(Job):
    """Finds both ends of the scale: the reference, and what random play scores."""

    def run(self) -> ReferenceResult:
        evaluation = self.evaluation()
        reference = evaluation.reference()
        runner = evaluation.runner(make_agent("random", evaluation.task))
        metrics = evaluation.score(runner, seeds.RANDOM_PLAY_SEED, evaluation.episodes)
        return {"reference": reference._asdict() if reference else None, "random": metrics["score"]}


@dataclass(frozen=True)
class PartnerJob(Job):
    """Trains one member of a pool of partners."""

    partner: Partner

    def run(self) -> LearnedResult:
        partner = self.partner
        seed = seeds.partner_seed(partner.seed)
        with seeded_for(partner.source, self.task, seed):
            training = Training(build_agent(partner.source, self.task, seed, partner.settings), partner.steps)
            training.run()
        return _learned_result(training)


@dataclass(frozen=True)
class AgentJob(Job):
    """Something to do with one of the compared agents."""

    spec: AgentSpec

    def given(self) -> list[object]:
        return [self.task, self.evaluation_settings, *self.spec.given()]

    def with_results(self, results: Mapping[str, Result]) -> Self:
        job = super().with_results(results)
        if TUNED not in results:
            return job
        best_trial = results[TUNED]["trials"][0]
        spec = dataclasses.replace(self.spec, settings=self.spec.settings | best_trial["settings"])
        return dataclasses.replace(job, spec=spec)


@dataclass(frozen=True)
class LearnOnceJob(AgentJob):
    """Does the learning that all seeds of an agent share."""

    def run(self) -> LearnedResult:
        training = Training(self.spec.build(self.task, seeds.SHARED_LEARNING_SEED), self.spec.steps)
        training.run()
        return _learned_result(training)


@dataclass(frozen=True)
class RunJob(AgentJob):
    """Trains and scores one agent with one seed."""

    seed: int
    animate: bool
    """Whether to draw an episode for the report."""
    has_curve: bool = True
    """Whether an agent that learns is scored along the way."""
    saves_agent: bool = False
    """Whether to return the trained agent's file."""
    learned: LearnedResult | None = None
    """The result of the agent's ``LearnOnceJob``, if it has one."""
    trials: Sequence[Trial] = ()
    """The trials of the search that chose the agent's settings, if one did."""
    outputs: RunOutputs = field(default_factory=RunOutputs)

    @property
    def wants_attachment(self) -> bool:
        return self.saves_agent

    def with_results(self, results: Mapping[str, Result]) -> Self:
        learned = cast(LearnedResult | None, results.get(LEARNED))
        trials = results[TUNED]["trials"] if TUNED in results else ()
        return dataclasses.replace(super().with_results(results), learned=learned, trials=trials)

    def run(self) -> RunResult:
        evaluation = self.evaluation()
        training = self._finished_training()
        agent = training.agent
        runner = evaluation.runner(agent)
        metrics = evaluation.score(runner, self.seed, evaluation.episodes)
        check_finite(metrics["score"])
        result: RunResult = {
            "metrics": {name: float(value) for name, value in metrics.items()},
            "curve": training.progress.curve,
            "steps": training.progress.steps,
            "learning_seconds": training.progress.seconds,
            "resumed_from": training.resumed_from,
            "privileged": runner.privileged,
            "uses_model": bool(getattr(agent, "uses_model", False)),
            "note": note_of(agent),
            "exact": evaluation.is_exact(agent),
            "warnings": self._warnings(agent),
        }
        if self.saves_agent:
            try:
                result["attachment"] = _file_of(agent)
            except Exception as error:  # The score stands without the file.
                result["attachment"] = None
                result["warnings"].append(f"The agent could not be saved ({type(error).__name__}: {error}).")
        if self.animate and self.task.has_view:
            result["animation"], result["shown"] = self._animation(runner, evaluation, metrics)
        return result

    def _warnings(self, agent: Predictor) -> list[str]:
        if isinstance(self.spec.source, bytes):
            return saved_agent_warnings(agent, self.task)
        warnings = learning_warnings(self.task) if self.spec.learns else []
        return warnings + tuning_warnings(self.trials)

    def _finished_training(self) -> Training:
        """Train the agent, unless it was saved or has learned in a job of its own."""
        if self.learned is not None:
            agent = agent_from_bytes(base64.b64decode(self.learned["agent"]), self.spec.label)
            training = Training(agent, None)
            training.progress.seconds = self.learned["learning_seconds"]
            return training
        if isinstance(self.spec.source, bytes):
            return Training(self.spec.build(self.task, self.seed), None)
        return self._train()

    def _train(self) -> Training:
        wants_curve = self.has_curve and self.spec.learns
        evaluation = curve_evaluation(self.task, self.evaluation_settings) if wants_curve else None
        seed = seeds.agent_seed(self.seed)
        outputs = self.outputs
        with seeded_for(self.spec.source, self.task, seed):
            training = Training(self.spec.build(self.task, seed), self.spec.steps, evaluation, self.seed)
            if outputs.checkpoint is not None and getattr(training.agent, "resumable", False):
                inputs = self._checkpoint_inputs(Path(outputs.checkpoint))
                try:
                    training.checkpoint_to(outputs.checkpoint, outputs.checkpoint_every, inputs)
                except InputError:
                    # It is damaged or out of date. The agent may be half restored, so it is built again.
                    os.remove(outputs.checkpoint)
                    return self._train()
            learns = getattr(training.agent, "default_steps", 0)
            if outputs.tensorboard is not None and learns:
                training.log_to(outputs.tensorboard)
            training.run()
        return training

    def _checkpoint_inputs(self, checkpoint: Path) -> CheckpointInputs:
        files = InputFiles(locate("."), out=checkpoint.parents[1])
        return CheckpointInputs(files, Surveyor().survey(self.given()))

    def _animation(self, runner: EpisodeRunner, evaluation: Evaluation, metrics: Metrics) -> tuple[str, str]:
        """A GIF of one episode in base64, and its caption."""
        options, caption = evaluation.showcase(metrics)
        frames = frames_of(runner, self.seed, 1, self.task.frames_per_second, options, [], _MOST_ANIMATED_STEPS)
        gif = gif_bytes(itertools.islice(frames, _MOST_ANIMATED_FRAMES))
        return base64.b64encode(gif).decode(), caption


@contextmanager
def seeded_for(source: AgentSource, task: Task, seed: int) -> Iterator[None]:
    """Seed the global generators, which an outside agent may use without seeding them."""
    if isinstance(source, str | type):
        kind = agent_class(source, task)  # Its module may load torch, which is seeded only if it is loaded.
        if _methods_import_torch(kind):
            importlib.import_module("torch")
    with seeded_globals(seed, start_gpus=True):
        yield


def _methods_import_torch(kind: type) -> bool:
    """Whether a user's class loads torch only once it is at work."""
    bases = [base for base in getattr(kind, "__mro__", ()) if not is_library(base.__module__)]
    methods = [member for base in bases for member in vars(base).values() if inspect.isfunction(member)]
    names = {name.partition(".")[0] for method in methods for name in names_in(method)}
    return "torch" in names and importlib.util.find_spec("torch") is not None


def check_finite(score: float) -> None:
    """Raise a ``FloatingPointError`` for a score that no mean could take in."""
    if not math.isfinite(score):
        raise FloatingPointError(f"the score is {score}, and not a finite number")


def _file_of(agent: Predictor) -> bytes | None:
    """What the agent's ``save`` writes, or None if it has no such method."""
    if not hasattr(agent, "save"):
        return None
    with tempfile.TemporaryDirectory(prefix="decisiongym-") as folder:
        path = Path(folder, "agent.zip")
        agent.save(str(path))
        return path.read_bytes()


def _learned_result(training: Training) -> LearnedResult:
    return {"learning_seconds": training.progress.seconds, "agent": base64.b64encode(pack(training.agent)).decode()}
