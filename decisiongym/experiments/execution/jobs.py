"""The work that one worker does at a time. A job carries all that it needs, and returns all that it made."""

import base64
import dataclasses
import functools
import itertools
import os
import threading
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import cloudpickle

from decisiongym.core.errors import InputError
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.io.archive import pack
from decisiongym.core.io.text import reading_from
from decisiongym.core.partner import Partner
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.core.version import __version__
from decisiongym.episodes.runner import EpisodeRunner
from decisiongym.evaluation.rollouts import frames_of, gif_bytes
from decisiongym.evaluation.scoring import Evaluation, Metrics, evaluation_class
from decisiongym.experiments.config.agent_spec import AgentSpec
from decisiongym.experiments.config.file_bundles import FileBundle
from decisiongym.experiments.training import RunOutputs, Training
from decisiongym.loading.agents import agent_class, agent_from_bytes, make_agent

_PACKAGES = ("gymnasium", "numpy", "numba", "scipy", "highspy", "torch", "stable-baselines3", "sb3-contrib")
_MOST_ANIMATED_FRAMES, _MOST_ANIMATED_STEPS = 120, 2000


@dataclass(frozen=True)
class Job:
    """Something to do on one task."""

    task: Task
    evaluation: dict[str, Any]

    def scorer(self) -> Evaluation:
        """The task's Evaluation."""
        return evaluation_class(self.task.setting)(self.task, **self.evaluation)

    def given(self, results: Mapping[str, dict[str, Any]]) -> Self:
        """The job with the results that it waited for, by role. A partner's role is its digest."""
        if not isinstance(self.task, TeamTask):
            return self
        agents = {one.digest: base64.b64decode(results[one.digest]["agent"]) for one in self.task.untrained_partners()}
        return dataclasses.replace(self, task=self.task.with_trained(agents))

    def run(self) -> dict[str, Any]:
        """The result, as JSON values."""
        raise NotImplementedError


@dataclass(frozen=True)
class ReferenceJob(Job):
    """Both ends of the scale: the reference, and what random play scores."""

    def run(self) -> dict[str, Any]:
        scorer = self.scorer()
        reference, floor = scorer.reference(), scorer.runner(make_agent("random", scorer.task))
        return {
            "reference": reference and reference._asdict(),
            "random": scorer.score(floor, derive_seed(0, "the floor of the scale"), scorer.episodes)["score"],
        }


@dataclass(frozen=True)
class PartnerJob(Job):
    """The training of one member of a pool."""

    partner: Partner

    def run(self) -> dict[str, Any]:
        partner = self.partner
        seed = derive_seed(partner.seed, "partner")  # No contestant has it, whatever the experiment's seeds.
        with seeded_globals(seed):
            training = Training(make_agent(partner.source, self.task, seed, **partner.settings), partner.steps)
            training.run()
        return _learned(training)


@dataclass(frozen=True)
class AgentJob(Job):
    """Something to do with one contestant."""

    contestant: AgentSpec

    def given(self, results: Mapping[str, dict[str, Any]]) -> Self:
        best = results["tuned"]["trials"][0]["settings"] if "tuned" in results else {}
        contestant = dataclasses.replace(self.contestant, settings=self.contestant.settings | best)
        return dataclasses.replace(super().given(results), contestant=contestant)

    def build(self, task: Task, seed: int, **changes: Any) -> Any:
        """A new agent."""
        return make_agent(self.contestant.source, task, seed, **self.contestant.local_settings() | changes)


@dataclass(frozen=True)
class TuningJob(AgentJob):
    """The search of a contestant's settings, on the validation split and with seeds that no run has."""

    def run(self) -> dict[str, Any]:
        task, search, began = self.task.for_tuning(), self.contestant.search, time.perf_counter()
        scorer, steps = evaluation_class(task.setting)(task, "validation", **self.evaluation), []

        def score(settings: dict[str, Any], trial: int) -> float:
            seed = derive_seed(trial, "tuning")
            with seeded_globals(seed):
                training = Training(self.build(task, seed, **settings), self.contestant.steps)
                training.run()
            steps.append(training.steps)
            return scorer.score(scorer.runner(training.agent), derive_seed(0, "tuning"), scorer.episodes)["score"]

        assert search is not None
        trials = search.best(score, derive_seed(0, "search"))
        return {"trials": trials, "steps": sum(steps), "seconds": time.perf_counter() - began}


@dataclass(frozen=True)
class LearnOnceJob(AgentJob):
    """The learning that all seeds of an agent share."""

    def run(self) -> dict[str, Any]:
        training = Training(self.build(self.task, 0), self.contestant.steps)
        training.run()
        return _learned(training)


def _learned(training: Training) -> dict[str, Any]:
    return {"learning_seconds": training.seconds, "agent": base64.b64encode(pack(training.agent)).decode()}


@dataclass(frozen=True)
class RunJob(AgentJob):
    """One agent and one seed: learn, then be scored."""

    seed: int
    animate: bool
    learned: dict[str, Any] | None = None
    """The result of the agent's ``LearnOnceJob``, if it has one."""
    logbook: RunOutputs = RunOutputs()  # noqa: RUF009  (A tuple.)

    def given(self, results: Mapping[str, dict[str, Any]]) -> Self:
        return dataclasses.replace(super().given(results), learned=results.get("learned"))

    def run(self) -> dict[str, Any]:
        scorer, source = self.scorer(), self.contestant.source
        if self.learned is not None or isinstance(source, bytes):
            data = base64.b64decode(self.learned["agent"]) if self.learned else source
            training = Training(agent_from_bytes(data, self.contestant.label), None)
            training.seconds = self.learned["learning_seconds"] if self.learned else 0.0
        else:
            training = self._learn(scorer)
        agent = training.agent
        runner = scorer.runner(agent)
        metrics = scorer.score(runner, self.seed, scorer.episodes)
        return {
            "metrics": {name: float(value) for name, value in metrics.items()},
            "curve": training.curve,
            "steps": training.steps,
            "learning_seconds": training.seconds,
            "resumed_from": training.resumed_from,
            "privileged": runner.privileged,
            "uses_model": bool(getattr(agent, "uses_model", False)),
            "note": str(agent.note) if isinstance(getattr(agent, "note", None), str) else "",
            "exact": scorer.is_exact(agent),
            **self._animation(runner, scorer, metrics),
        }

    def _learn(self, scorer: Evaluation) -> Training:
        agent_class(self.contestant.source, self.task)  # Its module may load torch, which must be seeded too.
        seed, (checkpoint, every, tensorboard) = derive_seed(self.seed, "agent"), self.logbook
        with seeded_globals(seed):  # An outside agent may use the global generators without seeding them.
            training = Training(self.build(self.task, seed), self.contestant.steps, scorer, self.seed)
            if checkpoint is not None:
                try:
                    training.keep(checkpoint, every)
                except InputError:  # A damaged checkpoint costs only time.
                    os.remove(checkpoint)
                    return self._learn(scorer)
            if tensorboard is not None and bool(getattr(training.agent, "default_steps", None)):
                training.log_to(tensorboard)
            training.run()
        return training

    def _animation(self, runner: EpisodeRunner, scorer: Evaluation, metrics: Metrics) -> dict[str, str]:
        if not self.animate or not self.task.has_view:
            return {}
        options, caption = scorer.showcase(metrics)
        frames = frames_of(runner, self.seed, 1, self.task.frames_per_second, options, [], _MOST_ANIMATED_STEPS)
        gif = gif_bytes(itertools.islice(frames, _MOST_ANIMATED_FRAMES))
        return {"animation": base64.b64encode(gif).decode(), "shown": caption}


@functools.cache
def package_versions() -> dict[str, str]:
    """Of the packages that results depend on."""
    versions = {"decisiongym": __version__}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


_one_at_a_time = threading.Lock()


def perform(
    folder: str, pickled_job: bytes, modules: FileBundle | None = None, release: str = __version__
) -> dict[str, Any]:
    """What an executor runs. A job's failure is a result too, so that the others go on."""
    try:
        if release != __version__:
            raise InputError(f"the worker has decisiongym {__version__}, but the comparison runs {release}")
        # A job seeds the global generators, so a worker with several threads must not overlap two.
        with _one_at_a_time, reading_from(Path(folder)):  # A user's module may lie beside the experiment file.
            if modules is not None:
                modules.import_from()
            return cloudpickle.loads(pickled_job).run() | {"versions": package_versions()}
    except (Exception, SystemExit) as error:
        return {"error": f"{type(error).__name__}: {error}", "traceback": traceback.format_exc()}
