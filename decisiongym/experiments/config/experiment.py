"""An experiment: agents × environments × seeds, read and checked in full before anything runs."""

import dataclasses
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from decisiongym.core import lookup, registry
from decisiongym.core.errors import InputError, MissingExtraError, unknown_name
from decisiongym.core.io.text import FilePath, locate, read_text, reading_from
from decisiongym.core.options import Natural, checked, values_of
from decisiongym.core.partner import Partner, members_of
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.evaluation.scoring import evaluation_class
from decisiongym.experiments.config.agent_spec import AgentSpec, parse_agent_spec
from decisiongym.experiments.config.tables import as_table, errors_within, refuse_repeats
from decisiongym.loading.agents import build_agent
from decisiongym.wrappers.partner_slot import PartnerSlot

DEFAULT_SEEDS = 5
_MOST_SEEDS = 10_000
_MOST_FILE_BYTES = 16 * 2**20
_EXPERIMENT_KEYS = ("title", "seeds", "optional", "scores_only", "env")
_ENV_KEYS = ("name", "id", "options", "agents", "evaluation", "per_seed", "roles")


@dataclass(frozen=True)
class EnvConfig:
    """One ``[[env]]`` of an experiment: a task, and the agents that are compared on it."""

    name: str
    task: Task
    inputs: dict[str, str]
    """The digest of each file that the task read, by its path."""
    evaluation_settings: dict[str, Any]
    """All settings of the task's Evaluation, defaults included."""
    agents: list[AgentSpec]
    seeded_option: str | None
    """The option that takes each run's seed, which the file gives as ``per_seed``."""
    seeded_tasks: dict[int, Task]
    """If there is such an option, each seed's own task."""
    roles: dict[str, str]
    """The labels of its agents, by the name under which the summary across environments pools them."""
    left_out: dict[str, str]
    """In an ``optional`` experiment, the labels of agents that cannot run, each with the extra that it needs."""


@dataclass(frozen=True)
class Experiment:
    """A checked experiment."""

    title: str
    seeds: list[int]
    envs: list[EnvConfig]
    folder: Path
    """Where its relative paths start."""
    scores_only: bool = False
    """Whether it does without learning curves, animations and cross-play."""

    def portable(self) -> Self:
        """A copy that holds its agents' files, for workers on other machines."""
        envs = []
        with reading_from(self.folder):
            for env in self.envs:
                agents = [agent.portable(env.task) for agent in env.agents]
                envs.append(dataclasses.replace(env, agents=agents))
        return dataclasses.replace(self, envs=envs)


def suites() -> dict[str, Path]:
    """The files of the bundled experiments, by name."""
    return dict(sorted(registry.suites.items()))


def read_toml(path: FilePath) -> dict[str, Any]:
    """The tables of an experiment file, unchecked."""
    text = read_text(path, _MOST_FILE_BYTES)
    with suppress(ValueError, RecursionError):
        return tomllib.loads(text)
    try:
        return tomllib.loads(text.replace("\xa0", " "))  # Text pasted from a web page has no-break spaces.
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}{_blamed_line(text, str(error))}") from None


def _blamed_line(text: str, message: str) -> str:
    """The line that a message of ``tomllib`` is about, as an ending for it. Its own words name no repeated key."""
    place = re.search(r"at line (\d+)", message)
    lines = text.split("\n")
    line = lines[int(place[1]) - 1] if place else lines[-1]
    return f": {line.strip():.80}" if line.strip() else ""


def load_experiment(source: FilePath | Mapping[str, Any], seeds: int | Sequence[int] | None = None) -> Experiment:
    """Read and check an experiment.

    Args:
        source: A suite's name, a TOML file, or the same tables as a dict.
        seeds: How many seeds, or which, in place of the experiment's own.

    Raises:
        InputError: Anything in it is wrong. The message names the file and the place.
    """
    if isinstance(source, Mapping):
        return _parse_experiment(source, Path.cwd(), "Comparison", seeds)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"an experiment is a suite's name, a TOML file or a dict, not {source!r:.60}")
    path = _find_file(os.fspath(source))
    tables = read_toml(path)
    with errors_within(str(path)):
        return _parse_experiment(tables, path.parent.absolute(), path.stem, seeds)


def _find_file(name: str) -> Path:
    """A name with no extension stands for a suite, unless there is such a file."""
    path = locate(name)
    if path.is_file() or path.suffix:
        return path
    if name.lower() not in suites():
        raise InputError(f"{unknown_name('suite', name, suites())}; or the path of a .toml file")
    return suites()[name.lower()]


def _parse_experiment(
    tables: Mapping[str, Any], folder: Path, default_title: str, given_seeds: int | Sequence[int] | None
) -> Experiment:
    table = as_table(tables, "an experiment", _EXPERIMENT_KEYS)
    seeds = _parse_seeds(table.get("seeds", DEFAULT_SEEDS) if given_seeds is None else given_seeds)
    entries = table.get("env")
    if isinstance(entries, Mapping):
        entries = [entries]
    if not isinstance(entries, list | tuple) or not entries:
        raise InputError("an experiment needs at least one [[env]]")
    optional = checked(bool, table.get("optional", False), "optional")
    envs = []
    for number, entry in enumerate(entries, 1):
        with errors_within(f"env {number}") if len(entries) > 1 else nullcontext():
            envs.append(_parse_env(entry, folder, seeds, optional))
    refuse_repeats([env.name for env in envs], ": give each [[env]] its own name")
    title = checked(str, table.get("title", default_title), "title")
    scores_only = checked(bool, table.get("scores_only", False), "scores_only")
    return Experiment(title, seeds, envs, folder, scores_only)


def _parse_seeds(given: object) -> list[int]:
    """The seeds that a list or a count stands for."""
    if not isinstance(given, list | tuple | range):
        count = checked(Annotated[int, Field(ge=1, le=_MOST_SEEDS)], given, "seeds")
        return list(range(count))
    if not 1 <= len(given) <= _MOST_SEEDS:
        raise InputError(f"seeds must list 1 to {_MOST_SEEDS:,} numbers")
    seeds = [checked(Natural, seed, "a seed") for seed in given]
    refuse_repeats(seeds, " among the seeds")
    return seeds


def _parse_env(entry: object, folder: Path, seeds: list[int], optional: bool) -> EnvConfig:
    table = as_table(entry, "[[env]]", _ENV_KEYS)
    if "id" not in table:
        raise InputError("[[env]] needs an id")
    with reading_from(folder) as inputs:
        task = lookup.make_task(table["id"], **as_table(table.get("options", {}), "options"))
    seeded_option = checked(str | None, table.get("per_seed"), "per_seed")
    seeded_tasks = {}
    if seeded_option:
        seeded_tasks = {seed: task.replace(**{seeded_option: seed}) for seed in seeds}
    with reading_from(folder):
        _check_pools(task)
    evaluation = evaluation_class(task.setting)(task, **as_table(table.get("evaluation", {}), "evaluation"))
    with reading_from(folder):
        agents, left_out = _parse_agents(table.get("agents"), task, optional)
    labels = [agent.label for agent in agents]
    roles = _parse_roles(table.get("roles", {}), labels + list(left_out))
    refuse_repeats(labels, " among the agents: give each its own label")
    return EnvConfig(
        name=checked(str, table.get("name", task.name), "name"),
        task=task,
        inputs=inputs,
        evaluation_settings=values_of(evaluation.settings),
        agents=agents,
        seeded_option=seeded_option,
        seeded_tasks=seeded_tasks,
        roles=roles,
        left_out=left_out,
    )


def _parse_agents(entries: object, task: Task, optional: bool) -> tuple[list[AgentSpec], dict[str, str]]:
    """The agents that can run; and with ``optional``, the missing extra of each that cannot, by its label."""
    if isinstance(entries, str):
        entries = [entries]
    if not isinstance(entries, list | tuple) or not entries:
        raise InputError("[[env]] needs a list of agents")
    agents = []
    left_out = {}
    for entry in entries:
        try:
            agents.append(parse_agent_spec(entry, task))
        except MissingExtraError as error:
            if not optional:
                raise
            table = as_table(entry, "an agent") if isinstance(entry, Mapping) else {"name": entry}
            label = str(table.get("label", table["name"]))
            left_out[label] = error.extra
    return agents, left_out


def _parse_roles(given: object, labels: list[str]) -> dict[str, str]:
    roles = checked(dict[str, str], given, "roles")
    for label in roles.values():
        if label not in labels:
            raise InputError(f"roles: {unknown_name('label', label, labels)}")
    return roles


def _check_pools(task: Task) -> None:
    """Build each opponent and partner that the experiment names, so that one that does not fit is refused now."""
    if not isinstance(task, TeamTask):
        return
    opposed_seats = " or ".join(task.seat_names[task.team_size :])
    for opponent in members_of(task.given_opponents):
        PartnerSlot(opponent, task, opposed_seats, role="opponent")
    for partner in task.given_partners():
        if partner.steps is None:
            PartnerSlot(partner, task, "a teammate")
        else:
            with errors_within(f"the partner {partner.label!r}"):
                build_agent(partner.source, partner_task(task, partner), partner.seed, partner.settings)


def partner_task(task: Task, partner: Partner) -> Task:
    """The task on which an untrained partner learns: without the pools that it is part of."""
    options = {"split": "train", "partners": None} | partner.options
    return task.replace(**options)
