"""The ``partners`` wrapper."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.lanes import Record, Stream, stored
from decisiongym.core.simulator import Buffers, Seating, Simulator, wrappers_of
from decisiongym.core.streams import below, uniform
from decisiongym.core.team import PartnerOptions, TeamTask
from decisiongym.wrappers.pool_players import SeatDraw
from decisiongym.wrappers.pool_wrapper import PoolWrapper

_NOT_FORCED = -1
_NO_PARTNER = -1
_TICKETS_PER_MEMBER = 256


class PartnerDraws(Stream):
    """A lane's random stream for seating."""

    episodes_left: int = stored(np.int64)
    """Episodes until its partners are drawn anew."""


class Forced(Record):
    """What reset options ask for in one lane. The fields are named after them, and are -1 where there is none."""

    partner: int = stored(np.int64)
    num_controlled: int = stored(np.int64)
    seat: int = stored(np.int64)


class SeatingParams(NamedTuple):
    """What the task's options say about seating."""

    team_size: int
    pinned_seat: int
    """The seat that is always controlled, or -1."""
    tickets: np.ndarray
    """The members' places in the pool, each as often as it is likely to be drawn."""
    episodes_per_partner: int
    controlled_counts: np.ndarray


@kernel
def _shuffle_seats(draws: PartnerDraws, team_size: int, first_seat: int, order: np.ndarray) -> None:
    """Put the team's seats in a random order, by Fisher and Yates. ``first_seat`` comes first, unless it is -1."""
    for place in range(team_size):
        order[place] = place
    for place in range(team_size):
        is_pinned = place == 0 and first_seat != _NOT_FORCED
        other = first_seat if is_pinned else place + below(draws, team_size - place)
        order[place], order[other] = order[other], order[place]


@kernel
def _seat_lane(
    params: SeatingParams, draws: PartnerDraws, forced: Forced, seating: Seating, draw: SeatDraw, lane: int
) -> None:
    """Draw one lane's partner, its number of controlled seats, a key for each seat's memory, and who sits where."""
    # Both are drawn even if they are forced, so that forcing one leaves the later draws as they are.
    partner = params.tickets[below(draws, len(params.tickets))]
    count = params.controlled_counts[below(draws, len(params.controlled_counts))]
    if forced.partner != _NOT_FORCED:
        partner = forced.partner
    if forced.num_controlled != _NOT_FORCED:
        count = forced.num_controlled
    seating.partner[lane] = _NO_PARTNER if count == params.team_size else partner
    draw.member[lane] = partner
    for seat in range(params.team_size):
        draw.keys[lane, seat] = np.uint64(uniform(draws) * 2.0**53)
    first_seat = params.pinned_seat if forced.seat == _NOT_FORCED else forced.seat
    order = seating.order[lane]
    _shuffle_seats(draws, params.team_size, first_seat, order)
    for place in range(params.team_size):
        seating.controlled[lane, order[place]] = place < count
        draw.held[lane, order[place]] = place >= count


def _seat_lanes(
    params: SeatingParams,
    began: np.ndarray,
    draws: np.ndarray,
    forced: np.ndarray,
    seating: Seating,
    draw: SeatDraw,
) -> None:
    """Seat anew each lane that has begun, if its partners' time is up or a choice is forced. Note it in ``draw``."""
    for lane in range(len(began)):
        draw.redrawn[lane] = False
        if not began[lane]:
            continue
        draws[lane].episodes_left -= 1
        is_forced = max(forced[lane].partner, forced[lane].num_controlled, forced[lane].seat) != _NOT_FORCED
        if is_forced or draws[lane].episodes_left <= 0:
            draw.redrawn[lane] = True
            draws[lane].episodes_left = params.episodes_per_partner
            _seat_lane(params, draws[lane], forced[lane], seating, draw, lane)


@compiled
def _copy_marks(redrawn: np.ndarray, controlled: np.ndarray, states: np.ndarray) -> None:
    """Note in the state of each redrawn lane which seats are controlled, for the view."""
    for lane in range(len(redrawn)):
        if redrawn[lane]:
            for seat in range(controlled.shape[1]):
                states[lane].controlled[seat] = controlled[lane, seat]


class Partners(PoolWrapper):
    """Fills a team's seats with partners: at a reset it draws how many, one member of the pool, and who sits where."""

    Settings = PartnerOptions
    """They become options of the task, where learners and evaluations find them."""
    role = "partner"
    Draws = PartnerDraws
    task: TeamTask
    _compiled_seating: ClassVar[Callable[..., None] | None] = None

    def __init__(self, inner: Simulator, settings: PartnerOptions) -> None:
        task = inner.task
        assert isinstance(task, TeamTask)
        super().__init__(inner, task.pool, [seat for seat in range(task.team_size) if seat != task.options.seat])
        self._params = SeatingParams(
            team_size=task.team_size,
            pinned_seat=_NOT_FORCED if task.options.seat is None else task.options.seat,
            tickets=np.arange(len(self.members)),
            episodes_per_partner=task.options.episodes_per_partner,
            controlled_counts=np.array(task.controlled_counts, np.int64),
        )
        self._nothing_forced = np.full(self.lanes, _NOT_FORCED, Forced.dtype())
        self._forced = self._nothing_forced
        self._draw = SeatDraw(
            redrawn=np.zeros(self.lanes, bool),
            member=np.zeros(self.lanes, np.int64),
            held=np.zeros(self.controlled.shape, bool),
            keys=np.zeros(self.controlled.shape, np.uint64),
        )
        self._lane_marks_seats = "controlled" in (self.states.dtype.names or ())

    def set_odds(self, odds: np.ndarray) -> None:
        """From now on, draw each member of the pool in proportion to its number here, and none never."""
        counts = np.ceil(odds / odds.mean() * _TICKETS_PER_MEMBER).astype(np.int64)
        self._params = self._params._replace(tickets=np.repeat(np.arange(len(odds)), counts))

    @property
    def just_drawn(self) -> np.ndarray:
        """(lanes,): whether the present episode is the first with these partners."""
        return self.draws["episodes_left"] == self._params.episodes_per_partner

    def check_options(self, chosen: np.ndarray, options: Mapping[str, Any] | None) -> None:
        if options:
            self._parse_forced(options)
        self.inner.check_options(chosen, options)

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        self._forced = self._parse_forced(options) if options else self._nothing_forced
        return super().advance(operations, options)

    def _parse_forced(self, options: Mapping[str, Any]) -> np.ndarray:
        """Return a ``Forced`` record for each lane, or raise an ``InputError`` if a reset option is wrong."""
        team_size = self.task.team_size
        limits = {"partner": (0, len(self.labels) - 1), "num_controlled": (1, team_size), "seat": (0, team_size - 1)}
        forced = self._nothing_forced.copy()
        for name, (low, high) in limits.items():
            value = options.get(name)
            if value is None:
                continue
            if name == "partner" and isinstance(value, str):
                if value not in self.labels:
                    raise InputError(unknown_name("partner", value, self.labels))
                value = self.labels.index(value)
            values = np.asarray(value)
            fits = values.dtype.kind in "iu" and values.shape in ((), (self.lanes,))
            if not fits or values.min() < low or values.max() > high:
                raise InputError(f"{name} is a number from {low} to {high}, or one for each lane, not {value!r:.60}")
            forced[name] = values
        return forced

    def draw_seats(self, began: np.ndarray) -> SeatDraw:
        arguments = (self._params, began, self.draws, self._forced, self.seating, self._draw)
        if Partners._compiled_seating is None:
            from decisiongym.core.jit.compilation import specialise

            # The types are the same for every task, and checking them would cost more than the seating does.
            Partners._compiled_seating = specialise(_seat_lanes, *arguments)
        Partners._compiled_seating(*arguments)
        if self._lane_marks_seats:
            _copy_marks(self._draw.redrawn, self.controlled, self.states)
        return self._draw


def partners_in(simulator: Simulator) -> Partners | None:
    """Return the simulator's ``partners`` wrapper, if it has one."""
    return next((wrapper for wrapper in wrappers_of(simulator) if isinstance(wrapper, Partners)), None)
