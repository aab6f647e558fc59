"""An experiment: agents × environments × seeds, read and checked in full before anything runs."""

import inspect
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from decisiongym.agents.factory import agent_class, agent_from_bytes, check_arguments, make_agent
from decisiongym.core import registry
from decisiongym.core.agent import Agent
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.options import Natural, checked, is_integer, values_of
from decisiongym.core.partner import Partner, is_saved_agent, read_saved_agent
from decisiongym.core.records import digest
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.core.text import FilePath, locate, read_text, reading_from
from decisiongym.experiments.episodes import Player
from decisiongym.experiments.evaluation import evaluation_class
from decisiongym.wrappers.seated import Seated

DEFAULT_SEEDS = 5
_MOST_SEEDS = 10_000
_MOST_FILE_BYTES = 16 * 2**20
_SUITES = Path(__file__).parent / "suites"


@dataclass(frozen=True)
class Contestant:
    """An agent in one environment."""

    label: str
    name: str
    """What it is called whatever its label: a registered name, a class's name or a file's."""
    source: Any
    """A registered name, an import path, a class, or the bytes of a saved agent."""
    settings: dict[str, Any]
    steps: int | None
    identity: dict[str, Any]
    """Everything about it that its results depend on."""
    learns_once: bool = False


@dataclass(frozen=True)
class Arena:
    """An environment with its agents."""

    name: str
    task: Task
    inputs: dict[str, str]
    """The digest of each file that the task read."""
    evaluation: dict[str, Any]
    contestants: list[Contestant]
    per_seed: dict[int, Task]
    """Where an option follows the seed, each seed's own task."""
    varied: str | None
    """That option."""


@dataclass(frozen=True)
class Experiment:
    """A checked experiment."""

    title: str
    seeds: list[int]
    arenas: list[Arena]
    folder: Path
    """Where its relative paths start."""


def suites() -> dict[str, Path]:
    """The bundled experiments by name."""
    return {path.stem: path for path in sorted(_SUITES.glob("*.toml"))}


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
    with _within(str(path)):
        return _experiment(tables, path.parent.absolute(), path.stem, seeds)


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def _table(value: Any, what: str, known: Sequence[str] | None = None) -> dict[str, Any]:
    """A copy with its keys in lower case."""
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be a table, not {value!r:.60}")
    table = {str(key).lower(): item for key, item in value.items()}
    if len(table) < len(value):
        raise InputError(f"{what} has the same key twice, in different letter case")
    for key in table:
        if known is not None and key not in known:
            raise InputError(unknown_name("key", key, known))
    return table


def _refuse_repeats(names: list[Any], advice: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"{name!r} occurs twice{advice}")
        seen.add(name)


def _experiment(tables: Mapping[str, Any], folder: Path, title: str, seeds: Any) -> Experiment:
    top = _table(tables, "an experiment", ("title", "seeds", "env"))
    seeds = top.get("seeds", DEFAULT_SEEDS) if seeds is None else seeds
    if is_integer(seeds) or not isinstance(seeds, list | tuple | range):
        seeds = range(checked(Annotated[int, Field(ge=1, le=_MOST_SEEDS)], seeds, "seeds"))
    if not 1 <= len(seeds) <= _MOST_SEEDS:
        raise InputError(f"seeds must list 1 to {_MOST_SEEDS:,} numbers")
    seeds = [checked(Natural, seed, "a seed") for seed in seeds]
    _refuse_repeats(seeds, " among the seeds")
    entries = [top["env"]] if isinstance(top.get("env"), Mapping) else top.get("env")
    if not isinstance(entries, list | tuple) or not entries:
        raise InputError("an experiment needs at least one [[env]]")
    arenas = []
    for number, entry in enumerate(entries, 1):
        with _within(f"env {number}") if len(entries) > 1 else nullcontext():
            arenas.append(_arena(entry, folder, seeds))
    _refuse_repeats([arena.name for arena in arenas], ": give each [[env]] its own name")
    return Experiment(checked(str, top.get("title", title), "title"), seeds, arenas, folder)


def _arena(entry: Any, folder: Path, seeds: list[int]) -> Arena:
    table = _table(entry, "[[env]]", ("name", "id", "options", "agents", "evaluation", "per_seed"))
    if "id" not in table:
        raise InputError("[[env]] needs an id")
    with reading_from(folder) as inputs:
        task = registry.make_task(table["id"], **_table(table.get("options", {}), "options"))
    varied = checked(str | None, table.get("per_seed"), "per_seed")
    per_seed = {seed: task.replace(**{varied: seed}) for seed in seeds} if varied else {}
    with reading_from(folder):
        _check_partners(task)
    evaluation = evaluation_class(task.setting)(task, **_table(table.get("evaluation", {}), "evaluation"))
    agents = [table["agents"]] if isinstance(table.get("agents"), str) else table.get("agents")
    if not isinstance(agents, list | tuple) or not agents:
        raise InputError("[[env]] needs a list of agents")
    with reading_from(folder):
        contestants = [_contestant(agent, task) for agent in agents]
    _refuse_repeats([one.label for one in contestants], " among the agents: give each its own label")
    name = checked(str, table.get("name", task.name), "name")
    return Arena(name, task, inputs, values_of(evaluation.settings), contestants, per_seed, varied)


def _check_partners(task: Task) -> None:
    for partner in task.given_partners() if isinstance(task, TeamTask) else ():
        if partner.steps is None:
            Seated(partner, task, "a teammate")
        else:
            with _within(f"the partner {partner.label!r}"):
                make_agent(partner.source, partner_task(task, partner), partner.seed, **partner.settings)


def partner_task(task: Task, partner: Partner) -> Task:
    """Where an untrained partner learns: without the pools that it is part of."""
    return task.replace(**{"split": "train", "partners": None, **partner.options})


def _contestant(entry: Any, task: Task) -> Contestant:
    given = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
    own = _table(
        {key: given.pop(key) for key in list(given) if str(key).lower() in ("name", "label", "steps")}, "an agent"
    )
    if "name" not in own:
        raise InputError(f"the agent entry {entry!r:.60} needs a name")
    source = os.fspath(own["name"]) if isinstance(own["name"], os.PathLike) else own["name"]
    steps = checked(Natural | None, own.get("steps"), "steps")
    registered = isinstance(source, str) and source.lower() in registry.agents_of(task)
    label = source.lower() if registered else source.__name__ if isinstance(source, type) else source
    label = checked(str, own.get("label", label), "an agent's name or label")
    if isinstance(source, str) and is_saved_agent(source):
        if given or steps is not None:
            raise InputError(f"{source} is scored as it was saved, so it takes no steps or settings")
        data = read_saved_agent(source)
        Player(
            agent_from_bytes(data, locate(source)), task.replace(partners=None) if isinstance(task, TeamTask) else task
        )
        return Contestant(label, "saved", data, {}, None, {"saved": digest(data)})
    kind = agent_class(source, task)
    if registered:
        source, given = source.lower(), _table(given, "an agent")
        kind(task, 0, **given)  # Cheap, and it finds missing extras and wrappers that do not fit.
    check_arguments(kind, task, given)
    if not isinstance(kind, type) or not issubclass(kind, Agent) or not (registered or kind.__init__ is Agent.__init__):
        resolved = given
    else:
        resolved = values_of(kind.resolve_settings(task, given))
    name = source if registered else kind.__name__
    identity = {
        "agent": name,
        "settings": resolved,
        "steps": steps,
        "source": None if registered else _source_digest(kind),
    }
    digest(identity)  # Refuses settings that no result file could hold.
    return Contestant(label, name, source, given, steps, identity, getattr(kind, "learns_without_seed", False))


def _source_digest(kind: type) -> str:
    """Of the files that define a user's class and its bases. A class with no file stands for itself."""
    import cloudpickle

    parts = []
    for base in kind.__mro__:
        if base.__module__.partition(".")[0] not in ("builtins", "abc", "typing", "decisiongym", "torch"):
            try:
                parts.append(Path(inspect.getfile(base)).read_bytes())
            except (OSError, TypeError):
                parts.append(cloudpickle.dumps(base))
    return digest(parts)
