"""An agent inside a simulator: the rows that it plays, and its memory of them."""

import copy
from typing import Any

import numpy as np

from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.partner import Partner
from decisiongym.core.simulator import Simulator
from decisiongym.core.spaces import by_row, shape_of
from decisiongym.core.task import Task
from decisiongym.loading.outside import build_partner


def form_for(agent: Any, task: Task) -> str:
    """The form that the agent asks for; or the first that has its space, the task's own before the others."""
    if isinstance(form := getattr(agent, "observation", None), str):
        return form
    forms, wanted = [task.options.observation, *task.forms], getattr(agent, "observation_space", None)
    return next((form for form in forms if task.forms[form].space == wanted), forms[0])


class PartnerSlot:
    """A row is one seat of one lane. Memory is kept for the rows that it holds, and no others."""

    def __init__(self, partner: Partner, task: Task, seats: str, form: str | None = None) -> None:
        """``seats`` names those that it may be given, for errors."""
        self.who = f"the partner {partner.label!r} in the seat of {seats}"
        built = getattr(task, "seated", {})
        try:
            self.agent = built.get(partner) or build_partner(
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
        self._shape, self._kinds = (
            shape_of(task.action_space),
            "iuf" if np.dtype(task.action_space.dtype).kind == "f" else "iu",
        )
        self.listens = not task.hides_rewards and getattr(self.agent, "feedback", None) is not None
        self._seats = task.seats
        self.lanes = self._rows = np.zeros(0, np.int64)
        self.memory: Memory = self.agent.initial_state(np.zeros(0, np.uint64))

    def _some(self, chosen: np.ndarray | None) -> tuple[np.ndarray | None, np.ndarray, np.ndarray, Memory]:
        """The places, lanes, rows and memory of its seats in the lanes marked. With all of them, nothing is copied."""
        places = None if chosen is None else chosen.take(self.lanes).nonzero()[0]
        if places is None or len(places) == len(self.lanes):
            return None, self.lanes, self._rows, self.memory
        lanes, rows, *memory = (array.take(places, axis=0) for array in (self.lanes, self._rows, *self.memory))
        return places, lanes, rows, tuple(memory)

    def leave(self, chosen: np.ndarray) -> None:
        """Give up its seats in the lanes that ``chosen`` marks."""
        _, self.lanes, self._rows, self.memory = self._some(~chosen)

    def join(self, lanes: np.ndarray, seats: np.ndarray, keys: np.ndarray) -> None:
        """Take these seats, with fresh memory."""
        if len(lanes):
            self.lanes = np.concatenate([self.lanes, lanes])
            self._rows = np.concatenate([self._rows, lanes * self._seats + seats])
            self.memory = tuple(map(np.concatenate, zip(self.memory, self.agent.initial_state(keys), strict=True)))

    def tell(self, rewards: np.ndarray, stepped: np.ndarray) -> None:
        """Pass on the rewards of the lanes that ``stepped`` marks."""
        places, _, rows, memory = self._some(stepped)
        if len(rows):
            self._store(places, tuple(self.agent.feedback(memory, by_row(rewards).take(rows, axis=0))))

    def choose(self, observations: np.ndarray, due: np.ndarray | None, began: np.ndarray, out: np.ndarray) -> None:
        """Write to ``out`` its next actions in the lanes that ``due`` marks, or with None in all."""
        places, lanes, rows, memory = self._some(due)
        if not len(rows):
            return
        actions = np.asarray(self.agent.act(by_row(observations).take(rows, axis=0), memory, began.take(lanes), False))
        if actions.shape != (len(rows), *self._shape) or actions.dtype.kind not in self._kinds:
            raise InputError(f"{self.who} gave {actions!r:.60} as the actions for {len(rows)} observations")
        by_row(out)[rows] = actions
        self._store(places, memory)

    def _store(self, places: np.ndarray | None, memory: Memory) -> None:
        if places is None:
            self.memory = memory
            return
        for array, values in zip(self.memory, memory, strict=True):
            array[places] = values

    def snapshot(self) -> tuple[Any, ...]:
        """A copy of its rows and memory."""
        return copy.deepcopy((self.lanes, self._rows, self.memory))

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        """Take back what ``snapshot`` gave."""
        self.lanes, self._rows, self.memory = copy.deepcopy(snapshot)


class ObservationCache(dict[str, np.ndarray]):
    """A simulator's observations by form, each made when it is first wanted."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator

    def __missing__(self, form: str) -> np.ndarray:
        return self.setdefault(form, self._simulator.observe(form))
