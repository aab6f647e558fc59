"""An environment that is registered with Gymnasium, but not with us."""

import copy
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from decisiongym.core.errors import InputError
from decisiongym.core.lanes import Lane
from decisiongym.core.options import option, values_of
from decisiongym.core.simulator import Simulator
from decisiongym.core.spaces import bounds
from decisiongym.core.task import Form, Rules, Task, TaskOptions, View
from decisiongym.envs.external.actions import FlatActions
from decisiongym.envs.external.engine import FrameView, GymnasiumEngine

_ONLY_FORM = "own"
_LONGEST_EPISODE = 100_000
_DEFAULT_FRAMES_PER_SECOND = 10
_SUPPORTED_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete)


@dataclass(frozen=True)
class GymnasiumOptions(TaskOptions):
    """Which environment to make."""

    observation: str = option(_ONLY_FORM, "The observation form. The only one is the environment's own observation.")
    id: str = option("", "The environment's id, as gymnasium.make takes it.")
    arguments: dict[str, Any] | None = option(None, "The keyword arguments that gymnasium.make is given.")


def _no_kernel(*arguments: object) -> NoReturn:
    raise InputError("a Gymnasium environment has no kernels")


def _reward_space_of(env: gymnasium.Env) -> spaces.Box | None:
    """Return the space of the environment's reward if that is a vector."""
    space = env.get_wrapper_attr("reward_space") if env.has_wrapper_attr("reward_space") else None
    if not isinstance(space, spaces.Box) or len(space.shape) != 1 or space.shape == (1,):
        return None
    # A wrapper may weigh the objectives into one number and leave the space as it was, so only a step can tell.
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    env.reset(seed=0)
    _, reward, *_ = env.step(actions.sample())
    return space if np.asarray(reward).size > 1 else None


class GymnasiumTask(Task[GymnasiumOptions]):
    """Any Gymnasium environment as a task. Its lanes are ordinary environments, stepped one after another.

    Keyword arguments other than ``id``, ``split`` and ``observation`` go to ``gymnasium.make``.

    Observation:
        The environment's own. It is flattened unless it is a ``Box``, ``Discrete`` or ``MultiDiscrete``, or a
        ``Dict`` of those.

    Actions:
        The environment's own. A ``Tuple`` or a ``Dict`` is flattened to one array.

    Reward:
        The environment's own. It is a vector if the environment has MO-Gymnasium's ``reward_space``.

    Ending:
        When the environment ends an episode. One that has no time limit is truncated after 100,000 steps.

    Verified:
        A lane is compared step by step with the environment itself, on four of Gymnasium's ids.

    Departures:
        The environment's ``info`` and action masks are not passed on.
    """

    setting = "gymnasium"
    has_view = False  # Until ``prepare`` finds that the environment can draw.
    _registration: EnvSpec | None = None
    """It is pickled with the task, so that a worker need not know the id."""

    def __init__(self, **options: Any) -> None:
        task_options = {name: options.pop(name) for name in ("id", "split", "observation") if name in options}
        arguments = dict(options.pop("arguments", {}))
        arguments.update(options)
        self._id: str = task_options["id"]  # Errors in the options name the task, so it is needed before them.
        super().__init__(**task_options, arguments=arguments)

    def prepare(self) -> None:
        try:
            with self.make_env() as env:
                spec = env.spec
                self.action_space = env.action_space
                self._observation_space = env.observation_space
                metadata = env.metadata
                self.reward_space = _reward_space_of(env)
        except (gymnasium.error.Error, TypeError, ImportError) as error:
            raise InputError(f"{self.options.id}: {error}") from None
        self.has_view = "rgb_array" in metadata.get("render_modes", ())
        self.frames_per_second = metadata.get("render_fps") or _DEFAULT_FRAMES_PER_SECOND  # type: ignore[misc]
        self.horizon = _LONGEST_EPISODE
        if spec is not None:
            self._registration = gymnasium.registry.get(spec.id)
            self.horizon = spec.max_episode_steps or _LONGEST_EPISODE

    def make_env(self, **extra: Any) -> gymnasium.Env:
        """A new environment, with ``extra`` arguments for ``gymnasium.make``."""
        arguments = {**(self.options.arguments or {}), "disable_env_checker": True, **extra}
        env = gymnasium.make(self._registration or self.options.id, **arguments)
        return self._with_array_observations(self._with_array_actions(env))

    def _with_array_actions(self, env: gymnasium.Env) -> gymnasium.Env:
        try:
            if isinstance(env.action_space, spaces.Tuple | spaces.Dict):
                return FlatActions(env)
            bounds(env.action_space)
        except InputError:
            raise InputError(f"{self.name} has the actions {env.action_space}, which no array can hold") from None
        return env

    def _with_array_observations(self, env: gymnasium.Env) -> gymnasium.Env:
        space = env.observation_space
        parts = space.values() if isinstance(space, spaces.Dict) else [space]
        if all(isinstance(part, _SUPPORTED_SPACES) for part in parts):
            return env
        if not space.is_np_flattenable:
            raise InputError(f"{self.name} observes {space}, which no learner can take")
        return gymnasium.wrappers.FlattenObservation(env)

    @property
    def name(self) -> str:
        return self._id

    @functools.cached_property
    def rules(self) -> Rules:
        return Rules(Lane.dtype(), (), _no_kernel, _no_kernel)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        return {_ONLY_FORM: Form(self._observation_space, _no_kernel)}

    def engine(self, lanes: int, threads: int) -> Simulator:
        return GymnasiumEngine(self, lanes, self.make_env)

    def view(self) -> View:
        return FrameView()

    def replace(self, **changes: Any) -> Self:
        if changes.keys() <= {"split", "observation"} and changes.get("observation", _ONLY_FORM) == _ONLY_FORM:
            return self  # Nothing is held out, so all splits are the same task.
        return type(self)(**(values_of(self.options) | changes))

    def to_record(self) -> dict[str, Any]:
        return {"id": self.name, "options": self.options.arguments}
