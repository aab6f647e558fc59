"""The two ways in which a pool's members play: each by itself, or all as one batch. Both give the same actions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import compiled
from decisiongym.core.masked_agent import MaskedAgent
from decisiongym.core.simulator import STEP, Simulator
from decisiongym.core.spaces import allocate, by_row
from decisiongym.core.task import Task
from decisiongym.loading.seat_policies import SKIPPED_ROW, StyledPolicy
from decisiongym.wrappers.partner_slot import ObservationCache, PartnerSlot, SlotSnapshot, rekey_seats


class SeatDraw(NamedTuple):
    """Who takes which seats after a reset. Only the entries of the redrawn lanes count."""

    redrawn: np.ndarray
    """(lanes,): the lanes whose members leave, and are replaced."""
    member: np.ndarray
    """(lanes,): the new member's place in the pool."""
    held: np.ndarray
    """(lanes, seats): the seats that it takes."""
    keys: np.ndarray
    """(lanes, seats): the key of each seat's fresh memory."""


class SeparatePlayers:
    """Members of any kind. Each is asked by itself, and keeps memory only for the seats that it holds."""

    def __init__(self, members: Sequence[PartnerSlot]) -> None:
        self._members = members
        self._present: list[PartnerSlot] = []

    def seat(self, draw: SeatDraw) -> None:
        """Replace the members in the redrawn lanes."""
        for member in self._present:
            member.leave(draw.redrawn)
        lanes, seats = (draw.held & draw.redrawn[:, None]).nonzero()
        drawn = draw.member[lanes]
        keys = draw.keys[lanes, seats]
        for index in set(drawn.tolist()):
            chosen = drawn == index
            self._members[index].join(lanes[chosen], seats[chosen], keys[chosen])
        self._note_present()

    def _note_present(self) -> None:
        self._present = [member for member in self._members if len(member.lanes)]

    def tell(self, rewards: np.ndarray, operations: np.ndarray) -> None:
        """Pass on the rewards of the lanes that have stepped, to the members that listen."""
        for member in self._present:
            if member.listens:
                member.tell(rewards, operations == STEP)

    def choose(self, simulator: Simulator, due: np.ndarray, began: np.ndarray, out: np.ndarray) -> None:
        """Write the next actions to ``out`` in the lanes that ``due`` marks. ``began`` marks those just reset."""
        observations = ObservationCache(simulator)
        chosen = None if np.count_nonzero(due) == len(due) else due
        masks = simulator.action_masks()
        for member in self._present:
            member.choose(observations[member.form], chosen, began, out, masks)

    def rekey(self, key_by_lane: np.ndarray, chosen: np.ndarray) -> None:
        """Give the members new random streams, in the lanes that ``chosen`` marks."""
        for member in self._present:
            member.rekey(key_by_lane, chosen)

    def snapshot(self) -> list[SlotSnapshot]:
        """Return a copy of each member's seats and memory."""
        return [member.snapshot() for member in self._members]

    def restore(self, snapshots: Sequence[SlotSnapshot]) -> None:
        """Take back what ``snapshot`` gave."""
        for member, snapshot in zip(self._members, snapshots, strict=True):
            member.restore(snapshot)
        self._note_present()


class BatchedPlayers:
    """Members that differ only in style, as a scripted agent's or a network's weights. One call plays them all.

    A row is one seat of one lane. Their memory is small, so every row has some, and nothing is moved at a reset.
    The methods are those of ``SeparatePlayers``.
    """

    def __init__(self, agents: Sequence[StyledPolicy], task: Task, lanes: int) -> None:
        rows = lanes * task.seats
        self._agent = agents[0]
        self._styles = np.concatenate([agent.styles for agent in agents])
        self._seats_per_lane = task.seats
        self._member_by_row = np.full(rows, SKIPPED_ROW)
        self._memory = self._agent.initial_state(np.zeros(rows, np.uint64))
        self._observe_chosen: Callable[..., None] | None = None
        # The rest is working memory.
        self._observations = allocate(task.forms[self._agent.observation].space, lanes, task.seats)
        self._taken_rows = np.zeros(rows, np.int64)
        self._style_by_row = np.zeros(rows, np.int64)
        self._episode_start = np.zeros(rows, bool)

    def seat(self, draw: SeatDraw) -> None:
        count = _assign_rows(draw.redrawn, draw.member, draw.held, self._member_by_row, self._taken_rows)
        rows = self._taken_rows[:count]
        fresh = self._agent.initial_state(draw.keys.take(rows))
        for array, values in zip(self._memory, fresh, strict=True):
            array[rows] = values

    def tell(self, rewards: np.ndarray, operations: np.ndarray) -> None:
        """Such members do not listen."""

    def choose(self, simulator: Simulator, due: np.ndarray, began: np.ndarray, out: np.ndarray) -> None:
        _mark_rows(due, began, self._member_by_row, self._style_by_row, self._episode_start)
        observations = by_row(self._observe(simulator, due))
        memory = self._memory
        if isinstance(self._agent, MaskedAgent) and (masks := simulator.action_masks()) is not None:
            memory = self._agent.with_masks(memory, by_row(masks))
        self._agent.act_in_styles(
            self._styles, self._style_by_row, observations, memory, self._episode_start, by_row(out)
        )

    def _observe(self, simulator: Simulator, due: np.ndarray) -> np.ndarray:
        """Return observations that are up to date in the lanes that ``due`` marks, which after a reset are few."""
        task = simulator.task
        form = self._agent.observation
        if form == task.options.observation:
            return simulator.observe(form)
        arguments = (task.rules.params, simulator.states, due, self._observations)
        if self._observe_chosen is None:
            from decisiongym.core.jit.compilation import specialise

            self._observe_chosen = specialise(_observing_loop(task.forms[form].observe), *arguments)
        self._observe_chosen(*arguments)
        return self._observations

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_observe_chosen": None}  # Compiled code cannot be pickled.

    def rekey(self, key_by_lane: np.ndarray, chosen: np.ndarray) -> None:
        rekey_seats(self._memory, np.arange(len(self._member_by_row)), self._seats_per_lane, key_by_lane, chosen)

    def snapshot(self) -> list[SlotSnapshot]:
        snapshots = []
        for member in range(len(self._styles)):
            rows = np.flatnonzero(self._member_by_row == member)
            memory = tuple(array[rows] for array in self._memory)
            snapshots.append((rows // self._seats_per_lane, rows, memory))
        return snapshots

    def restore(self, snapshots: Sequence[SlotSnapshot]) -> None:
        self._member_by_row.fill(SKIPPED_ROW)
        for member, (_, rows, memory) in enumerate(snapshots):
            self._member_by_row[rows] = member
            for array, values in zip(self._memory, memory, strict=True):
                array[rows] = values


def players_for(members: Sequence[PartnerSlot], task: Task, lanes: int) -> SeparatePlayers | BatchedPlayers:
    """Return the members as one batch if they differ only in their styles or weights, or else separately."""
    styled = [member.styled for member in members if member.styled is not None]
    kinds = {(type(agent), agent.observation, agent.styles.shape) for agent in styled}
    if len(styled) == len(members) and len(kinds) == 1:
        return BatchedPlayers(styled, task, lanes)
    return SeparatePlayers(members)


@compiled
def _assign_rows(
    redrawn: np.ndarray, member: np.ndarray, held: np.ndarray, member_by_row: np.ndarray, taken_rows: np.ndarray
) -> int:
    """Note who holds each row of the redrawn lanes. List the rows that a member takes, and return their number."""
    seats = held.shape[1]
    count = 0
    for lane in range(len(redrawn)):
        if not redrawn[lane]:
            continue
        for seat in range(seats):
            row = lane * seats + seat
            member_by_row[row] = SKIPPED_ROW
            if held[lane, seat]:
                member_by_row[row] = member[lane]
                taken_rows[count] = row
                count += 1
    return count


@compiled
def _mark_rows(
    due: np.ndarray, began: np.ndarray, member_by_row: np.ndarray, style_by_row: np.ndarray, episode_start: np.ndarray
) -> None:
    """Note for each row the style in which it is to act now, if any, and whether its episode has just begun."""
    seats = len(member_by_row) // len(due)
    for lane in range(len(due)):
        for row in range(lane * seats, (lane + 1) * seats):
            style_by_row[row] = member_by_row[row] if due[lane] else SKIPPED_ROW
            episode_start[row] = began[lane]


@functools.cache
def _observing_loop(observe: Callable[..., None]) -> Callable[..., None]:
    """Return the loop that observes the chosen lanes with this kernel."""

    def observe_chosen(params: tuple[Any, ...], states: np.ndarray, chosen: np.ndarray, out: np.ndarray) -> None:
        for lane in range(len(states)):
            if chosen[lane]:
                observe(params, states[lane], out[lane])

    return observe_chosen
