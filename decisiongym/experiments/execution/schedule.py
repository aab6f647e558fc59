"""From an experiment to its jobs, and to the manifest that names their results."""

import dataclasses
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from decisiongym.core.options import values_of
from decisiongym.core.records import digest, to_json
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.core.version import __version__
from decisiongym.evaluation.scoring import evaluation_class
from decisiongym.experiments.config.agent_spec import AgentSpec
from decisiongym.experiments.config.experiment import EnvConfig, Experiment, partner_task
from decisiongym.experiments.execution.cross_play_job import CrossPlayJob, has_cross_play, run_role
from decisiongym.experiments.execution.inputs.survey import Surveyor
from decisiongym.experiments.execution.jobs import (
    LEARNED,
    TUNED,
    Job,
    LearnOnceJob,
    PartnerJob,
    ReferenceJob,
    RunJob,
)
from decisiongym.experiments.execution.records import AgentManifest, EnvManifest, Manifest
from decisiongym.experiments.execution.tuning import TuningJob
from decisiongym.experiments.file_names import folder_names, slug

_DIGEST_LENGTH = 16  # Hexadecimal digits in a result's name.


@dataclass
class ScheduledJob:
    """A job, with what the runner needs to know of it."""

    name: str
    """The name of its result in the store."""
    job: Job
    description: dict[str, Any]
    """The values that the result depends on. It is stored with the result."""
    title: str
    """What a progress bar calls it."""
    dependencies: dict[str, str]
    """The names of the jobs whose results it takes, by role."""
    labels: set[str] = field(default_factory=set)
    """What ``--force`` can call it."""


def schedule(experiment: Experiment, save_agents: bool = True) -> tuple[dict[str, ScheduledJob], Manifest]:
    """The experiment's jobs by name, and its manifest.

    Jobs that would give the same result are one. The runs come last, after the jobs that they may share. Without
    ``save_agents``, only the runs that cross-play needs return their agents.
    """
    jobs: dict[str, ScheduledJob] = {}
    folders = folder_names([env.name for env in experiment.envs])
    envs = [_schedule_env(env, experiment, f"agents/{folders[env.name]}", jobs) for env in experiment.envs]
    crossed = {name for env in envs if "cross_play" in env for name in jobs[env["cross_play"]].dependencies.values()}
    for scheduled in jobs.values():
        if isinstance(scheduled.job, RunJob) and scheduled.job.spec.learns:
            scheduled.job = dataclasses.replace(scheduled.job, saves_agent=save_agents or scheduled.name in crossed)
    ordered = sorted(jobs.values(), key=lambda scheduled: isinstance(scheduled.job, RunJob))
    manifest: Manifest = {"title": experiment.title, "seeds": experiment.seeds, "envs": envs}
    return {scheduled.name: scheduled for scheduled in ordered}, manifest


class _TaskScheduler:
    """Adds the jobs on one task to ``jobs``, beginning with the training of the task's partners.

    Each ``add`` method returns the name of its job's result.
    """

    def __init__(self, env: EnvConfig, task: Task, jobs: dict[str, ScheduledJob], surveyor: Surveyor) -> None:
        self._env = env
        self._task = task
        self._jobs = jobs
        self._surveyor = surveyor
        # Contents count, and paths do not, so that a moved experiment keeps its results.
        self._task_identity = {
            "release": __version__,
            "task": digest(task.identity()),
            "inputs": sorted(env.inputs.values()),
        }
        self._partner_jobs: dict[str, str] = {}
        if isinstance(task, TeamTask):
            for partner in task.untrained_partners():
                training_task = partner_task(task, partner)
                job = PartnerJob(training_task, {}, partner)
                scheduler = _TaskScheduler(env, training_task, jobs, surveyor)
                name = scheduler._add(job, {"partner": partner.digest}, "partner", partner.label, {})
                self._partner_jobs[partner.digest] = name

    def add_reference(self) -> str:
        """Add the job that finds the task's reference."""
        settings = self._env.evaluation_settings
        return self._add(ReferenceJob(self._task, settings), {"evaluation": settings}, "reference", "reference", {})

    def add_tuning(self, agent: AgentSpec) -> str:
        """Add the search of an agent's settings."""
        settings = self._env.evaluation_settings
        identity = {"evaluation": settings, **agent.identity}
        return self._add(TuningJob(self._task, settings, agent), identity, f"{agent.name} tuning", agent.label, {})

    def add_run(self, agent: AgentSpec, seed: int, animate: bool, has_curve: bool, dependencies: dict[str, str]) -> str:
        """Add one run, and any learning that the agent's seeds share."""
        settings = self._env.evaluation_settings
        if agent.learns_once:
            learning = LearnOnceJob(self._task, {}, agent)
            learned = self._add(learning, agent.identity, f"{agent.name} learned", agent.label, dependencies)
            dependencies = {LEARNED: learned}
        curve = "validation" if has_curve else None
        identity = {"evaluation": settings, **agent.identity, "seed": seed, "animate": animate, "curve": curve}
        job = RunJob(self._task, settings, agent, seed, animate, has_curve)
        return self._add(job, identity, f"{agent.name} seed {seed}", agent.label, dependencies)

    def add_cross_play(self, agents: list[AgentSpec], seed: int, runs: dict[str, str]) -> str:
        """Add the cross-play of these agents. ``runs`` has the names of their runs with this seed, by label."""
        settings = self._env.evaluation_settings
        identity = {"evaluation": settings, "runs": [[agent.label, runs[agent.label]] for agent in agents]}
        dependencies = {run_role(agent.label): runs[agent.label] for agent in agents}
        job = CrossPlayJob(self._task, settings, agents, seed)
        return self._add(job, identity, "cross-play", "cross-play", dependencies)

    def _add(self, job: Job, identity: dict[str, Any], stem: str, label: str, dependencies: dict[str, str]) -> str:
        """``identity`` is what the result depends on beside the task, and ``stem`` the readable part of its name."""
        env = self._env
        identity = self._task_identity | identity
        code = self._surveyor.survey(job.given()).code
        if code is not None:
            identity["code"] = code
        name = f"{slug(self._task.name)}-{slug(stem)}-{digest(identity)[:_DIGEST_LENGTH]}"
        if name not in self._jobs:
            description = identity | {"id": self._task.name, "options": _options_of(self._task), "inputs": env.inputs}
            title = f"{env.name}: {label}"
            if isinstance(job, RunJob):
                title += f", seed {job.seed}"
            self._jobs[name] = ScheduledJob(name, job, description, title, self._partner_jobs | dependencies)
        self._jobs[name].labels |= {label, env.name}
        return name


def _schedule_env(env: EnvConfig, experiment: Experiment, folder: str, jobs: dict[str, ScheduledJob]) -> EnvManifest:
    """Add an environment's jobs to ``jobs``, and return its part of the manifest. ``folder`` is for its agents."""
    seeds = experiment.seeds
    in_full = not experiment.scores_only
    surveyor = Surveyor()
    shared = _TaskScheduler(env, env.task, jobs, surveyor)
    options = _options_of(env.task)
    if env.seeded_option:
        options[env.seeded_option] = "each run's seed"
        by_seed = {seed: _TaskScheduler(env, env.seeded_tasks[seed], jobs, surveyor) for seed in seeds}
        references = [scheduler.add_reference() for scheduler in by_seed.values()]
    else:
        by_seed = dict.fromkeys(seeds, shared)
        references = [shared.add_reference()]
    folders = folder_names([agent.label for agent in env.agents])
    agents = [
        _schedule_agent(agent, shared, by_seed, f"{folder}/{folders[agent.label]}", in_full) for agent in env.agents
    ]
    evaluation = evaluation_class(env.task.setting)(env.task, **env.evaluation_settings)
    manifest: EnvManifest = {
        "name": env.name,
        "id": env.task.name,
        "setting": env.task.setting,
        "options": options,
        "inputs": env.inputs,
        "score_name": evaluation.score_name,
        "method": evaluation.describe(),
        "columns": dict(evaluation.columns),
        "reference": references[0],
        "other_references": list(dict.fromkeys(references))[1:],
        "agents": agents,
        "roles": env.roles,
        "left_out": env.left_out,
    }
    if env.seeded_option:
        manifest["references_by_seed"] = references
    trained = [agent for agent in env.agents if agent.learns or isinstance(agent.source, bytes)]
    if in_full and has_cross_play(env.task) and len(trained) > 1:
        first_runs = {agent["label"]: agent["runs"][0] for agent in agents}
        manifest["cross_play"] = by_seed[seeds[0]].add_cross_play(trained, seeds[0], first_runs)
    return manifest


def _schedule_agent(
    agent: AgentSpec, shared: _TaskScheduler, by_seed: dict[int, _TaskScheduler], folder: str, in_full: bool
) -> AgentManifest:
    """Add an agent's search and its runs. If ``in_full``, they have curves, and the first seed's is animated."""
    dependencies = {TUNED: shared.add_tuning(agent)} if agent.search else {}
    first_seed = next(iter(by_seed))
    runs = [
        scheduler.add_run(agent, seed, in_full and seed == first_seed, in_full, dependencies)
        for seed, scheduler in by_seed.items()
    ]
    settings = to_json(agent.identity.get("settings", {}))
    manifest: AgentManifest = {"label": agent.label, "name": agent.name, "settings": settings, "runs": runs}
    if agent.search:
        manifest["tuned"] = dependencies[TUNED]
    if agent.learns:
        manifest["folder"] = folder
    return manifest


def _options_of(task: Task) -> dict[str, Any]:
    return {name: _readable(value) for name, value in values_of(task.options).items() if name != "split"}


def _readable(value: object) -> object:
    """An option's value for people to read: an object by its ``repr``, not by its whole content."""
    if isinstance(value, list | tuple):
        return [_readable(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _readable(item) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float | os.PathLike | np.ndarray | np.generic):
        return to_json(value)
    return repr(value)
