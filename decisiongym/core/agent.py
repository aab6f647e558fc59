"""The agent protocol, and a small base class that meets it."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar, Generic, Protocol, Self

import numpy as np
from gymnasium import spaces
from typing_extensions import TypeVar

from decisiongym.core import hyperparameters
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.guards import Layout, foreign_memory, layout_of, require_layout
from decisiongym.core.importing import is_bundled, is_importable, path_of
from decisiongym.core.io.archive import pack
from decisiongym.core.io.files import write_file
from decisiongym.core.io.text import FilePath
from decisiongym.core.lookup import make_task
from decisiongym.core.options import adopt_type_argument, values_of
from decisiongym.core.registry import name_of_agent
from decisiongym.core.spaces import as_batch
from decisiongym.core.streams import check_seed, derive_seed, new_streams
from decisiongym.core.task import Task
from decisiongym.core.version import __version__

FORMAT = "decisiongym agent"
FORMAT_VERSION = 1
CHECKPOINT_FORMAT = "decisiongym checkpoint"
CHECKPOINT_VERSION = 1

Memory = tuple[np.ndarray, ...]
"""What an agent carries from step to step: arrays with a row for each lane, the lanes' random streams first."""
Callback = Callable[[int], object]
"""Called while an agent learns, with the steps that this call of ``learn`` has taken so far."""


class Predictor(Protocol):
    """Stable-Baselines3's ``predict``: all that evaluating and rendering ask of an agent."""

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Any]: ...


@dataclass(frozen=True)
class NoSettings:
    """The settings of an agent that has none."""


SettingsT = TypeVar("SettingsT", default=Any, covariant=True)


class Agent(Generic[SettingsT]):
    """The base class of an agent, which acts, may learn, and can be saved.

    A subclass defines ``act`` (or ``predict`` itself). To learn it defines ``learn``, and to be saved
    with what it learned, ``parameters`` and ``set_parameters``. It names the class of its settings as
    ``Agent[MySettings]``, which lets mypy check their names.

    Args:
        task: The task that it will play, or its id.
        seed: The seed of everything random in it.
        **settings: Values for the fields of ``Settings``.

    Raises:
        InputError: A setting is unknown or does not fit, or the task lacks the form that ``observation`` names.
    """

    Settings: ClassVar[type[Any]] = NoSettings
    """A frozen dataclass, which the keyword arguments are checked against."""
    settings: SettingsT
    """The checked settings."""
    recipes: ClassVar[Mapping[str, Mapping[str, Any]]] = MappingProxyType({})
    """Named groups of defaults, among which its setting ``recipe`` chooses."""
    observation: str = ""
    """The observation form that it must be given. Unless the class names one, it is the task's."""
    privileged: bool = False
    """Whether it uses what the problem hides from a policy. Reports say so."""
    uses_model: ClassVar[bool] = False
    """Whether it plans with the task's model instead of learning from samples."""
    learns_without_seed: ClassVar[bool] = False
    """Whether ``learn`` gives the same result for every seed, so that a comparison runs it once."""
    resumable: ClassVar[bool] = False
    """Whether ``learn`` can go on from a checkpoint, through ``training_state`` and ``resume``."""
    file_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that name files or folders, which a comparison then sends to workers elsewhere."""
    default_steps: int = 0
    """The budget of ``learn()``."""
    statistics: Mapping[str, Any] = MappingProxyType({})
    """Numbers about its latest update, for TensorBoard."""
    note: str = ""
    """What a reader of its score should know, such as a limit that cut its learning short. Reports show it."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        adopt_type_argument(cls, "Settings")

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        self.task = make_task(task).for_agents()
        self.seed = check_seed(seed)
        self.settings = self.resolve_settings(self.task, settings)
        if not self.observation:
            self.observation = self.task.options.observation
        elif self.observation not in self.task.forms:
            problem = unknown_name("observation form", self.observation, self.task.forms)
            raise InputError(f"{type(self).__name__}: {problem}")
        self._keys = np.random.default_rng(derive_seed(self.seed, "memory"))

    @classmethod
    def resolve_settings(cls, task: Task, settings: Mapping[str, Any]) -> Any:
        """Work out the settings that an agent of this class would have, without building it.

        Args:
            task: The task that it would play.
            settings: What the user gives, which overrides a recipe, the task's values and the class's defaults.

        Returns:
            An instance of ``Settings``.

        Raises:
            InputError: A setting is unknown, or its value does not fit.
        """
        return hyperparameters.resolve_settings(cls, cls.Settings, cls.recipes, task, settings)

    @property
    def observation_space(self) -> spaces.Space:
        """The space of the observations that ``predict`` takes."""
        return self.task.forms[self.observation].space

    @property
    def action_space(self) -> spaces.Space:
        """The space of the actions that ``predict`` gives."""
        return self.task.action_space

    def learn(self, steps: int | None = None, callback: Callback | None = None) -> Self:
        """Train the agent. One that does not learn returns at once.

        Args:
            steps: The budget, in joint environment steps. None stands for ``default_steps``.
            callback: Called now and then with the steps that this call has taken so far.

        Returns:
            The agent itself.
        """
        return self

    def initial_state(self, keys: Any) -> Memory:
        """Make fresh memory, to pass to ``predict`` as ``state``.

        Args:
            keys: One whole number for each lane, which seeds that lane's random stream.

        Returns:
            A tuple of arrays with a row for each lane. The first holds the streams; a subclass appends its own.
        """
        return (new_streams(keys),)

    def guard_observation(self, observation: np.ndarray) -> None:
        """Raise an ``InputError`` for a batch of the right shape and type that ``act`` could not safely read."""

    def guard_memory(self, memory: Memory) -> None:
        """Raise an ``InputError`` for memory that ``act`` could not safely read, such as a wrong index.

        Only ``predict`` calls the two guards. A simulator calls ``act``, with observations and memory of its own.
        """

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        """Choose the actions of a batch that ``predict`` has checked.

        Args:
            observation: One observation for each lane.
            memory: A copy of the lanes' memory, to change in place. ``uniforms(memory[0], count)`` draws from each
                lane's own stream.
            episode_start: For each lane, whether this is the first observation of an episode.
            deterministic: Whether to leave out exploration.

        Returns:
            One action for each lane.
        """
        raise NotImplementedError(f"{type(self).__name__} defines neither act nor predict")

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Any]:
        """Act on one observation or on a batch, as a Stable-Baselines3 model does.

        Args:
            observation: The environment's own observation, or a batch of them.
            state: The memory that the last call returned, which is left as it is. None begins afresh.
            episode_start: Whether an episode begins, for all lanes or for each.
            deterministic: Whether to leave out exploration.

        Returns:
            The action or the batch of actions, and the memory to pass back as ``state``.

        Raises:
            InputError: The observation is not from ``observation_space``, or ``state`` is of another batch size
                or of another agent.
        """
        batch, single = as_batch(self.observation_space, observation)
        self.guard_observation(batch)
        lanes = len(batch)
        if state is None:
            memory = self.initial_state(self._keys.bit_generator.random_raw(lanes))
        else:
            memory = self._checked_copy(state, lanes)
        starts = np.asarray(False if episode_start is None else episode_start, bool).reshape(-1)
        if len(starts) not in (1, lanes):
            raise InputError(f"episode_start must have one row for each of {lanes} observations")
        starts = np.broadcast_to(starts, lanes) | (state is None)
        action = self.act(batch, memory, starts, deterministic)
        return (action[0] if single else action), memory

    def _checked_copy(self, state: Iterable[np.ndarray], lanes: int) -> Memory:
        """Return a copy of the memory that a caller gave for this many lanes, or raise an ``InputError``."""
        try:
            memory = tuple(np.array(array, order="C") for array in state)
        except (TypeError, ValueError):
            raise foreign_memory("it is no tuple of arrays") from None
        if any(array.shape[:1] != (lanes,) for array in memory):
            raise InputError(f"state must have one row for each of {lanes} observations")
        if self._fixed_layout is not None:
            require_layout(memory, self._fixed_layout)
        # A bundled guard knows only its own class's layout.
        if self._fixed_layout is not None or _is_overridden_by_user(type(self), "guard_memory"):
            self.guard_memory(memory)
        return memory

    @functools.cached_property
    def _fixed_layout(self) -> Layout | None:
        """The layout of its memory. None where the user's own code decides that, and so may change it at will."""
        kind = type(self)
        has_bundled_ancestor = any(is_bundled(path_of(base)) for base in kind.__mro__ if base is not Agent)
        has_own_memory = _is_overridden_by_user(kind, "initial_state") or _is_overridden_by_user(kind, "feedback")
        if has_own_memory or not has_bundled_ancestor:
            return None
        return layout_of(self.initial_state(np.zeros(1, np.uint64)))

    def parameters(self) -> dict[str, Any]:
        """What it has learned, as arrays and JSON values."""
        return {}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        """Take back what ``parameters`` gave."""

    def training_state(self) -> dict[str, Any]:
        """What a checkpoint needs beside ``parameters``, such as an optimiser's moments."""
        return {}

    def resume(self, state: dict[str, Any], steps: int) -> None:
        """Take back what ``training_state`` gave. The next ``learn`` counts ``steps`` of its budget as done."""

    def to_record(self) -> dict[str, Any]:
        """The whole agent, its task included."""
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "written_by": __version__,
            "agent": _stored_name(type(self)),
            "seed": self.seed,
            "settings": values_of(self.settings),
            "task": self.task,
            "parameters": self.parameters(),
        }

    def save(self, path: FilePath) -> None:
        """Write the agent and its task to one file, which ``load_agent`` opens and which holds no pickle.

        Args:
            path: Where to write it. No extension is added.

        Raises:
            InputError: The file cannot be written, or a setting cannot be stored.
        """
        write_file(path, pack(self))


def _is_overridden_by_user(kind: type, method: str) -> bool:
    return any(method in vars(base) and not is_bundled(path_of(base)) for base in kind.__mro__)


def _stored_name(kind: type) -> str:
    """A user's class is stored by its import path if it has one, which opens without any registration."""
    path = path_of(kind)
    if is_importable(path) and not is_bundled(path):
        return path
    return name_of_agent(kind)
