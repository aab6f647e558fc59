"""From an experiment to its jobs, and to the manifest that names their results."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from decisiongym.core.options import values_of
from decisiongym.core.records import digest, to_json
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.core.version import __version__
from decisiongym.experiments.config.agent_spec import AgentSpec
from decisiongym.experiments.config.experiment import EnvConfig, Experiment, partner_task
from decisiongym.experiments.execution.jobs import Job, LearnOnceJob, PartnerJob, ReferenceJob, RunJob, TuningJob


@dataclass
class Entry:
    """A job, with what the runner needs to know of it."""

    name: str
    """Of its result in the store."""
    job: Job
    identity: dict[str, Any]
    """Everything that the result depends on. It is stored with the result."""
    title: str
    labels: set[str] = field(default_factory=set)
    """What ``--force`` can call it."""
    needs: dict[str, str] = field(default_factory=dict)
    """The jobs whose results it takes, by role."""


def slug(name: str) -> str:
    """A user's name as part of a file name."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower().removeprefix("decisiongym/"))[:40].strip("-") or "unnamed"


def schedule(experiment: Experiment) -> tuple[dict[str, Entry], dict[str, Any]]:
    """The jobs by name, shared ones first, and the manifest. Jobs that would give the same result are one."""
    entries: dict[str, Entry] = {}
    arenas = [_schedule_arena(arena, experiment.seeds, entries) for arena in experiment.envs]
    ordered = sorted(entries.values(), key=lambda entry: isinstance(entry.job, RunJob))
    manifest = {"title": experiment.title, "seeds": experiment.seeds, "envs": arenas}
    return {entry.name: entry for entry in ordered}, manifest


class _Adder:
    """Adds the jobs on one task of an arena."""

    def __init__(self, arena: EnvConfig, task: Task, entries: dict[str, Entry]) -> None:
        self._arena, self.task, self._entries = arena, task, entries
        # Contents count, and paths do not, so that a moved experiment keeps its results.
        self._common = {
            "release": __version__,
            "task": digest(task.identity()),
            "inputs": sorted(arena.inputs.values()),
        }
        self._partners: dict[str, str] = {}
        for partner in task.untrained_partners() if isinstance(task, TeamTask) else ():
            adder = _Adder(arena, partner_task(task, partner), entries)
            job = PartnerJob(adder.task, {}, partner)
            self._partners[partner.digest] = adder.add(job, {"partner": partner.digest}, "partner", partner.label)

    def add(self, job: Job, identity: dict[str, Any], words: str, label: str, **needs: str) -> str:
        """The name of the job's result."""
        arena, identity = self._arena, self._common | identity
        name = f"{slug(self.task.name)}-{slug(words)}-{digest(identity)[:16]}"
        described = identity | {"id": self.task.name, "options": _options_of(self.task), "inputs": arena.inputs}
        title = f"{arena.name}: {label}" + (f", seed {identity['seed']}" if "seed" in identity else "")
        entry = Entry(name, job, described, title, needs=self._partners | needs)
        self._entries.setdefault(name, entry).labels |= {label, arena.name}
        return name

    def add_reference(self) -> str:
        """The reference on this task."""
        evaluation = self._arena.evaluation
        return self.add(ReferenceJob(self.task, evaluation), {"evaluation": evaluation}, "reference", "reference")

    def add_tuning(self, one: AgentSpec) -> str:
        """The search of an agent's settings."""
        job, identity = TuningJob(self.task, self._arena.evaluation, one), {"evaluation": self._arena.evaluation}
        return self.add(job, identity | one.identity, f"{one.name} tuning", one.label)

    def add_run(self, one: AgentSpec, seed: int, animate: bool, needs: dict[str, str]) -> str:
        """One run, after any learning that its seeds share."""
        evaluation = self._arena.evaluation
        if one.learns_once:
            learning = LearnOnceJob(self.task, evaluation, one)
            needs = {"learned": self.add(learning, one.identity, f"{one.name} learned", one.label, **needs)}
        identity = {"evaluation": evaluation} | one.identity | {"seed": seed, "animate": animate}
        job = RunJob(self.task, evaluation, one, seed, animate)
        return self.add(job, identity, f"{one.name} seed {seed}", one.label, **needs)


def _schedule_arena(arena: EnvConfig, seeds: list[int], entries: dict[str, Entry]) -> dict[str, Any]:
    own = _Adder(arena, arena.task, entries)
    adders = {seed: _Adder(arena, arena.per_seed[seed], entries) if arena.per_seed else own for seed in seeds}
    references = list(dict.fromkeys(adder.add_reference() for adder in dict.fromkeys(adders.values())))
    agents = []
    for one in arena.agents:
        needs = {"tuned": own.add_tuning(one)} if one.search else {}
        runs = [adders[seed].add_run(one, seed, seed == seeds[0], needs) for seed in seeds]
        settings = to_json(one.identity.get("settings", {}))
        agents.append({"label": one.label, "name": one.name, "settings": settings, "runs": runs, **needs})
    scorer = ReferenceJob(arena.task, arena.evaluation).scorer()
    return {
        "name": arena.name,
        "id": arena.task.name,
        "setting": arena.task.setting,
        "options": _options_of(arena.task) | ({arena.varied: "each run's seed"} if arena.varied else {}),
        "inputs": arena.inputs,
        "score_name": scorer.score_name,
        "method": scorer.describe(),
        "columns": dict(scorer.columns),
        "reference": references[0],
        "other_references": references[1:],
        "agents": agents,
        "roles": arena.roles,
        "left_out": arena.left_out,
    }


def _options_of(task: Task) -> dict[str, Any]:
    return {name: _shown(value) for name, value in values_of(task.options).items() if name != "split"}


def _shown(value: Any) -> Any:
    """An option for people to read: an object by its ``repr``, not its whole content."""
    if isinstance(value, list | tuple):
        return [_shown(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _shown(item) for key, item in value.items()}
    plain = value is None or isinstance(value, str | int | float | os.PathLike | np.ndarray | np.generic)
    return to_json(value) if plain else repr(value)
