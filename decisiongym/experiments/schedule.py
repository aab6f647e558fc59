"""From an experiment to its jobs, and to the manifest that names their results."""

import re
from dataclasses import dataclass, field
from typing import Any

from decisiongym.core.options import values_of
from decisiongym.core.records import digest, to_json
from decisiongym.core.version import __version__
from decisiongym.experiments.experiment import Arena, Experiment
from decisiongym.experiments.jobs import Job, LearnOnceJob, ReferenceJob, RunJob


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
    after: str | None = None
    """The job whose result it takes."""


def slug(name: str) -> str:
    """A user's name as part of a file name."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower().removeprefix("decisiongym/"))[:40].strip("-") or "unnamed"


def schedule(experiment: Experiment) -> tuple[dict[str, Entry], dict[str, Any]]:
    """The jobs by name, shared ones first, and the manifest. Jobs that would give the same result are one."""
    entries: dict[str, Entry] = {}
    arenas = [_schedule_arena(arena, experiment.seeds, entries) for arena in experiment.arenas]
    ordered = sorted(entries.values(), key=lambda entry: isinstance(entry.job, RunJob))
    manifest = {"title": experiment.title, "seeds": experiment.seeds, "envs": arenas}
    return {entry.name: entry for entry in ordered}, manifest


def _schedule_arena(arena: Arena, seeds: list[int], entries: dict[str, Entry]) -> dict[str, Any]:
    task = arena.task
    # Contents count, and paths do not, so that a moved experiment keeps its results.
    common = {
        "release": __version__,
        "task": digest([task, task.rules_digest]),
        "inputs": sorted(arena.inputs.values()),
    }
    scored = common | {"evaluation": arena.evaluation}
    options = {name: _shown(value) for name, value in values_of(task.options).items() if name != "split"}

    def add(job: Job, identity: dict[str, Any], words: str, label: str, after: str | None = None) -> str:
        name = f"{slug(task.name)}-{slug(words)}-{digest(identity)[:16]}"
        described = identity | {"id": task.name, "options": options, "inputs": arena.inputs}
        title = f"{arena.name}: {label}" + (f", seed {identity['seed']}" if "seed" in identity else "")
        entries.setdefault(name, Entry(name, job, described, title, after=after)).labels |= {label, arena.name}
        return name

    reference = ReferenceJob(task, arena.evaluation)
    reference_name, agents = add(reference, scored, "reference", "reference"), []
    for one in arena.contestants:
        learning, runs = None, []
        if one.learns_once:
            learning = add(
                LearnOnceJob(task, arena.evaluation, one), common | one.identity, f"{one.name} learned", one.label
            )
        for seed in seeds:
            animate = seed == seeds[0]
            identity = scored | one.identity | {"seed": seed, "animate": animate}
            job = RunJob(task, arena.evaluation, one, seed, animate)
            runs.append(add(job, identity, f"{one.name} seed {seed}", one.label, learning))
        agents.append(
            {"label": one.label, "name": one.name, "settings": to_json(one.identity.get("settings", {})), "runs": runs}
        )
    scorer = reference.scorer()
    return {
        "name": arena.name,
        "id": task.name,
        "setting": task.setting,
        "options": options,
        "inputs": arena.inputs,
        "score_name": scorer.score_name,
        "method": scorer.describe(),
        "columns": dict(scorer.columns),
        "reference": reference_name,
        "agents": agents,
    }


def _shown(value: Any) -> Any:
    """An option for people to read: an object by its ``repr``, not its whole content."""
    if isinstance(value, list | tuple):
        return [_shown(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _shown(item) for key, item in value.items()}
    return repr(value) if hasattr(value, "to_record") else to_json(value)
