"""Making agents by name, and opening saved ones."""

import inspect
import os
from typing import Any

from decisiongym.core import lookup
from decisiongym.core.agent import CHECKPOINT_FORMAT, CHECKPOINT_VERSION, FORMAT, FORMAT_VERSION, Agent, Callback
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.importing import load_object
from decisiongym.core.io import archive
from decisiongym.core.io.text import FilePath
from decisiongym.core.partner import read_saved_agent
from decisiongym.core.records import check_format
from decisiongym.core.task import Task


def agent_class(name: str | type, task: Task) -> Any:
    """The class behind a registered name or an import path."""
    if isinstance(name, type):
        found = name
    elif not isinstance(name, str):
        raise InputError(f"an agent is given by its name, import path or class, not {name!r:.60}")
    elif name.lower() in (known := lookup.agents_of(task)):
        found = load_object(known[name.lower()])
    elif ":" in name:
        found = load_object(name)
    else:
        raise InputError(f"{task.name}: {unknown_name('agent', name, known)}; or module:Class for your own")
    if not callable(getattr(found, "predict", None)):
        raise InputError(f"{name} is not an agent: it has no predict method")
    return found


def check_arguments(kind: Any, task: Task, settings: dict[str, Any]) -> None:
    """Refuse settings that the class cannot be called with."""
    try:
        inspect.signature(kind).bind(task, 0, **settings)
    except TypeError as error:
        raise InputError(
            f"agent {kind.__name__} is called as {kind.__name__}(task, seed, **settings): {error}"
        ) from None


def make_agent(name: str | type, task: Task | str, seed: int = 0, **settings: Any) -> Any:
    """A new agent, by registered name, ``module:Class``, ``file.py:Class`` or class."""
    task = lookup.make_task(task)
    kind = agent_class(name, task)
    check_arguments(kind, task, settings)
    return kind(task.for_agents(), seed, **settings)


def train(agent: Any, steps: int | None, callback: Callback) -> None:
    """Call ``learn`` if the agent has one, with the callback if that takes one."""
    if learn := getattr(agent, "learn", None):
        extra = {"callback": callback} if "callback" in inspect.signature(learn).parameters else {}
        learn(*([] if steps is None else [steps]), **extra)


def load_agent(path: FilePath) -> Any:
    """Open a saved agent, the agent in a checkpoint, or a Stable-Baselines3 archive.

    Ours hold no pickle. Opening an archive of SB3's runs pickle, as SB3 does, so open only those that you trust.
    """
    return agent_from_bytes(read_saved_agent(os.fspath(path)), path)


def agent_from_bytes(data: bytes, source: object) -> Any:
    """``load_agent`` for a file's content. ``source`` names it in errors."""
    record = archive.unpack(data, source)
    if record is None:
        from decisiongym.loading.sb3_archive import load_sb3_archive

        return load_sb3_archive(data, source)
    if isinstance(record, dict) and record.get("format") == CHECKPOINT_FORMAT:
        check_format(record, CHECKPOINT_FORMAT, CHECKPOINT_VERSION, source)
        record = record.get("agent")
    check_format(record, FORMAT, FORMAT_VERSION, source)
    try:
        task = lookup.make_task(record["task"]["id"], **record["task"]["options"])
        kind = agent_class(record["agent"], task)
        if not (isinstance(kind, type) and issubclass(kind, Agent)):
            raise InputError(f"{record['agent']} is not a decisiongym Agent")
        agent = kind(task, record["seed"], **record["settings"])
        agent.set_parameters(record["parameters"])
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None
    except (KeyError, TypeError) as error:
        raise InputError(f"{source}: damaged ({error!r})") from None
    return agent
