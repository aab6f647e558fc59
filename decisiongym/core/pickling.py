"""Pickling for other processes, with a script's own classes sent by value."""

import functools
import io
import pickle
from typing import Any, NamedTuple

import cloudpickle

from decisiongym.core import importing, registry
from decisiongym.core.errors import InputError


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, functools.cached_property):  # Before Python 3.12 it holds a lock.
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def dumps(value: object) -> bytes:
    """Pickle a value, so that ``pickle.loads`` opens it in any process."""
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


class _Registrations(NamedTuple):
    """What a worker cannot learn by importing the package."""

    agents: dict[str, str]
    evaluations: dict[str, str]
    environments: dict[str, registry.Environment]
    """Only those whose class is not importable. A module registers its own, with Gymnasium too, when it is imported."""
    classes: dict[str, type]
    """Those that are not importable, by path."""


class _WithRegistrations:
    """Unpickles as its value, after the registrations have been made."""

    def __init__(self, value: object, registrations: _Registrations) -> None:
        self._value = value
        self._registrations = registrations

    def __reduce__(self) -> tuple[object, ...]:
        # The value is pickled apart, since opening it may need the registered names already.
        return _load_with_registrations, (self._registrations, dumps(self._value))


def dumps_with_registrations(value: object, with_classes: bool = True) -> bytes:
    """Like ``dumps``, but the process that opens it also gets the names that the user has registered in this one.

    Without ``with_classes`` it does not get the registered classes of a script, which may import the user's modules.
    """
    if with_classes:
        return dumps(_WithRegistrations(value, _current_registrations()))
    return dumps(_WithRegistrations(value, _Registrations(registry.agents[None], registry.evaluations, {}, {})))


def _current_registrations() -> _Registrations:
    environments = {}
    classes = {}
    for env_id, entry in registry.environments.items():
        kind = None if importing.is_importable(entry.task) else _find_class(entry.task)
        if kind is not None:
            environments[env_id] = entry
            classes[entry.task] = kind
    registered = {*registry.agents[None].values(), *registry.evaluations.values()}
    classes |= {path: kind for path, kind in importing.remembered.items() if path in registered}
    return _Registrations(registry.agents[None], registry.evaluations, environments, classes)


def _find_class(path: str) -> type | None:
    try:
        return importing.load_object(path)
    except InputError:
        return None


def _load_with_registrations(registrations: _Registrations, pickled: bytes) -> object:
    for path, kind in registrations.classes.items():
        # A job may run in the user's own process, where a notebook must stay free to define the class anew.
        if _find_class(path) is not kind:
            importing.remembered[path] = kind
    registry.environments.update(registrations.environments)
    _replace_entries(registry.agents[None], registrations.agents)
    _replace_entries(registry.evaluations, registrations.evaluations)
    return pickle.loads(pickled)


def _replace_entries(table: dict[str, str], entries: dict[str, str]) -> None:
    """A cluster's worker may hold an earlier comparison's entries. Other threads never see the table empty."""
    for name in table.keys() - entries.keys():
        del table[name]
    table.update(entries)
