"""Building a simulator with its wrappers."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from decisiongym.core import lookup, registry
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.importing import load_object, path_of
from decisiongym.core.options import parse, values_of
from decisiongym.core.simulator import Simulator, Wrapper
from decisiongym.core.task import Task
from decisiongym.core.team import PartnerOptions, TeamTask
from decisiongym.wrappers.filters import Filter, Filtered
from decisiongym.wrappers.opponents import Opponents, OpponentSettings, opposed_seats
from decisiongym.wrappers.partners import Partners

WrapEntry = str | Mapping[str, Any]
"""A wrapper's registered name or import path, or a table with that as its ``name``, and its settings."""
Wrap = WrapEntry | Sequence[WrapEntry] | None
"""Wrappers, innermost first."""


class Layer(NamedTuple):
    """One checked entry of ``wrap``."""

    name: str
    kind: Any
    """A subclass of ``Wrapper`` or of ``Filter``, with ``Settings``."""
    settings: Any

    @property
    def is_filter(self) -> bool:
        """Whether an agent can run it inside ``predict``."""
        return issubclass(self.kind, Filter)

    def around(self, simulator: Simulator) -> Simulator:
        """Return the simulator inside this wrapper."""
        if self.is_filter:
            return Filtered(simulator, self.kind(simulator.task, simulator.observation_space, self.settings))
        return self.kind(simulator, self.settings)


def parse_wrap(wrap: Wrap) -> list[Layer]:
    """Return the wrappers that ``wrap`` names, innermost first, or raise an ``InputError``."""
    return [_parse_layer(entry) for entry in _entries(wrap)]


def _entries(wrap: Any) -> list[WrapEntry]:
    if wrap is None:
        return []
    return list(wrap) if isinstance(wrap, list | tuple) else [wrap]


def _parse_layer(entry: WrapEntry) -> Layer:
    settings = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
    name = str(settings.pop("name", None))
    if ":" not in name:
        name = name.lower()
        if name not in registry.wrappers:
            raise InputError(unknown_name("wrapper", name, registry.wrappers))
    kind = load_object(registry.wrappers.get(name, name))
    if not (isinstance(kind, type) and issubclass(kind, Wrapper | Filter) and hasattr(kind, "Settings")):
        raise InputError(f"{name} is not a wrapper with Settings")
    return Layer(name, kind, parse(kind.Settings, settings, f"wrapper {name!r}"))


def task_and_wrap(env_id: str | Task, wrap: Wrap, options: Mapping[str, Any]) -> tuple[Task, Wrap]:
    """Sort a constructor's arguments into the task and its wrappers.

    The settings of a ``partners`` entry of ``wrap`` become options of the task. The options ``opponents`` and
    ``seat`` become an ``opponents`` entry of ``wrap``, where the task has no such options.
    """
    options = dict(options)
    opponent_settings = {}
    for name in values_of(OpponentSettings()):
        if name in options and not has_option(env_id, name):
            opponent_settings[name] = options.pop(name)
    task = lookup.make_task(env_id, **options)
    if opponent_settings:
        wrap = [{"name": "opponents", **opponent_settings}, *_entries(wrap)]
    for layer in parse_wrap(wrap):
        if layer.kind is Partners:
            task = _with_partner_settings(task, layer.settings)
    return task, wrap


def has_option(env_id: str | Task, name: str) -> bool:
    """Return whether the task takes a keyword of this name itself."""
    # Another library's environment takes any keyword.
    return path_of(_task_class(env_id)) in registry.external_tasks.values() or declares_option(env_id, name)


def declares_option(env_id: str | Task, name: str) -> bool:
    """Return whether the task's ``Options`` have a field of this name."""
    return any(field.name == name for field in dataclasses.fields(_task_class(env_id).Options))


def _task_class(env_id: str | Task) -> type[Task]:
    return lookup.task_class(env_id) if isinstance(env_id, str) else type(lookup.make_task(env_id))


def _with_partner_settings(task: Task, settings: PartnerOptions) -> TeamTask:
    if not isinstance(task, TeamTask):
        raise InputError(f"the wrapper 'partners' needs a task for a team, and {task.name} is none")
    defaults = values_of(PartnerOptions())
    given = {name: value for name, value in values_of(settings).items() if value != defaults[name]}
    return task.replace(**given).with_partners()


def has_opponents(task: Task, wrap: Wrap) -> bool:
    """Return whether the task's options or ``wrap`` put opponents in some seats."""
    if isinstance(task, TeamTask) and task.given_opponents is not None:
        return True
    return any(layer.kind is Opponents for layer in parse_wrap(wrap))


def with_opponents(task: Task, wrap: Wrap) -> Wrap:
    """Return ``wrap``, with random opponents added if the task has opposed seats that nobody plays."""
    if opposed_seats(task) and not has_opponents(task, wrap):
        return ["opponents", *_entries(wrap)]
    return wrap


def with_teams_opponents(task: Task, wrap: Wrap) -> Wrap:
    """Return ``with_opponents`` for a team's task. Any other task does not say whether its seats are opposed."""
    return with_opponents(task, wrap) if isinstance(task, TeamTask) else wrap


def make_simulator(
    env_id: str | Task, lanes: int = 1, *, wrap: Wrap = (), threads: int = 1, **options: Any
) -> Simulator:
    """Make a batched simulator, whose arrays have the lanes first and then the seats.

    Every seat is the caller's, unless ``partners`` or ``opponents`` are given.

    Args:
        env_id: A task, or its id.
        lanes: How many episodes run side by side.
        wrap: Wrappers, innermost first.
        threads: How many threads step the lanes. Results do not depend on it.
        **options: The task's options.

    Returns:
        The simulator. Call its ``reset`` first.

    Raises:
        InputError: The id, an option or a wrapper is wrong.
    """
    task, wrap = task_and_wrap(env_id, wrap, options)
    simulator = task.engine(lanes, threads)
    for layer in _ordered_layers(task, parse_wrap(wrap)):
        simulator = layer.around(simulator)
    return simulator


def _ordered_layers(task: Task, listed: list[Layer]) -> list[Layer]:
    """Return all the wrappers, innermost first.

    Opponents and partners go under the others, wherever they are listed, since they need the task's own observations.
    """
    opponents = [layer for layer in listed if layer.kind is Opponents]
    if len(opponents) > 1:
        raise InputError("the wrapper 'opponents' is given twice. Give opponents and seat in one place")
    partners = []
    if isinstance(task, TeamTask):
        if task.given_opponents is not None and not opponents:
            opponents = parse_wrap("opponents")
        if task.options.partners is not None:
            partners = parse_wrap("partners")
    others = [layer for layer in listed if layer.kind not in (Opponents, Partners)]
    return _task_layers(task) + opponents + partners + others


def _task_layers(task: Task) -> list[Layer]:
    """Return the task's own wrappers, which may also have the names of ``registry.task_wrappers``."""
    layers = []
    for entry in task.own_wrappers():
        is_task_wrapper = isinstance(entry, str) and entry in registry.task_wrappers
        layers.append(_parse_layer(registry.task_wrappers[entry] if is_task_wrapper else entry))
    return layers
