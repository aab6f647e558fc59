"""An environment that is registered with Gymnasium, but not with us."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import gymnasium
from gymnasium import spaces

from decisiongym.core.errors import InputError
from decisiongym.core.lanes import lane_type
from decisiongym.core.options import option, values_of
from decisiongym.core.simulator import Simulator
from decisiongym.core.spaces import bounds
from decisiongym.core.task import Form, Rules, Task, TaskOptions, View
from decisiongym.envs.external.engine import FrameView, GymnasiumEngine

_LONGEST_EPISODE = 100_000
_HELD = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete)  # Any other observation is flattened.


@dataclass(frozen=True)
class GymnasiumOptions(TaskOptions):
    observation: str = option("own", "The environment's own.")
    id: str = option("", "As gymnasium.make takes it.")
    arguments: dict[str, Any] | None = option(None, "The rest of what gymnasium.make is given.")


def _not_compiled(*arguments: Any) -> Any:
    raise InputError("a Gymnasium environment has no kernels")


class GymnasiumTask(Task):
    """Its lanes are ordinary environments, stepped one after another."""

    Options = GymnasiumOptions
    setting = "gymnasium"
    has_view = False

    def __init__(self, **options: Any) -> None:
        own = {name: options.pop(name) for name in ("id", "split", "observation") if name in options}
        self._id = own["id"]
        super().__init__(**own, arguments={**options.pop("arguments", {}), **options})

    def prepare(self) -> None:
        try:
            with self.make_env() as env:
                spec, self.action_space, self._observed = env.spec, env.action_space, env.observation_space
                self.has_view = "rgb_array" in env.metadata.get("render_modes", ())
                self.frames_per_second = env.metadata.get("render_fps") or 10  # type: ignore[misc]
        except (gymnasium.error.Error, TypeError, ImportError) as error:
            raise InputError(f"{self.options.id}: {error}") from None
        self._registered = gymnasium.registry.get(spec.id) if spec else None
        self.horizon = (spec and spec.max_episode_steps) or _LONGEST_EPISODE
        bounds(self.action_space)

    def make_env(self, **extra: Any) -> gymnasium.Env:
        """A new one. Its registration travels with the task, so a worker need not know the id."""
        arguments = {**self.options.arguments, "disable_env_checker": True, **extra}
        env = gymnasium.make(getattr(self, "_registered", None) or self.options.id, **arguments)
        space = env.observation_space
        if all(isinstance(part, _HELD) for part in (space.values() if isinstance(space, spaces.Dict) else [space])):
            return env
        if not space.is_np_flattenable:
            raise InputError(f"{self.name} observes {space}, which no learner can take")
        return gymnasium.wrappers.FlattenObservation(env)

    @property
    def name(self) -> str:
        return self._id

    @functools.cached_property
    def rules(self) -> Rules:
        return Rules(lane_type(), (), _not_compiled, _not_compiled)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        return {"own": Form(self._observed, _not_compiled)}

    def engine(self, lanes: int, threads: int) -> Simulator:
        return GymnasiumEngine(self, lanes)

    def view(self) -> View:
        return FrameView()

    def replace(self, **changes: Any) -> Self:
        if changes.keys() <= {"split", "observation"} and changes.get("observation", "own") == "own":
            return self  # Nothing is held out.
        return type(self)(**values_of(self.options) | changes)

    def to_record(self) -> dict[str, Any]:
        return {"id": self.name, "options": self.options.arguments}
