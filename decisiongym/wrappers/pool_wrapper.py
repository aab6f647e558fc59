"""What the wrappers for partners and for opponents share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.jit.kernels import compiled
from decisiongym.core.lanes import RUNNING, Stream
from decisiongym.core.partner import Partner
from decisiongym.core.simulator import RESET, SKIP, Buffers, Seating, Seeds, Simulator, Snapshot, Wrapper
from decisiongym.core.streams import derive_keys
from decisiongym.wrappers.partner_slot import PartnerSlot
from decisiongym.wrappers.pool_players import SeatDraw, players_for


@compiled
def _mark_lanes(operations: np.ndarray, states: np.ndarray, due: np.ndarray, began: np.ndarray) -> tuple[int, int]:
    """Mark the lanes that now wait for actions, and those that have just begun. Return how many there are of each."""
    waiting = 0
    resets = 0
    for lane in range(len(operations)):
        due[lane] = operations[lane] != SKIP and states[lane].status == RUNNING
        began[lane] = operations[lane] == RESET
        waiting += due[lane]
        resets += began[lane]
    return waiting, resets


@compiled
def _copy_actions(controlled: np.ndarray, chosen: np.ndarray, actions: np.ndarray) -> None:
    """Put the chosen actions in the seats that are not controlled. All three arrays are flat."""
    components = len(actions) // len(controlled)
    for component in range(components):
        for row in range(len(controlled)):
            index = row * components + component
            actions[index] = actions[index] if controlled[row] else chosen[index]


class PoolWrapper(Wrapper):
    """Lets the members of a pool play the seats that the user does not control.

    They choose their next actions as soon as they have observed, so a refused step leaves them as they were.
    A subclass decides who sits where, in ``draw_seats``.

    Args:
        inner: The simulator to wrap.
        pool: The members.
        seats: The seats that they may be given.
    """

    role: ClassVar[str]
    """What a member is called: "partner" or "opponent"."""
    Draws: ClassVar[type[Stream]] = Stream
    """The record of each lane's random stream for seating, and of anything else that seating keeps."""

    def __init__(self, inner: Simulator, pool: Sequence[Partner], seats: Sequence[int]) -> None:
        super().__init__(inner)
        self.seating = Seating(*(array.copy() for array in inner.seating))
        self.labels = [member.label for member in pool]
        seat_names = " or ".join(self.task.seat_names[seat] for seat in seats)
        self.members = [PartnerSlot(member, self.task, seat_names, role=self.role) for member in pool]
        self._players = players_for(self.members, self.task, self.lanes)
        self._plural = f"{self.role}s"
        self._salt = derive_keys(0, self._plural, 1)[0]  # It sets the draws apart from the episode's own stream.
        self.draws = np.zeros(self.lanes, self.Draws.dtype())
        self.draws["key"] = self.states["key"] ^ self._salt
        self._next_actions = np.zeros_like(self.actions)
        self.memory = (self.draws, self._next_actions, *self.seating)
        self._due = np.zeros(self.lanes, bool)
        self._began = np.zeros(self.lanes, bool)

    @abstractmethod
    def draw_seats(self, began: np.ndarray) -> SeatDraw:
        """Draw who sits where in the lanes that ``began`` marks, which have just been reset."""

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        _copy_actions(self.controlled.ravel(), self._next_actions.ravel(), self.actions.ravel())
        after = self.inner.advance(operations, options)
        waiting, resets = _mark_lanes(operations, self.states, self._due, self._began)
        self._players.tell(after.reward, operations)
        if resets:
            self._players.seat(self.draw_seats(self._began))
        if waiting:
            self._players.choose(self.inner, self._due, self._began, self._next_actions)
        return after

    def reseed(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self.inner.reseed(keys, chosen)
        self.draws[chosen] = np.zeros((), self.draws.dtype)
        self.draws["key"][chosen] = keys ^ self._salt

    def snapshot(self) -> Snapshot:
        members = dict(zip(self.labels, self._players.snapshot(), strict=True))
        return super().snapshot() | {self._plural: members}

    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        stored = snapshot.get(self._plural, {}) if isinstance(snapshot, dict) else {}
        if list(stored) != self.labels:
            raise InputError(f"the snapshot was taken with other {self._plural}")
        with self.new_streams_after(seed):
            super().restore(snapshot)
            self._players.restore(list(stored.values()))

    def rekey(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self.inner.rekey(keys, chosen)
        self.draws["key"][chosen] = keys ^ self._salt
        self.draws["counter"][chosen] = 0
        self._players.rekey(self.draws["key"], chosen)
