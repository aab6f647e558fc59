"""The ``opponents`` wrapper."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.jit.kernels import compiled
from decisiongym.core.lanes import Stream, stored
from decisiongym.core.options import Natural, option
from decisiongym.core.partner import Partner, parse_opponents, pool_of, random_pools
from decisiongym.core.simulator import Simulator
from decisiongym.core.streams import below, uniform
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.pool_players import SeatDraw
from decisiongym.wrappers.pool_wrapper import PoolWrapper


@dataclass(frozen=True)
class OpponentSettings:
    """The settings of the ``opponents`` wrapper."""

    opponents: Any = option(
        None, "Who plays the opposed seats, given as partners are. None: the task's own, or else random agents."
    )
    seat: Natural | None = option(None, "The user's seat, in a task that is not for a team. None: the first.")


def opposed_seats(task: Task, seat: int | None = None) -> list[int]:
    """Return the seats outside the team; or in a task that is not for a team, all but ``seat``, by default the first.

    Raises:
        InputError: ``seat`` is not one of the task's, or the task is for a team.
    """
    if isinstance(task, TeamTask):
        if seat is not None:
            raise InputError("wrapper 'opponents': a team's seat is chosen by the task's own option seat")
        return list(range(task.team_size, task.seats))
    user_seat = seat or 0
    if user_seat >= task.seats:
        raise InputError(f"seat = {seat}: the seats of {task.name} are 0 to {task.seats - 1}")
    return [other for other in range(task.seats) if other != user_seat]


def opponent_pool(task: Task, given: object = None) -> list[Partner]:
    """Return the opponents of the task's split: those given, or else the task's own, or else the random agent."""
    pools = parse_opponents(given)
    if pools is None and isinstance(task, TeamTask):
        pools = task.given_opponents
    return pool_of(pools, task.options.split, random_pools)


class OpponentDraws(Stream):
    """A lane's random stream for its opponents."""

    member: int = stored(np.int64)
    """The present opponent's place in the pool."""


@compiled
def _draw_opponents(began: np.ndarray, draws: np.ndarray, pool_size: int, keys: np.ndarray) -> None:
    """In each lane that has begun, draw a member of the pool, and a key for each seat's memory."""
    for lane in range(len(began)):
        if began[lane]:
            draws[lane].member = below(draws[lane], pool_size)
            for seat in range(keys.shape[1]):
                keys[lane, seat] = np.uint64(uniform(draws[lane]) * 2.0**53)


class Opponents(PoolWrapper):
    """Fills the opposed seats: at each reset it draws one member of the pool, which takes them all afresh."""

    Settings = OpponentSettings
    role = "opponent"
    Draws = OpponentDraws

    def __init__(self, inner: Simulator, settings: OpponentSettings) -> None:
        task = inner.task
        self.seats = opposed_seats(task, settings.seat)
        if not self.seats:
            raise InputError(f"{task.name} has no seat for an opponent")
        super().__init__(inner, opponent_pool(task, settings.opponents), self.seats)
        other_seats = [seat for seat in range(task.seats) if seat not in self.seats]
        self.seating.order[:] = other_seats + self.seats
        self.seating.controlled[:, self.seats] = False
        self._held = np.zeros(self.controlled.shape, bool)
        self._held[:, self.seats] = True

    def draw_seats(self, began: np.ndarray) -> SeatDraw:
        keys = np.zeros(self.controlled.shape, np.uint64)
        _draw_opponents(began, self.draws, len(self.members), keys)
        return SeatDraw(began, self.draws["member"].copy(), self._held, keys)

    def label_in(self, lane: int) -> str:
        """Return the label of the opponent that plays in a lane."""
        return self.labels[self.draws["member"][lane]]
