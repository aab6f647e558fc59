"""A task: one decision problem, with its rules as kernels."""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, Self, cast

import numpy as np
from gymnasium import spaces
from typing_extensions import TypeVar

from decisiongym.core import registry
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.importing import load_object
from decisiongym.core.options import adopt_type_argument, option, parse, values_of
from decisiongym.core.records import digest
from decisiongym.core.reference import Reference
from decisiongym.core.tuned import tuned_settings

_ENGINE = "decisiongym.core.engine:Engine"


class Rules(NamedTuple):
    """The dynamics of one lane.

    ``reset(params, lane)`` begins an episode. ``step(params, lane, actions, rewards)`` reads one action
    and writes one reward for each seat, and returns ``RUNNING`` or ``TERMINATED``. The simulator has
    already counted the step in ``lane.steps``, and truncates a lane that is running at the horizon.
    """

    lane: np.dtype
    """The lane's fields: the ``dtype()`` of a subclass of ``Lane``, or what ``lane_type`` gives."""
    params: tuple[Any, ...]
    """The numbers and arrays that all lanes share, best as a ``NamedTuple`` with a class name of its own."""
    reset: Callable[..., None]
    """The kernel that begins an episode. It must set every field that the task has added to the lane."""
    step: Callable[..., int]
    """The kernel that plays one step."""


class Form(NamedTuple):
    """A way to observe a task. ``observe(params, lane, out)`` writes ``out[seat]`` for each seat."""

    space: spaces.Space
    """What one seat observes: a ``Discrete``, ``MultiDiscrete`` or ``Box`` space, or a flat ``Dict`` of those."""
    observe: Callable[..., None]
    """The kernel that writes the observations."""
    privileged: bool = False
    """Whether the form shows what the problem hides from a policy. Reports mark the agents that observe it."""
    is_picture: bool = False
    """Whether it is an RGB image. PPO and DQN read one with a CNN, and ``record`` stores one only if it is named."""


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

    A subclass defines ``prepare``, ``rules`` and ``forms``. It names the class of its options as
    ``Task[MyOptions]``, which lets mypy check their names.

    Args:
        **options: Values for the fields of ``Options``.

    Raises:
        InputError: An option is unknown, or its value does not fit.
    """

    Options: ClassVar[type[TaskOptions]] = TaskOptions
    """A frozen dataclass, which the keyword arguments are checked against."""
    options: OptionsT
    """The checked options."""
    setting: ClassVar[str | None] = None
    """The name under which its Evaluation and its own agents are registered."""
    family: ClassVar[str | None] = None
    """The name under which agents are registered that serve several settings of its kind."""
    hides_rewards: ClassVar[bool] = False
    """Whether the problem forbids a policy to see its rewards."""
    info_fields: ClassVar[tuple[str, ...]] = ()
    """Fields of the lane that adapters report in ``info``."""
    frames_per_second: ClassVar[int] = 2
    """The speed at which a window or an animation shows the steps."""

    seats: int = 1
    """How many players act at each step."""
    action_space: spaces.Space
    """The actions of one seat."""
    reward_space: spaces.Box | None = None
    """The space of one seat's reward if that is a vector, and None if it is a number."""
    horizon: int
    """The number of steps after which a running episode is truncated."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        adopt_type_argument(cls, "Options")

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
        """The dynamics of one lane. Build them once, in a ``functools.cached_property``."""

    @property
    @abstractmethod
    def forms(self) -> Mapping[str, Form]:
        """The observation forms by name, a privileged ``state`` among them."""

    def arrange(self, states: np.ndarray, chosen: np.ndarray, options: Mapping[str, Any]) -> None:
        """Note ``reset(options=...)`` in the lanes that ``chosen`` marks, for the reset kernel to read.

        Check everything before writing anything, and ignore unknown keys, as Gymnasium's checkers expect.
        """
        return

    def engine(self, lanes: int, threads: int) -> Any:
        """Build the innermost ``Simulator``, which runs the task's kernels on ``lanes`` lanes in ``threads`` threads.

        A simulator is built on a task, so the task knows its class by import path alone, as a Gymnasium id does.
        """
        return load_object(_ENGINE)(self, lanes, threads)

    def action_masks(self, states: np.ndarray) -> np.ndarray | None:
        """Which of its discrete actions each lane may take, as (lanes, actions). None: the task has no masks.

        A task with several seats gives (lanes, seats, actions).
        """
        return None

    def view(self) -> View:
        """Build an object whose ``draw(trail)`` gives an RGB frame from the lane's states so far.

        Import pygame in here, so that only rendering loads it.

        Raises:
            InputError: The task has no view.
        """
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
        """Give the settings that suit an agent to this task. By default they are those of the task's benchmark.

        They override the agent's own defaults, and are overridden by a recipe and by what the user gives. A user's
        subclass of an agent gets them too.

        Args:
            agent: The agent's registered name, or the import path of a class that has none.

        Returns:
            Values by the name of the setting.
        """
        return tuned_settings(self, self.setting, agent)

    def reference(self) -> Reference | None:
        """Give the value that reports show beside each agent's score.

        Returns:
            The optimum of the score, a bound on it, or the best score known; or None if there is none. Unless the
            task has an Evaluation of its own, the score is the mean return.
        """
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
        """A digest that is equal for tasks whose lanes can be exchanged."""
        return digest([str(self.rules.lane), self.rules.params, self.horizon])

    def replace(self, **changes: Any) -> Self:
        """Give the same task with some options changed.

        Args:
            **changes: New values of options.

        Returns:
            Another task, or this one if nothing changes. Files that this one has read are not read again.

        Raises:
            InputError: An option is unknown, or its value does not fit.
        """
        current = values_of(self.options)
        # Only text is compared, since other values may be arrays or models.
        if all(isinstance(value, str) and current.get(name) == value for name, value in changes.items()):
            return self
        task = type(self)(**{**current, **self.loaded, **changes})
        file_options = {name: current[name] for name in self.loaded if name not in changes}
        task.options = dataclasses.replace(task.options, **file_options)
        return task

    def to_record(self) -> dict[str, Any]:
        """What ``make_task(record["id"], **record["options"])`` needs to build it anywhere."""
        return {"id": self.name, "options": values_of(self.options) | self.loaded}

    def identity(self) -> list[Any]:
        """A record of all that results on it depend on."""
        return [self, self.rules_digest]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        words = [self.name]
        for field in dataclasses.fields(self.options):
            value = getattr(self.options, field.name)
            if repr(value) != repr(field.default):
                words.append(f"{field.name}={value!r:.60}")
        return f"<Task {' '.join(words)}>"
