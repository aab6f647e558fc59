"""An agent inside a simulator: the rows that it plays, and its memory of them."""

import copy
from typing import Any

import numpy as np

from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.importing import load_object
from decisiongym.core.partner import Partner
from decisiongym.core.simulator import Simulator
from decisiongym.core.spaces import shape_of
from decisiongym.core.task import Task

_BUILDER = "decisiongym.agents.partners:build_partner"  # Agents are a layer above this one.


def form_for(agent: Any, task: Task) -> str:
    """The form that the agent asks for; or the first that has its space, the task's own before the others."""
    if isinstance(form := getattr(agent, "observation", None), str):
        return form
    forms, wanted = [task.options.observation, *task.forms], getattr(agent, "observation_space", None)
    return next((form for form in forms if task.forms[form].space == wanted), forms[0])


class Seated:
    """A row is one seat of one lane. Memory is kept for the rows that it holds, and no others."""

    def __init__(self, partner: Partner, task: Task, seats: str, form: str | None = None) -> None:
        """``seats`` names those that it may be given, for errors."""
        self.who = f"the partner {partner.label!r} in the seat of {seats}"
        built = getattr(task, "seated", {})
        try:
            self.agent = built.get(partner) or load_object(_BUILDER)(
                partner, task.replace(observation=form or task.options.observation)
            )
        except InputError as error:
            raise type(error)(f"{self.who}: {error}") from None
        built[partner] = self.agent
        self.form = form or form_for(self.agent, task)
        if self.form not in task.forms:
            raise InputError(f"{self.who} observes the form {self.form!r}, which {task.name} does not have")
        for name, offered in (("observation_space", task.forms[self.form].space), ("action_space", task.action_space)):
            if (own := getattr(self.agent, name, None) or offered) != offered:
                raise InputError(f"{self.who} does not fit: its {name} is {own}, but the task's is {offered}")
        self._shape, self._kinds = shape_of(task.action_space), "iuf" if task.action_space.dtype.kind == "f" else "iu"
        self.listens = not task.hides_rewards and getattr(self.agent, "feedback", None) is not None
        self.lanes = self.seats = np.zeros(0, np.int64)
        self.memory: Memory = self.agent.initial_state(np.zeros(0, np.uint64))

    def leave(self, chosen: np.ndarray) -> None:
        """Give up its seats in the lanes that ``chosen`` marks."""
        if not (kept := ~chosen[self.lanes]).all():
            self.lanes, self.seats = self.lanes[kept], self.seats[kept]
            self.memory = tuple(array[kept] for array in self.memory)

    def join(self, lanes: np.ndarray, seats: np.ndarray, keys: np.ndarray) -> None:
        """Take these seats, with fresh memory."""
        if len(lanes):
            self.lanes, self.seats = np.concatenate([self.lanes, lanes]), np.concatenate([self.seats, seats])
            self.memory = tuple(map(np.concatenate, zip(self.memory, self.agent.initial_state(keys), strict=True)))

    def tell(self, rewards: np.ndarray, stepped: np.ndarray) -> None:
        """Pass on the rewards of the lanes that ``stepped`` marks."""
        if (rows := stepped[self.lanes]).any():
            if rows.all():
                self.memory = tuple(self.agent.feedback(self.memory, rewards[self.lanes, self.seats]))
            else:
                part = tuple(array[rows] for array in self.memory)
                self._store(rows, self.agent.feedback(part, rewards[self.lanes[rows], self.seats[rows]]))

    def choose(self, observations: np.ndarray, due: np.ndarray | None, began: np.ndarray, out: np.ndarray) -> None:
        """Write to ``out`` its next actions in the lanes that ``due`` marks, or with None in all."""
        lanes, seats, memory, rows = self.lanes, self.seats, self.memory, None
        if due is not None and not due[lanes].all():
            rows = due[lanes]
            lanes, seats, memory = lanes[rows], seats[rows], tuple(array[rows] for array in memory)
            if not len(lanes):
                return
        actions = np.asarray(self.agent.act(observations[lanes, seats], memory, began[lanes], False))
        if actions.shape != (len(lanes), *self._shape) or actions.dtype.kind not in self._kinds:
            raise InputError(f"{self.who} gave {actions!r:.60} as the actions for {len(lanes)} observations")
        out[lanes, seats] = actions
        if rows is not None:
            self._store(rows, memory)

    def _store(self, rows: np.ndarray, part: Memory) -> None:
        for array, values in zip(self.memory, part, strict=True):
            array[rows] = values

    def snapshot(self) -> tuple[Any, ...]:
        """A copy of its rows and memory."""
        return copy.deepcopy((self.lanes, self.seats, self.memory))

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        """Take back what ``snapshot`` gave."""
        self.lanes, self.seats, self.memory = copy.deepcopy(snapshot)


class Looks(dict[str, np.ndarray]):
    """A simulator's observations by form, each made when it is first wanted."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator

    def __missing__(self, form: str) -> np.ndarray:
        return self.setdefault(form, self._simulator.observe(form))
