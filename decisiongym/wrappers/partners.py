"""The ``partners`` wrapper."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.jit.kernels import compiled
from decisiongym.core.lanes import RUNNING
from decisiongym.core.simulator import RESET, SKIP, STEP, Buffers, Seating, Simulator, Snapshot, Wrapper
from decisiongym.core.streams import below, derive_keys, uniform
from decisiongym.core.team import PartnerOptions, TeamTask
from decisiongym.wrappers.partner_slot import ObservationCache, PartnerSlot

_SALT = derive_keys(0, "partners", 1)[0]  # Sets the draws apart from the episode's own stream.
_DRAWS = np.dtype([("key", np.uint64), ("counter", np.uint64), ("episodes_left", np.int64)], align=True)
_NOT_FORCED = -1


@compiled
def _mark(operations: Any, states: Any, due: Any, began: Any) -> tuple[int, int]:
    """Which lanes now wait for actions, and which of them have just begun; and how many of each."""
    waiting, resets = 0, 0
    for lane in range(len(operations)):
        due[lane] = operations[lane] != SKIP and states[lane].status == RUNNING
        began[lane] = operations[lane] == RESET
        waiting, resets = waiting + due[lane], resets + began[lane]
    return waiting, resets


@compiled
def _draw(began: Any, forced: Any, rules: Any, counts: Any, draws: Any, seating: Any, keys: Any, redrawn: Any) -> None:
    """Seat anew the lanes that have begun and whose partners' time is up, or for which a choice is forced."""
    team, pinned, members, episodes = rules
    for lane in range(len(began)):
        own, order = draws[lane], seating.order[lane]
        own.episodes_left -= began[lane]
        asked, asked_count, asked_seat = forced[0, lane], forced[1, lane], forced[2, lane]
        redrawn[lane] = began[lane] and (own.episodes_left <= 0 or max(asked, asked_count, asked_seat) >= 0)
        if not redrawn[lane]:
            continue
        own.episodes_left = episodes
        member, count = below(own, members), counts[below(own, len(counts))]
        count = count if asked_count < 0 else asked_count
        seating.partner[lane] = -1 if count == team else member if asked < 0 else asked
        first = pinned if asked_seat < 0 else asked_seat
        for place in range(team):
            order[place] = place
            keys[lane, place] = np.uint64(uniform(own) * 2.0**53)
        for place in range(team):
            other = first if place == 0 and first >= 0 else place + below(own, team - place)
            order[place], order[other] = order[other], order[place]
            seating.controlled[lane, order[place]] = place < count


class Partners(Wrapper):
    """Fills seats with partners: at a reset it draws how many, one member of the pool, and who sits where.

    Partners choose their next actions as soon as they have observed, so a refused step leaves them as they were.
    """

    Settings = PartnerOptions
    """They become options of the task, where learners and evaluations find them."""
    task: TeamTask

    def __init__(self, inner: Simulator, settings: PartnerOptions) -> None:
        super().__init__(inner)
        task, lanes = self.task, self.lanes
        self.seating = Seating(*(array.copy() for array in inner.seating))
        free = [name for seat, name in enumerate(task.seat_names[: task.team_size]) if seat != task.options.seat]
        self.members = [PartnerSlot(partner, task, " or ".join(free)) for partner in task.pool]
        self._draws, self._chosen = np.zeros(lanes, _DRAWS), np.zeros_like(self.actions)
        self._draws["key"] = self.states["key"] ^ _SALT
        self.memory = (self._draws, self._chosen, *self.seating)
        self._due, self._began = np.zeros((2, lanes), bool)
        self._unforced = np.full((3, lanes), _NOT_FORCED)
        self._counts = np.array(task.controlled_counts)
        pinned = _NOT_FORCED if task.options.seat is None else task.options.seat
        self._rules = (task.team_size, pinned, len(self.members), task.options.episodes_per_partner)
        self._take_stock()

    def _take_stock(self) -> None:
        self._present = [member for member in self.members if len(member.lanes)]
        self._theirs = ~self.controlled.reshape(*self.controlled.shape, *[1] * (self.actions.ndim - 2))

    def _forced(self, options: Mapping[str, Any] | None) -> np.ndarray:
        """What reset options ask for in each lane: the partner, the number of controlled seats, and the first."""
        if not options:
            return self._unforced
        forced, labels = self._unforced.copy(), [partner.label for partner in self.task.pool]
        team = self.task.team_size
        limits = {"partner": (0, len(labels) - 1), "num_controlled": (1, team), "seat": (0, team - 1)}
        for row, (name, (low, high)) in enumerate(limits.items()):
            if (value := options.get(name)) is None:
                continue
            if name == "partner" and isinstance(value, str):
                if value not in labels:
                    raise InputError(unknown_name("partner", value, labels))
                value = labels.index(value)
            values = np.asarray(value)
            fits = values.dtype.kind in "iu" and values.shape in ((), (self.lanes,))
            if not fits or values.min() < low or values.max() > high:
                raise InputError(f"{name} is a number from {low} to {high}, or one for each lane, not {value!r:.60}")
            forced[row] = values
        return forced

    def check_options(self, chosen: np.ndarray, options: Mapping[str, Any] | None) -> None:
        self._forced(options)
        self.inner.check_options(chosen, options)

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        forced = self._forced(options)
        np.copyto(self.actions, self._chosen, where=self._theirs)
        after = self.inner.advance(operations, options)
        waiting, resets = _mark(operations, self.states, self._due, self._began)
        for member in self._present:
            if member.listens:
                member.tell(after.reward, operations == STEP)
        if resets:
            self._seat(forced)
        looks, due = ObservationCache(self.inner), None if waiting == self.lanes else self._due
        for member in self._present if waiting else ():
            member.choose(looks[member.form], due, self._began, self._chosen)
        return after

    def _seat(self, forced: np.ndarray) -> None:
        keys, redrawn = np.zeros(self.controlled.shape, np.uint64), np.zeros(self.lanes, bool)
        _draw(self._began, forced, self._rules, self._counts, self._draws, self.seating, keys, redrawn)
        for member in self._present:
            member.leave(redrawn)
        lanes = redrawn.nonzero()[0]
        places, seats = (~self.controlled.take(lanes, axis=0)).nonzero()
        lanes = lanes[places]
        drawn = self.partner[lanes]
        for index in set(drawn.tolist()):
            rows = lanes[drawn == index], seats[drawn == index]
            self.members[index].join(*rows, keys[rows])
        if "controlled" in (self.states.dtype.names or ()):
            self.states["controlled"][redrawn, : self.task.seats] = self.controlled[redrawn]
        self._take_stock()

    def reseed(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self.inner.reseed(keys, chosen)
        self._draws[chosen] = np.zeros((), _DRAWS)
        self._draws["key"][chosen] = keys ^ _SALT

    def snapshot(self) -> Snapshot:
        labels = [partner.label for partner in self.task.pool]
        return super().snapshot() | {
            "partners": dict(zip(labels, map(PartnerSlot.snapshot, self.members), strict=True))
        }

    def restore(self, snapshot: Snapshot) -> None:
        stored = snapshot.get("partners", {}) if isinstance(snapshot, dict) else {}
        if list(stored) != [partner.label for partner in self.task.pool]:
            raise InputError("the snapshot was taken with other partners")
        super().restore(snapshot)
        for member, part in zip(self.members, stored.values(), strict=True):
            member.restore(part)
        self._take_stock()
