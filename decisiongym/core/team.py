"""Tasks for a team, whose seats a user may share with partners, and which may face opponents."""

import dataclasses
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from gymnasium import spaces
from typing_extensions import TypeVar

from decisiongym.core import registry
from decisiongym.core.errors import InputError
from decisiongym.core.events import EventCounter
from decisiongym.core.importing import path_of
from decisiongym.core.network import TaskConditions
from decisiongym.core.options import Count, Natural, option
from decisiongym.core.partner import (
    ParsedPools,
    Partner,
    PoolEntry,
    members_of,
    parse_opponents,
    parse_pools,
    pool_of,
    random_pools,
)
from decisiongym.core.partner import Pools as Pools
from decisiongym.core.records import digest, to_json
from decisiongym.core.task import Task, TaskOptions


@dataclass(frozen=True)
class PartnerOptions:
    """Who shares the team's seats with the user."""

    partners: Any = option(
        None,
        "Agents' names, saved agents, models or a trained pool's folder: one pool, or one for each split. "
        "'default': the task's own.",
    )
    num_controlled: Count | tuple[Count, ...] | None = option(
        None, "How many of the team's seats are the user's, or several numbers to draw from at each reset."
    )
    seat: Natural | None = option(None, "The seat that is always controlled. None: the seats are shuffled.")
    episodes_per_partner: Count = option(1, "Episodes until partners are drawn anew, and their memory is cleared.")


@dataclass(frozen=True)
class TeamOptions(PartnerOptions, TaskOptions):
    """The options of every task for a team."""

    opponents: Any = option(
        None, "Who plays any seats outside the team, given as partners are. None: random agents, where one is needed."
    )


class Keys(NamedTuple):
    """What one person's keyboard says during a step."""

    x: int
    """-1 for left, 1 for right."""
    y: int
    """-1 for down, 1 for up."""
    button: bool
    """Whether the button went down since the last step."""


TeamOptionsT = TypeVar("TeamOptionsT", bound=TeamOptions, default=TeamOptions, covariant=True)


class TeamTask(Task[TeamOptionsT]):
    """A task whose first ``team_size`` seats are a team's. Any seats after those are opponents'.

    The user controls some of the team's seats, and partners from ``pool`` fill the rest. An agent is scored by the
    reward of its own seat, so a task that wants the team's return scored pays it to every teammate.

    If the lane has a field ``controlled``, a ``uint8`` for each seat, the partners wrapper keeps it 1 for the user's
    seats, so that a view can mark them. Kernels leave it alone.
    """

    Options: ClassVar[type[TaskOptions]] = TeamOptions
    family = registry.ANY_TEAM
    seat_info_fields: ClassVar[tuple[str, ...]] = ()
    """Those of ``info_fields`` whose first axis is the seat. An adapter gives each seat its own part."""
    button: ClassVar[str | None] = None
    """What a person's button does, in a word or two. None: the task needs no button."""
    may_lose: ClassVar[bool] = True
    """Whether a return can be below 0, without any rewards that are added for training."""
    shares_reward: ClassVar[bool] = True
    """Whether all the team's seats are paid the same. Methods that divide a team's reward refuse other tasks."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Files are read and models frozen now, so that the task needs neither again.
        self.options = dataclasses.replace(self.options, partners=parse_pools(self.options.partners))
        if self.given_opponents is not None:
            if self.team_size == self.seats:
                raise InputError(f"opponents were given, but all {self.seats} seats of {self.name} are the team's")
            self.options = dataclasses.replace(self.options, opponents=parse_opponents(self.given_opponents))
        if not all(1 <= count <= self.team_size for count in self.controlled_counts):
            raise InputError(f"num_controlled = {self.options.num_controlled}: the team has {self.team_size} seats")
        if self.options.seat is not None and self.options.seat >= self.team_size:
            raise InputError(f"seat = {self.options.seat}: the team's seats are 0 to {self.team_size - 1}")
        self._check_trained_pools()

    def _check_trained_pools(self) -> None:
        origins = {partner.origin.name: partner.origin for partner in self.given_partners() if partner.origin}
        for origin in origins.values():
            difference = origin.conditions.difference(self.conditions_for_partners)
            if difference is not None:
                raise InputError(f"{origin.name} does not fit this task: {difference}")

    def pool_conditions(self) -> dict[str, Any]:
        """Return what a task must share with this one for trained partners to suit both.

        By default these are its ``conditions``, or if it states none, all its options but the seating and the horizon.
        """
        stated = self.conditions()
        if stated is not None:
            return stated
        free = {"horizon", *(field.name for field in dataclasses.fields(TeamOptions))}
        return {name: value for name, value in self.to_record()["options"].items() if name not in free}

    @functools.cached_property
    def conditions_for_partners(self) -> TaskConditions:
        """Its ``pool_conditions`` as a pool stores them. A subclass of a registered task plays that task's game."""
        registered = [registry.name_of_task(kind) for kind in type(self).__mro__]
        name = next((name for name in registered if name in registry.environments), path_of(type(self)))
        return TaskConditions(re.sub(r"-v\d+$", "", name), to_json(self.pool_conditions(), digest))

    def for_scoring(self) -> Self:
        """Return the task without any rewards that its options add to help learning."""
        return self

    def event_counter(self) -> EventCounter:
        """Return a new counter of what players do, for which biased partners are paid. By default it counts actions."""
        return EventCounter(self.action_space)

    @property
    def team_size(self) -> int:
        """The number of the team's seats. By default it is all of them: override this to give the team opponents."""
        return self.seats

    @property
    def controlled_counts(self) -> tuple[int, ...]:
        """The numbers of controlled seats that a reset draws from, where there are partners."""
        given = self.options.num_controlled
        if given is None:
            return tuple(range(1, max(self.team_size, 2)))
        if isinstance(given, int):
            return (given,)
        return tuple(given) or (0,)  # An empty list is then refused as 0 would be.

    @functools.cached_property
    def pool(self) -> list[Partner]:
        """The partners of the task's split: those of the option ``partners``, or else the task's own.

        Each has a ``label``, which no other in the pool shares. A simulator's ``partner`` array holds indices into
        this list, and the reset option ``partner`` takes an index or a label.
        """
        return pool_of(self.options.partners, self.options.split, self.default_partners)

    def default_partners(self) -> Pools:
        """Return the task's own pool for each split. They are frozen with the id's version."""
        return random_pools()

    def default_partners_identity(self) -> object:
        """Return a record of the task's own pools, for ``identity``."""
        return self.default_partners()

    def with_partners(self) -> Self:
        """Return the task with its own partners, unless it has some already."""
        return self.replace(partners="default") if self.options.partners is None else self

    def given_partners(self) -> list[Partner]:
        """Return the partners that the user named, in all splits."""
        return members_of(self.options.partners)

    def untrained_partners(self) -> list[Partner]:
        """Return the distinct partners that a comparison has to train first."""
        by_digest = {partner.digest: partner for partner in self.given_partners() if partner.steps is not None}
        return list(by_digest.values())

    def with_trained(self, agents: Mapping[str, bytes]) -> Self:
        """Return the task with saved agents in the place of the untrained partners that have these digests."""
        if not agents:
            return self

        def trained(entry: PoolEntry) -> PoolEntry:
            if isinstance(entry, Partner) and entry.digest in agents:
                return entry.trained(agents[entry.digest])
            return entry

        pools = {split: [trained(entry) for entry in pool] for split, pool in self.options.partners.items()}
        return self.replace(partners=pools)

    @property
    def given_opponents(self) -> ParsedPools:
        """The option ``opponents``. It is None too if a subclass's options use that name for something else."""
        inherited = self.options.__dataclass_fields__["opponents"] is TeamOptions.__dataclass_fields__["opponents"]
        return self.options.opponents if inherited else None

    @functools.cached_property
    def seated(self) -> dict[Partner, Any]:
        """The agents that have been built for its partners and opponents, which its simulators share."""
        return {}

    def seat_space(self, seat: int, form: str) -> spaces.Space:
        """Return what one seat observes in a form. An opponent's may be only the beginning of the form's vector."""
        return self.forms[form].space

    def action_for_keys(self, keys: Keys, state: Any, seat: int) -> Any:
        """Return the action that a person in this seat means by these keys. ``state`` is the lane."""
        raise InputError(f"{self.name} cannot be played by keyboard")

    def to_record(self) -> dict[str, Any]:
        """Return the task's record. Pools that names do not describe are left out, since a model may hold pickle."""
        record = super().to_record()
        options = record["options"]
        if not all(partner.is_scripted for partner in self.given_partners()):
            options["partners"] = None
        are_scripted = all(opponent.is_scripted for opponent in members_of(self.given_opponents))
        if options["opponents"] is None or not are_scripted:
            del options["opponents"]
        return record

    def identity(self) -> list[Any]:
        identity = [*super().identity(), _digests(self.options.partners), self.default_partners_identity()]
        if self.given_opponents is not None:
            identity.append(_digests(self.given_opponents))
        return identity

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "seated"}


def _digests(pools: ParsedPools) -> dict[str, list[str]]:
    if not isinstance(pools, dict):
        return {}
    return {
        split: [entry.digest if isinstance(entry, Partner) else entry for entry in pool]
        for split, pool in pools.items()
    }
