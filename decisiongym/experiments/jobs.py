"""The work that one worker does at a time. A job carries all that it needs, and returns all that it made."""

import base64
import dataclasses
import functools
import itertools
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import cloudpickle

from decisiongym.agents.factory import agent_class, agent_from_bytes, make_agent, train
from decisiongym.core.archive import pack
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.partner import Partner
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.core.text import reading_from
from decisiongym.core.version import __version__
from decisiongym.experiments.episodes import Player
from decisiongym.experiments.evaluation import Evaluation, Metrics, evaluation_class
from decisiongym.experiments.experiment import Contestant
from decisiongym.experiments.rollouts import frames_of, gif_bytes

_PACKAGES = ("gymnasium", "numpy", "numba", "scipy", "highspy", "torch", "stable-baselines3", "sb3-contrib")
_CURVE_POINTS = 12
_CURVE_SHARE_OF_EPISODES = 0.1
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
        reference, floor = scorer.reference(), scorer.player(make_agent("random", scorer.task))
        return {
            "reference": reference and reference._asdict(),
            "random": scorer.score(floor, derive_seed(0, "the floor of the scale"), scorer.episodes)["score"],
        }


@dataclass(frozen=True)
class PartnerJob(Job):
    """The training of one member of a pool."""

    partner: Partner

    def run(self) -> dict[str, Any]:
        partner, began = self.partner, time.perf_counter()
        seed = derive_seed(partner.seed, "partner")  # No contestant has it, whatever the experiment's seeds.
        with seeded_globals(seed):
            agent = make_agent(partner.source, self.task, seed, **partner.settings)
            train(agent, partner.steps, lambda steps: None)
        return {"learning_seconds": time.perf_counter() - began, "agent": base64.b64encode(pack(agent)).decode()}


@dataclass(frozen=True)
class LearnOnceJob(Job):
    """The learning that all seeds of an agent share."""

    contestant: Contestant

    def run(self) -> dict[str, Any]:
        agent = make_agent(self.contestant.source, self.task, 0, **self.contestant.settings)
        began = time.perf_counter()
        train(agent, self.contestant.steps, lambda steps: None)
        return {"learning_seconds": time.perf_counter() - began, "agent": base64.b64encode(pack(agent)).decode()}


@dataclass(frozen=True)
class RunJob(Job):
    """One agent and one seed: learn, then be scored."""

    contestant: Contestant
    seed: int
    animate: bool
    learned: dict[str, Any] | None = None
    """The result of the agent's ``LearnOnceJob``, if it has one."""

    def given(self, results: Mapping[str, dict[str, Any]]) -> Self:
        return dataclasses.replace(super().given(results), learned=results.get("learned"))

    def run(self) -> dict[str, Any]:
        scorer, source = self.scorer(), self.contestant.source
        curve = _Curve(self, scorer)
        if self.learned is not None or isinstance(source, bytes):
            data = base64.b64decode(self.learned["agent"]) if self.learned else source
            agent = agent_from_bytes(data, self.contestant.label)
            seconds = self.learned["learning_seconds"] if self.learned else 0.0
        else:
            kind, seed = agent_class(source, self.task), derive_seed(self.seed, "agent")
            with seeded_globals(seed):  # An outside agent may use the global generators without seeding them.
                agent = make_agent(kind, self.task, seed, **self.contestant.settings)
                seconds = curve.follow(agent)
        player = scorer.player(agent)
        metrics = scorer.score(player, self.seed, scorer.episodes)
        return {
            "metrics": {name: float(value) for name, value in metrics.items()},
            "curve": curve.points,
            "steps": curve.steps,
            "learning_seconds": seconds,
            "privileged": player.privileged,
            "uses_model": bool(getattr(agent, "uses_model", False)),
            "note": str(agent.note) if isinstance(getattr(agent, "note", None), str) else "",
            "exact": scorer.is_exact(agent),
            **self._animation(player, scorer, metrics),
        }

    def _animation(self, player: Player, scorer: Evaluation, metrics: Metrics) -> dict[str, str]:
        if not self.animate or type(self.task).view is Task.view:
            return {}
        options, caption = scorer.showcase(metrics)
        frames = frames_of(player, self.seed, 1, self.task.frames_per_second, options, [], _MOST_ANIMATED_STEPS)
        gif = gif_bytes(itertools.islice(frames, _MOST_ANIMATED_FRAMES))
        return {"animation": base64.b64encode(gif).decode(), "shown": caption}


class _Curve:
    """Scores an agent now and then while it learns, on episodes of its own."""

    def __init__(self, job: RunJob, scorer: Evaluation) -> None:
        self._job, self._scorer = job, scorer
        self.points: list[tuple[int, float]] = []
        self.steps = 0

    def follow(self, agent: Any) -> float:
        """Let the agent learn. Returns the seconds that it took, scoring left out."""
        scorer, given = self._scorer, self._job.contestant.steps
        episodes = max(round(scorer.episodes * _CURVE_SHARE_OF_EPISODES), 1)
        budget = getattr(agent, "default_steps", 0) if given is None else given
        due, scoring = 0.0, 0.0

        def on_progress(steps: int) -> None:
            nonlocal due, scoring
            self.steps = int(steps)
            if steps < due:
                return
            began = time.perf_counter()
            metrics = scorer.score(scorer.player(agent), derive_seed(self._job.seed, "curve"), episodes)
            self.points.append((self.steps, metrics["score"]))
            spacing = budget / _CURVE_POINTS
            due = (steps // spacing + 1) * spacing if steps < budget else max(1.5 * steps, steps + 1)
            scoring += time.perf_counter() - began

        began = time.perf_counter()
        train(agent, given, on_progress)
        if self.points and self.points[-1][0] != self.steps:  # A default budget may be only an estimate.
            due = 0
            on_progress(self.steps)
        return time.perf_counter() - began - scoring


@functools.cache
def package_versions() -> dict[str, str]:
    """Of the packages that results depend on."""
    versions = {"decisiongym": __version__}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def perform(folder: str, pickled_job: bytes) -> dict[str, Any]:
    """What an executor runs. A job's failure is a result too, so that the others go on."""
    try:
        with reading_from(Path(folder)):  # A user's module may lie beside the experiment file.
            return cloudpickle.loads(pickled_job).run() | {"versions": package_versions()}
    except (Exception, SystemExit) as error:
        return {"error": f"{type(error).__name__}: {error}", "traceback": traceback.format_exc()}
