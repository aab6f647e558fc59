"""A task: one decision problem, with its rules as kernels."""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, Protocol, Self, cast

import numpy as np
from gymnasium import spaces
from typing_extensions import TypeVar

from decisiongym.core import registry
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.importing import load_object
from decisiongym.core.options import declared_schema, option, parse, values_of
from decisiongym.core.records import digest
from decisiongym.core.reference import Reference

if TYPE_CHECKING:
    from decisiongym.core.simulator import Simulator


class Rules(NamedTuple):
    """The dynamics of one lane.

    ``reset(params, lane)`` begins an episode. ``step(params, lane, actions, rewards)`` reads one action
    and writes one reward for each seat, and returns ``RUNNING`` or ``TERMINATED``. The simulator has
    already counted the step in ``lane.steps``, and truncates a lane that is running at the horizon.
    """

    lane: np.dtype
    params: tuple[Any, ...]
    reset: Callable[..., None]
    step: Callable[..., int]


class Form(NamedTuple):
    """A way to observe a task. ``observe(params, lane, out)`` writes ``out[seat]`` for each seat."""

    space: spaces.Space
    observe: Callable[..., None]
    privileged: bool = False


class View(Protocol):
    """Draws a task."""

    def draw(self, trail: Sequence[Any]) -> np.ndarray:
        """An RGB frame, from the lane's state after each step of the episode so far."""


@dataclass(frozen=True)
class TaskOptions:
    """The options of every task."""

    split: Literal["train", "validation", "test"] = option(
        "train", "Which partners, pairs or ranges to draw from, where a task holds any out."
    )
    observation: str = option("state", "The observation form.")


OptionsT = TypeVar("OptionsT", bound=TaskOptions, default=TaskOptions, covariant=True)


class Task(ABC, Generic[OptionsT]):
    """One decision problem. It never changes; ``replace`` gives another.

    A subclass names the class of its options as ``Task[MyOptions]``, which lets mypy check their names.
    """

    Options: ClassVar[type[TaskOptions]] = TaskOptions
    """A frozen dataclass, which the keyword arguments are checked against."""
    options: OptionsT
    setting: ClassVar[str | None] = None
    """The name under which its Evaluation and its own agents are registered."""
    family: ClassVar[str | None] = None
    """The name under which agents are registered that serve several settings of its kind."""
    hides_rewards: ClassVar[bool] = False
    """Whether the problem forbids a policy to see its rewards."""
    info_fields: ClassVar[tuple[str, ...]] = ()
    """Fields of the lane that adapters report in ``info``."""
    frames_per_second: ClassVar[int] = 2

    seats: int = 1
    action_space: spaces.Space
    reward_space: spaces.Box | None = None
    """Set where a seat's reward is a vector."""
    horizon: int
    """No episode is longer."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.Options = declared_schema(cls, "Options")

    def __init__(self, **options: Any) -> None:
        self.options = cast(OptionsT, parse(self.Options, options, self.name))
        self.loaded: dict[str, Any] = {}
        """What options that name files held, so that copies and archives need the files no more."""
        self.prepare()
        if self.options.observation not in self.forms:
            raise InputError(unknown_name("observation form", self.options.observation, self.forms))

    @abstractmethod
    def prepare(self) -> None:
        """Work out the problem from ``self.options``, and set ``action_space`` and ``horizon``."""

    @property
    @abstractmethod
    def rules(self) -> Rules:
        """The dynamics."""

    @property
    @abstractmethod
    def forms(self) -> Mapping[str, Form]:
        """The observation forms by name, a privileged ``state`` among them."""

    def arrange(self, states: np.ndarray, chosen: np.ndarray, options: Mapping[str, Any]) -> None:
        """Note ``reset(options=...)`` in the lanes that ``chosen`` marks, for the reset kernel to read.

        Check everything before writing anything, and ignore unknown keys, as Gymnasium's checkers expect.
        """
        return

    def engine(self, lanes: int, threads: int) -> "Simulator":
        """The innermost simulator, which runs its kernels."""
        from decisiongym.core.engine import Engine

        return Engine(self, lanes, threads)

    def action_masks(self, states: np.ndarray) -> np.ndarray | None:
        """Which of its discrete actions each lane may take, as (lanes, actions). None: the task has no masks."""
        return None

    def view(self) -> View:
        """A fresh view. Import pygame in here, so that only rendering loads it."""
        raise InputError(f"{self.name} has no view")

    @property
    def has_view(self) -> bool:
        """Whether it can be drawn."""
        return type(self).view is not Task.view

    def is_filmed(self, step: int) -> bool:
        """Whether a rollout draws this step. A task with very long episodes leaves most out."""
        return True

    def for_agents(self) -> Self:
        """The task as an agent is handed it, without any answer that it is meant to learn."""
        return self

    def own_wrappers(self) -> list[Any]:
        """Wrappers without which its options are not met. They go under all others."""
        return []

    def for_tuning(self) -> Self:
        """The task while settings are searched, when training must leave the validation split alone."""
        return self

    def conditions(self) -> dict[str, Any] | None:
        """What demonstrations must share with it to be of use. None: all options but the seating and the horizon."""
        return None

    def agent_defaults(self, agent: str) -> dict[str, Any]:
        """Settings that suit the named agent, and its subclasses, to this task. By default, its benchmark's."""
        if self.setting not in registry.hyperparameters:
            return {}
        tuned = load_object(registry.hyperparameters[self.setting])
        return dict(tuned(self).get(agent, {}))

    def reference(self) -> Reference | None:
        """The optimum of the mean return, a bound on it, or the best one known. Reports show it beside each score."""
        return None

    @property
    def name(self) -> str:
        """Its id if it has one, else its import path."""
        return registry.name_of_task(type(self))

    @property
    def seat_names(self) -> list[str]:
        """PettingZoo's names of the seats."""
        return [f"agent_{seat}" for seat in range(self.seats)]

    @property
    def observation_space(self) -> spaces.Space:
        """What one seat observes in the chosen form."""
        return self.forms[self.options.observation].space

    @functools.cached_property
    def rules_digest(self) -> str:
        """Equal for tasks whose lanes can be exchanged."""
        return digest([str(self.rules.lane), self.rules.params, self.horizon])

    def replace(self, **changes: Any) -> Self:
        """The same task with some options changed."""
        given = values_of(self.options)
        if all(isinstance(value, str) and given.get(name) == value for name, value in changes.items()):
            return self
        other = type(self)(**{**given, **self.loaded, **changes})
        kept = {name: given[name] for name in self.loaded if name not in changes}
        other.options = dataclasses.replace(other.options, **kept)
        return other

    def to_record(self) -> dict[str, Any]:
        """What ``make_task(record["id"], **record["options"])`` needs to build it anywhere."""
        return {"id": self.name, "options": values_of(self.options) | self.loaded}

    def identity(self) -> list[Any]:
        """A record of all that results on it depend on."""
        return [self, self.rules_digest]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        changed = [
            f"{field.name}={value!r:.60}"
            for field in dataclasses.fields(self.options)
            if repr(value := getattr(self.options, field.name)) != repr(field.default)
        ]
        return f"<Task {' '.join([self.name, *changed])}>"
