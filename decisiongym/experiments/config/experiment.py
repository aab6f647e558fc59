"""An experiment: agents × environments × seeds, read and checked in full before anything runs."""

import dataclasses
import os
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from decisiongym.core import lookup, registry
from decisiongym.core.errors import InputError, MissingExtraError, unknown_name
from decisiongym.core.io.text import FilePath, locate, read_text, reading_from
from decisiongym.core.options import Natural, checked, is_integer, values_of
from decisiongym.core.partner import Partner
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.evaluation.scoring import evaluation_class
from decisiongym.experiments.config.agent_spec import AgentSpec, parse_agent_spec
from decisiongym.experiments.config.tables import as_table, refuse_repeats, within
from decisiongym.loading.agents import make_agent
from decisiongym.wrappers.partner_slot import PartnerSlot

DEFAULT_SEEDS = 5
_MOST_SEEDS = 10_000
_MOST_FILE_BYTES = 16 * 2**20


@dataclass(frozen=True)
class EnvConfig:
    """An environment with its agents."""

    name: str
    task: Task
    inputs: dict[str, str]
    """The digest of each file that the task read."""
    evaluation: dict[str, Any]
    agents: list[AgentSpec]
    per_seed: dict[int, Task]
    """Where an option follows the seed, each seed's own task."""
    varied: str | None
    """That option."""
    roles: dict[str, str]
    """Labels of its agents, by the name under which the summary across environments pools them."""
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

    def portable(self) -> "Experiment":
        """With its agents' files inside, for workers on other machines."""
        with reading_from(self.folder):
            arenas = [
                dataclasses.replace(arena, agents=[one.portable(arena.task) for one in arena.agents])
                for arena in self.envs
            ]
        return dataclasses.replace(self, envs=arenas)


def suites() -> dict[str, Path]:
    """The bundled experiments by name."""
    return dict(sorted(registry.suites.items()))


def read_toml(path: FilePath) -> dict[str, Any]:
    """An experiment file as tables."""
    text = read_text(path, _MOST_FILE_BYTES)
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        return tomllib.loads(text)
    try:
        return tomllib.loads(text.replace("\xa0", " "))  # Text pasted from a web page has no-break spaces.
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def load_experiment(source: FilePath | Mapping[str, Any], seeds: int | Sequence[int] | None = None) -> Experiment:
    """From a suite's name, a TOML file, or the same tables in Python. ``seeds`` replaces its own."""
    if isinstance(source, Mapping):
        return _experiment(source, Path.cwd(), "Comparison", seeds)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"an experiment is a suite's name, a TOML file or a dict, not {source!r:.60}")
    path, name = locate(source), os.fspath(source)
    if not path.is_file() and not path.suffix:
        if name.lower() not in suites():
            raise InputError(f"{unknown_name('suite', name, suites())}; or the path of a .toml file")
        path = suites()[name.lower()]
    tables = read_toml(path)
    with within(str(path)):
        return _experiment(tables, path.parent.absolute(), path.stem, seeds)


def _experiment(tables: Mapping[str, Any], folder: Path, title: str, seeds: Any) -> Experiment:
    top = as_table(tables, "an experiment", ("title", "seeds", "optional", "env"))
    seeds = top.get("seeds", DEFAULT_SEEDS) if seeds is None else seeds
    if is_integer(seeds) or not isinstance(seeds, list | tuple | range):
        seeds = range(checked(Annotated[int, Field(ge=1, le=_MOST_SEEDS)], seeds, "seeds"))
    if not 1 <= len(seeds) <= _MOST_SEEDS:
        raise InputError(f"seeds must list 1 to {_MOST_SEEDS:,} numbers")
    seeds = [checked(Natural, seed, "a seed") for seed in seeds]
    refuse_repeats(seeds, " among the seeds")
    entries = [top["env"]] if isinstance(top.get("env"), Mapping) else top.get("env")
    if not isinstance(entries, list | tuple) or not entries:
        raise InputError("an experiment needs at least one [[env]]")
    arenas = []
    for number, entry in enumerate(entries, 1):
        with within(f"env {number}") if len(entries) > 1 else nullcontext():
            arenas.append(_arena(entry, folder, seeds, checked(bool, top.get("optional", False), "optional")))
    refuse_repeats([arena.name for arena in arenas], ": give each [[env]] its own name")
    return Experiment(checked(str, top.get("title", title), "title"), seeds, arenas, folder)


def _arena(entry: Any, folder: Path, seeds: list[int], optional: bool) -> EnvConfig:
    table = as_table(entry, "[[env]]", ("name", "id", "options", "agents", "evaluation", "per_seed", "roles"))
    if "id" not in table:
        raise InputError("[[env]] needs an id")
    with reading_from(folder) as inputs:
        task = lookup.make_task(table["id"], **as_table(table.get("options", {}), "options"))
    varied = checked(str | None, table.get("per_seed"), "per_seed")
    per_seed = {seed: task.replace(**{varied: seed}) for seed in seeds} if varied else {}
    with reading_from(folder):
        _check_partners(task)
    evaluation = evaluation_class(task.setting)(task, **as_table(table.get("evaluation", {}), "evaluation"))
    agents = [table["agents"]] if isinstance(table.get("agents"), str) else table.get("agents")
    if not isinstance(agents, list | tuple) or not agents:
        raise InputError("[[env]] needs a list of agents")
    contestants, left_out = [], {}
    for agent in agents:
        try:
            with reading_from(folder):
                contestants.append(parse_agent_spec(agent, task))
        except MissingExtraError as error:
            if not optional:
                raise
            entry = as_table(agent, "an agent") if isinstance(agent, Mapping) else {"name": agent}
            left_out[str(entry.get("label", entry["name"]))] = error.extra
    roles = checked(dict[str, str], table.get("roles", {}), "roles")
    labels = [*(one.label for one in contestants), *left_out]
    if strange := [label for label in roles.values() if label not in labels]:
        raise InputError(f"roles: {unknown_name('label', strange[0], labels)}")
    refuse_repeats([one.label for one in contestants], " among the agents: give each its own label")
    name = checked(str, table.get("name", task.name), "name")
    return EnvConfig(name, task, inputs, values_of(evaluation.settings), contestants, per_seed, varied, roles, left_out)


def _check_partners(task: Task) -> None:
    for partner in task.given_partners() if isinstance(task, TeamTask) else ():
        if partner.steps is None:
            PartnerSlot(partner, task, "a teammate")
        else:
            with within(f"the partner {partner.label!r}"):
                make_agent(partner.source, partner_task(task, partner), partner.seed, **partner.settings)


def partner_task(task: Task, partner: Partner) -> Task:
    """Where an untrained partner learns: without the pools that it is part of."""
    return task.replace(**{"split": "train", "partners": None, **partner.options})
