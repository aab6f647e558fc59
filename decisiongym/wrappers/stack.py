"""Building a simulator with its wrappers."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from decisiongym.core import lookup, registry
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.importing import load_object
from decisiongym.core.options import parse, values_of
from decisiongym.core.simulator import Simulator, Wrapper
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.filters import Filter, Filtered
from decisiongym.wrappers.partners import Partners

Wrap = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None


class Layer(NamedTuple):
    """One checked entry of ``wrap``."""

    name: str
    kind: Any
    settings: Any

    @property
    def is_filter(self) -> bool:
        """Whether an agent can run it inside ``predict``."""
        return issubclass(self.kind, Filter)


def parse_wrap(wrap: Wrap) -> list[Layer]:
    """The wrappers that ``wrap`` names, innermost first."""
    layers = []
    for entry in wrap if isinstance(wrap, list | tuple) else [] if wrap is None else [wrap]:
        settings = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
        name = str(settings.pop("name", None))
        name = name if ":" in name else name.lower()
        if ":" not in name and name not in registry.wrappers:
            raise InputError(unknown_name("wrapper", name, registry.wrappers))
        kind = load_object(registry.wrappers.get(name, name))
        if not (isinstance(kind, type) and issubclass(kind, Wrapper | Filter) and hasattr(kind, "Settings")):
            raise InputError(f"{name} is not a wrapper with Settings")
        layers.append(Layer(name, kind, parse(kind.Settings, settings, f"wrapper {name!r}")))
    return layers


def task_of(env_id: str | Task, wrap: Wrap, options: Mapping[str, Any]) -> Task:
    """The task with these options, and with those that a ``partners`` entry of ``wrap`` stands for."""
    task = lookup.make_task(env_id, **options)
    for layer in parse_wrap(wrap):
        if layer.kind is Partners:
            if not isinstance(task, TeamTask):
                raise InputError(f"the wrapper 'partners' needs a task for a team, and {task.name} is none")
            usual = values_of(Partners.Settings())
            given = {name: value for name, value in values_of(layer.settings).items() if value != usual[name]}
            task = task.replace(**given).with_partners()
    return task


def make_simulator(
    env_id: str | Task, lanes: int = 1, *, wrap: Wrap = (), threads: int = 1, **options: Any
) -> Simulator:
    """A batched simulator of an id or a task, with ``wrap`` applied in order. Results do not depend on ``threads``."""
    task = task_of(env_id, wrap, options)
    simulator = task.engine(lanes, threads)
    # Partners go under every filter, wherever they are listed, since they need the task's own observations.
    seating = ["partners"] * (isinstance(task, TeamTask) and task.options.partners is not None)
    others = [layer for layer in parse_wrap(wrap) if layer.kind is not Partners]
    for layer in [*parse_wrap([*task.own_wrappers(), *seating]), *others]:
        if layer.is_filter:
            view = layer.kind(simulator.task, simulator.observation_space, layer.settings)
            simulator = Filtered(simulator, view)
        else:
            simulator = layer.kind(simulator, layer.settings)
    return simulator
