"""An agent inside a simulator: the seats that it holds, and its memory of them."""

import copy
from typing import NamedTuple

import numpy as np

from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.masked_agent import MaskedAgent
from decisiongym.core.network import Network
from decisiongym.core.partner import Partner
from decisiongym.core.simulator import Simulator
from decisiongym.core.spaces import by_row, shape_of
from decisiongym.core.streams import new_streams
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.loading.agents import agent_of
from decisiongym.loading.outside import AgentAdapter
from decisiongym.loading.seat_policies import SeatPolicy, StyledPolicy, give_feedback, seat_policy, styled_policy

_SEAT_MULTIPLIER = np.uint64(0xD1342543DE82EF95)  # Sets the seats' keys far apart.

SlotSnapshot = tuple[np.ndarray, np.ndarray, Memory]


class _BuiltAgent(NamedTuple):
    adapter: AgentAdapter
    policy: SeatPolicy
    styled: StyledPolicy | None


def _build(partner: Partner, task: Task, form: str | None) -> _BuiltAgent:
    """Build the partner's agent. All the simulators of a team's task share it, since loading may be slow."""
    cache = task.seated if isinstance(task, TeamTask) else {}
    if partner not in cache:
        adapter = AgentAdapter(agent_of(partner, task.replace(observation=form or task.options.observation)))
        is_built_here = isinstance(partner.source, str | type | Network)  # The user may have altered their own object.
        styled = styled_policy(adapter, task) if is_built_here else None
        cache[partner] = _BuiltAgent(adapter, seat_policy(adapter), styled)
    return cache[partner]


class PartnerSlot:
    """One member of a pool, in all the seats that it holds at present.

    A row is one seat of one lane. Memory is kept for the rows that it holds, and no others.

    Args:
        partner: The member.
        task: The task that it plays.
        seats: The names of the seats that it may be given, for error messages.
        form: The observation form that it is given. None: the one that the agent asks for.
        role: What error messages call it.

    Raises:
        InputError: The agent cannot be built, or does not fit the task.
    """

    def __init__(
        self, partner: Partner, task: Task, seats: str, form: str | None = None, role: str = "partner"
    ) -> None:
        self.who = f"the {role} {partner.label!r} in the seat of {seats}"
        try:
            self._adapter, self.agent, self.styled = _build(partner, task, form)
        except InputError as error:
            raise type(error)(f"{self.who}: {error}") from None
        self.form = form or self._adapter.form(task)
        if self.form not in task.forms:
            raise InputError(f"{self.who} observes the form {self.form!r}, which {task.name} does not have")
        mismatch = self._adapter.mismatch(task.forms[self.form].space, task.action_space)
        if mismatch:
            raise InputError(f"{self.who} does not fit: its {mismatch}")
        self.listens = self._adapter.feedback is not None and not task.hides_rewards
        """Whether it is to be told its rewards."""
        self._action_shape = shape_of(task.action_space)
        self._action_kinds = "iuf" if np.dtype(task.action_space.dtype).kind == "f" else "iu"
        self._seats_per_lane = task.seats
        self.lanes = np.zeros(0, np.int64)
        """The lane of each seat that it holds."""
        self._rows = np.zeros(0, np.int64)
        self.memory: Memory = self.agent.initial_state(np.zeros(0, np.uint64))

    def join(self, lanes: np.ndarray, seats: np.ndarray, keys: np.ndarray) -> None:
        """Take seat ``seats[i]`` of lane ``lanes[i]``, with fresh memory made from ``keys[i]``."""
        if not len(lanes):
            return
        self.lanes = np.concatenate([self.lanes, lanes])
        self._rows = np.concatenate([self._rows, lanes * self._seats_per_lane + seats])
        fresh = self.agent.initial_state(keys)
        self._adapter.take_seats(fresh, seats)
        self.memory = tuple(np.concatenate(pair) for pair in zip(self.memory, fresh, strict=True))

    def leave(self, chosen: np.ndarray) -> None:
        """Give up its seats in the lanes that ``chosen`` marks."""
        _, self.lanes, self._rows, self.memory = self._select(~chosen)

    def tell(self, rewards: np.ndarray, stepped: np.ndarray) -> None:
        """Pass on its seats' rewards in the lanes that ``stepped`` marks."""
        indices, _, rows, memory = self._select(stepped)
        if len(rows):
            self._store(indices, give_feedback(self._adapter, memory, by_row(rewards).take(rows, axis=0)))

    def choose(
        self,
        observations: np.ndarray,
        due: np.ndarray | None,
        began: np.ndarray,
        out: np.ndarray,
        masks: np.ndarray | None = None,
    ) -> None:
        """Write its next actions to ``out``, in the lanes that ``due`` marks, or with None in all.

        ``began`` marks the lanes that have just been reset. ``masks`` are the simulator's, if its task has any.
        """
        indices, lanes, rows, memory = self._select(due)
        if not len(rows):
            return
        if masks is not None and isinstance(self.agent, MaskedAgent):
            memory = self.agent.with_masks(memory, by_row(masks).take(rows, axis=0))
        observed = by_row(observations).take(rows, axis=0)
        actions = np.asarray(self.agent.act(observed, memory, began.take(lanes), False))
        if actions.shape != (len(rows), *self._action_shape) or actions.dtype.kind not in self._action_kinds:
            raise InputError(f"{self.who} gave {actions!r:.60} as the actions for {len(rows)} observations")
        by_row(out)[rows] = actions
        self._store(indices, memory)

    def _select(self, chosen: np.ndarray | None) -> tuple[np.ndarray | None, np.ndarray, np.ndarray, Memory]:
        """Return the indices, lanes, rows and memory of its seats in the lanes that ``chosen`` marks.

        If that is all its seats, the indices are None and nothing is copied.
        """
        indices = None if chosen is None else chosen.take(self.lanes).nonzero()[0]
        if indices is None or len(indices) == len(self.lanes):
            return None, self.lanes, self._rows, self.memory
        memory = tuple([array.take(indices, axis=0) for array in self.memory])
        return indices, self.lanes.take(indices), self._rows.take(indices), memory

    def _store(self, indices: np.ndarray | None, memory: Memory) -> None:
        """Write back the memory that ``_select`` gave with these indices."""
        if indices is None:
            self.memory = memory
            return
        for array, values in zip(self.memory, memory, strict=True):
            array[indices] = values

    def rekey(self, key_by_lane: np.ndarray, chosen: np.ndarray) -> None:
        """Give its seats new random streams, in the lanes that ``chosen`` marks."""
        rekey_seats(self.memory, self._rows, self._seats_per_lane, key_by_lane, chosen)

    def snapshot(self) -> SlotSnapshot:
        """Return a copy of its seats and memory."""
        return copy.deepcopy((self.lanes, self._rows, self.memory))

    def restore(self, snapshot: SlotSnapshot) -> None:
        """Take back what ``snapshot`` gave."""
        self.lanes, self._rows, self.memory = copy.deepcopy(snapshot)


def rekey_seats(memory: Memory, rows: np.ndarray, seats: int, key_by_lane: np.ndarray, chosen: np.ndarray) -> None:
    """Replace the streams, which come first in the memory of these rows, by one of its own for each seat."""
    streams = memory[0]
    if streams.dtype != np.uint64 or streams.shape[1:] != (2,):
        return  # A user's agent that keeps no stream in its memory.
    lanes, seat = np.divmod(rows, seats)
    keys = (key_by_lane[lanes] + np.uint64(1) + seat.astype(np.uint64)) * _SEAT_MULTIPLIER
    streams[chosen[lanes]] = new_streams(keys[chosen[lanes]])


class ObservationCache(dict[str, np.ndarray]):
    """A simulator's present observations by form. Each is computed when it is first wanted."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator

    def __missing__(self, form: str) -> np.ndarray:
        return self.setdefault(form, self._simulator.observe(form))
