"""The ways to name an agent. ``loading.agents.build_agent`` turns any of them into the agent.

This half lives in the core because a task reads its partners' files when it is built, and needs them no more.
"""

import copy
import io
import os
import re
from pathlib import Path
from typing import Any, cast

from decisiongym.core import lookup, registry, vec_normalize
from decisiongym.core.agent import Predictor
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.io.archive import read_archive
from decisiongym.core.io.text import locate
from decisiongym.core.network import Network

AgentSource = str | bytes | type | Network | Predictor
"""A name or an import path; the bytes of a saved agent; a class; a trained partner; or an object with ``predict``."""

_SHIPPED_NAME = re.compile(r"(decisiongym/)?\w+-v\d+(/[\w-]+)+")


def agent_source(given: object, role: str = "an agent") -> AgentSource:
    """Turn what a user gave for an agent into a source that no longer depends on any saved file.

    The path of a saved agent becomes the file's bytes, and so does a Stable-Baselines3 model, since one that has
    just trained cannot be copied; it takes the statistics of its ``VecNormalize`` along. Names, import paths, classes
    and other objects stay as they are.

    Args:
        given: A name, ``module:Class``, ``file.py:Class``, a path, a class, or an object with ``predict``.
        role: What error messages call it.

    Raises:
        InputError: It is none of those, or its file cannot be read.
    """
    if isinstance(given, os.PathLike):
        given = os.fspath(given)
    if isinstance(given, str):
        if is_saved_agent(given) or _looks_like_a_path(given):
            return read_saved_agent(given)
        return given
    if isinstance(given, Network):
        return given
    if not callable(getattr(given, "predict", None)):
        raise InputError(f"{role} is a name, a saved agent or an object with predict, not {given!r:.60}")
    if is_sb3_model(given) and hasattr(given, "save"):
        return _sb3_archive_of(given)
    return cast(Predictor, given)


def _sb3_archive_of(model: Any) -> bytes:
    normalisation = vec_normalize.normalisation_of(model)
    if normalisation is not None:
        model = copy.copy(model)
        setattr(model, vec_normalize.ATTRIBUTE, normalisation)
    saved = io.BytesIO()
    model.save(saved)
    return saved.getvalue()


def default_label(given: object) -> str:
    """Return what an agent is called when the user gives no label: its name or path, or else its class's name."""
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    return getattr(given, "__name__", type(given).__name__)


def is_saved_agent(name: str) -> bool:
    """Return whether this names a file, rather than a registered agent or a class."""
    if name.lower() in lookup.list_agents():
        return False
    if _shipped_file(name) is not None:
        return True
    return name.lower().endswith(".zip") or os.path.isfile(locate(name)) or os.path.isfile(locate(f"{name}.zip"))


def read_saved_agent(name: str) -> bytes:
    """Return the bytes of a saved agent or a shipped one. As in Stable-Baselines3, ``.zip`` may be left off."""
    path = locate(name)
    with_suffix = locate(f"{name}.zip")
    if not path.is_file() and with_suffix.is_file():
        path = with_suffix
    if not path.is_file():
        shipped = _shipped_file(name)
        if shipped is not None:
            return read_archive(shipped)
        if _SHIPPED_NAME.fullmatch(name) and not path.parent.is_dir():
            raise InputError(f"no such file, and {unknown_name('shipped agent', name, registry.shipped_agents)}")
    return read_archive(path)


def _shipped_file(name: str) -> Path | None:
    wanted = name.lower().removeprefix("decisiongym/")
    return next((path for known, path in registry.shipped_agents.items() if known.lower() == wanted), None)


def is_sb3_model(agent: object) -> bool:
    """Return whether the object is Stable-Baselines3's, without importing that library."""
    return any(base.__module__.startswith("stable_baselines3.") for base in type(agent).__mro__)


def _looks_like_a_path(name: str) -> bool:
    return ("/" in name or os.sep in name) and ".py:" not in name
