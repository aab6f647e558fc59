"""Building a simulator with its wrappers."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from decisiongym.core import registry
from decisiongym.core.engine import Engine
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.importing import load_object
from decisiongym.core.options import parse
from decisiongym.core.simulator import Simulator
from decisiongym.core.task import Task
from decisiongym.wrappers.filters import Filter, Filtered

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
        name = str(settings.pop("name", None)).lower()
        if name not in registry.wrappers:
            raise InputError(unknown_name("wrapper", name, registry.wrappers))
        kind = load_object(registry.wrappers[name])
        layers.append(Layer(name, kind, parse(kind.Settings, settings, f"wrapper {name!r}")))
    return layers


def make_simulator(env_id: str | Task, lanes: int = 1, *, wrap: Wrap = (), **options: Any) -> Simulator:
    """A batched simulator of an id or a task, with ``wrap`` applied in order."""
    layers = parse_wrap(wrap)
    simulator: Simulator = Engine(registry.make_task(env_id, **options), lanes)
    for layer in layers:
        if layer.is_filter:
            view = layer.kind(simulator.task, simulator.observation_space, layer.settings)
            simulator = Filtered(simulator, view)
        else:
            simulator = layer.kind(simulator, layer.settings)
    return simulator
