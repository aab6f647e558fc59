"""Making agents by name, and opening saved ones.

Agents are typed as ``Any`` here, since an outside agent need only have ``predict``.
"""

import inspect
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from decisiongym.core import lookup
from decisiongym.core.agent import CHECKPOINT_FORMAT, CHECKPOINT_VERSION, FORMAT, FORMAT_VERSION, Agent, Callback
from decisiongym.core.agent_source import AgentSource, is_saved_agent, read_saved_agent
from decisiongym.core.devices import check_device, is_missing_device
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.importing import load_object
from decisiongym.core.io import archive
from decisiongym.core.io.text import FilePath
from decisiongym.core.network import Network
from decisiongym.core.partner import Partner
from decisiongym.core.records import check_format
from decisiongym.core.task import Task
from decisiongym.loading.frozen import FrozenPolicy
from decisiongym.loading.sb3_archive import load_sb3_archive

if TYPE_CHECKING:
    import torch


def build_agent(
    source: AgentSource,
    task: Task,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    label: object = "the saved agent",
) -> Any:
    """Return the agent behind a source that ``core.agent_source.agent_source`` gave. Nothing is trained.

    A name or a class makes a new agent for ``task``, with ``seed`` and ``settings``. Bytes are opened as a saved
    agent, which errors call ``label``. Any other object is the agent already.
    """
    if isinstance(source, bytes):
        return agent_from_bytes(source, label)
    if isinstance(source, Network):
        return FrozenPolicy(task, source)
    if isinstance(source, str | type):
        return make_agent(source, task, seed, **(settings or {}))
    return source


def agent_of(partner: Partner, task: Task) -> Any:
    """Return the agent behind a member of a pool.

    Raises:
        InputError: It cannot be built, or it is a learner that has not been trained.
    """
    if partner.steps is not None:
        raise InputError("it has steps to learn for, which only a comparison does. Train it first, and give the file")
    agent = build_agent(partner.source, task, partner.seed, partner.settings, partner.label)
    is_learner = getattr(agent, "default_steps", None)
    if is_learner and isinstance(partner.source, str | type):
        raise InputError("it has learned nothing yet. Train it and give the file, or in an experiment its steps")
    return agent


def make_agent(name: str | type, task: Task | str, seed: int = 0, **settings: Any) -> Any:
    """Make a new, untrained agent.

    Args:
        name: A registered name, ``module:Class``, ``file.py:Class``, or a class.
        task: The task that it is for, or its id.
        seed: The seed of everything random in the agent.
        **settings: The agent's settings.

    Returns:
        The agent. Call its ``learn`` to train it.

    Raises:
        InputError: The agent is unknown, does not serve the task, or has no such setting.
    """
    task = lookup.make_task(task)
    kind = agent_class(name, task)
    check_arguments(kind, task, settings)
    return kind(task.for_agents(), seed, **settings)


def agent_class(name: str | type, task: Task) -> Any:
    """Return the class behind a registered name or an import path, or raise an ``InputError``."""
    if isinstance(name, type):
        found = name
    elif isinstance(name, str):
        found = load_object(_import_path(name, task))
    else:
        raise InputError(f"an agent is given by its name, import path or class, not {name!r:.60}")
    if not callable(getattr(found, "predict", None)):
        raise InputError(f"{name} is not an agent: it has no predict method")
    return found


def _import_path(name: str, task: Task) -> str:
    registered = lookup.agents_of(task)
    if name.lower() in registered:
        return registered[name.lower()]
    if ":" not in name:
        raise InputError(f"{task.name}: {unknown_name('agent', name, registered)}; or module:Class for your own")
    return name


def check_arguments(kind: type, task: Task, settings: Mapping[str, Any]) -> None:
    """Raise an ``InputError`` if the class cannot be called with a task, a seed and these settings."""
    try:
        inspect.signature(kind).bind(task, 0, **settings)
    except TypeError as error:
        raise InputError(
            f"agent {kind.__name__} is called as {kind.__name__}(task, seed, **settings): {error}"
        ) from None


def train(agent: object, steps: int | None, callback: Callback) -> None:
    """Call the agent's ``learn`` if it has one, with the callback if that takes one."""
    learn = getattr(agent, "learn", None)
    if learn is None:
        return
    keywords = {"callback": callback} if "callback" in inspect.signature(learn).parameters else {}
    if steps is None:
        learn(**keywords)
    else:
        learn(steps, **keywords)


def load_agent(path: FilePath, device: "str | torch.device | None" = None) -> Any:
    """Open a saved agent, the agent in a checkpoint, or a Stable-Baselines3 archive.

    Our files hold no pickle. Opening an archive of SB3's runs pickle, as SB3 does, so open only those that you trust.

    Args:
        path: The file, whose ``.zip`` may be left off; or the name of a shipped baseline, such as
            ``Kitchen-v1/coordination_ring/mep``. ``decisiongym list`` names those.
        device: The PyTorch device for its network, if it has one, such as ``cpu`` or ``cuda:1``. By default one of ours
            opens on the device that it was saved from, or on the CPU if this machine lacks that. SB3's open on the CPU.

    Returns:
        The agent, ready to ``predict``. One of ours has the task that it was made for as its ``task``.

    Raises:
        InputError: The file is missing, damaged, of another kind, or from a later release; or this machine lacks
            ``device``.
    """
    if device is not None:
        device = str(device)
        check_device(device)
    return agent_from_bytes(read_saved_agent(os.fspath(path)), path, device)


def load_if_saved(name: str) -> Any:
    """Open the saved agent that ``name`` stands for. Return None if it is a registered name or an import path."""
    return load_agent(name) if is_saved_agent(name) else None


def agent_from_bytes(data: bytes, source: object, device: str | None = None) -> Any:
    """Do what ``load_agent`` does, with a file's content. ``source`` names the file in errors."""
    record = archive.unpack(data, source)
    if record is None:
        return load_sb3_archive(data, source, device or "cpu")
    if isinstance(record, dict) and record.get("format") == CHECKPOINT_FORMAT:
        check_format(record, CHECKPOINT_FORMAT, CHECKPOINT_VERSION, source)
        record = record.get("agent")
    check_format(record, FORMAT, FORMAT_VERSION, source)
    try:
        return _agent_from_record(record, device)
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None
    except (KeyError, TypeError) as error:
        raise InputError(f"{source}: damaged ({error!r})") from None


def _agent_from_record(record: Mapping[str, Any], device: str | None) -> Agent:
    task = lookup.make_task(record["task"]["id"], **record["task"]["options"])
    kind = agent_class(record["agent"], task)
    if not (isinstance(kind, type) and issubclass(kind, Agent)):
        raise InputError(f"{record['agent']} is not a decisiongym Agent")
    agent = kind(task, record["seed"], **_on_device(record["settings"], device))
    agent.set_parameters(record["parameters"])
    return agent


def _on_device(settings: Mapping[str, Any], device: str | None) -> Mapping[str, Any]:
    """A saved agent's settings, with the device that was asked for, or else with one that this machine has."""
    if "device" not in settings:
        return settings
    if device is None:
        device = "cpu" if is_missing_device(settings["device"]) else settings["device"]
    return {**settings, "device": device}
