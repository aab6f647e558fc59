"""Tasks for a team, whose seats a user may share with partners."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from gymnasium import spaces
from typing_extensions import TypeVar

from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, Natural, option
from decisiongym.core.partner import Partner, parse_pools, pool_of
from decisiongym.core.task import Task, TaskOptions

Pools = Mapping[str, Sequence[str | Mapping[str, Any]]]
"""For each split, agents' names, or tables of a ``name``, a ``label`` and settings."""


@dataclass(frozen=True)
class PartnerOptions:
    """Who shares the seats with the user."""

    partners: Any = option(
        None, "Agents' names, saved agents or models: one pool, or one for each split. 'default': the task's own."
    )
    num_controlled: Count | tuple[Count, ...] | None = option(
        None, "How many seats are not partners', or several numbers to draw from at each reset."
    )
    seat: Natural | None = option(None, "The seat that is always controlled. None: the seats are shuffled.")
    episodes_per_partner: Count = option(1, "Episodes until partners are drawn anew, and their memory is cleared.")


@dataclass(frozen=True)
class TeamOptions(PartnerOptions, TaskOptions):
    """The options of every task with several seats."""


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
    """Every teammate gets the team's reward.

    If the lane has a field ``controlled``, a ``uint8`` for each seat, the partners wrapper keeps it 1 for the seats
    that partners do not hold, so that a view can mark them. Kernels leave it alone.
    """

    Options: ClassVar[type[TaskOptions]] = TeamOptions
    family = "any team"
    seat_info_fields: ClassVar[tuple[str, ...]] = ()
    """Those of ``info_fields`` whose first axis is the seat. An adapter gives each seat its own part."""
    button: ClassVar[str | None] = None
    """What a person's button does, in a word or two. None: the task needs none."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Files are read and models frozen now, so that the task needs neither again.
        self.options = dataclasses.replace(self.options, partners=parse_pools(self.options.partners))
        if not all(1 <= count <= self.team_size for count in self.controlled_counts):
            raise InputError(f"num_controlled = {self.options.num_controlled}: the team has {self.team_size} seats")
        if self.options.seat is not None and self.options.seat >= self.team_size:
            raise InputError(f"seat = {self.options.seat}: the team's seats are 0 to {self.team_size - 1}")

    @property
    def team_size(self) -> int:
        """The first seats are the team's. Any after them are opponents', which partners never take."""
        return self.seats

    @property
    def controlled_counts(self) -> tuple[int, ...]:
        """The numbers of controlled seats that a reset draws from, where there are partners."""
        given = self.options.num_controlled
        if given is None:
            return tuple(range(1, max(self.team_size, 2)))
        return (given,) if isinstance(given, int) else tuple(given) or (0,)

    @functools.cached_property
    def pool(self) -> list[Partner]:
        """The partners of the task's split: those given, or else its own."""
        return pool_of(self.options.partners, self.options.split, self.default_partners)

    def with_partners(self) -> Self:
        """The task with its own partners, unless it has some."""
        return self.replace(partners="default") if self.options.partners is None else self

    def seat_space(self, seat: int, form: str) -> spaces.Space:
        """What one seat observes. An opponent's may be only the beginning of the form's vector."""
        return self.forms[form].space

    def to_record(self) -> dict[str, Any]:
        """Partners that are more than a name are left out, since a model may hold pickle."""
        record = super().to_record()
        if not all(partner.is_scripted for partner in self.given_partners()):
            record["options"]["partners"] = None
        return record

    def given_partners(self) -> list[Partner]:
        """Those of every split, without the task's own."""
        pools = self.options.partners if isinstance(self.options.partners, dict) else {}
        return [partner for pool in pools.values() for partner in pool if isinstance(partner, Partner)]

    def untrained_partners(self) -> list[Partner]:
        """Those that a comparison has to train first."""
        return list({one.digest: one for one in self.given_partners() if one.steps is not None}.values())

    def with_trained(self, agents: Mapping[str, bytes]) -> Self:
        """The task with saved agents in the place of the untrained partners that have these digests."""

        def trained(one: Any) -> Any:
            return one.trained(agents[one.digest]) if isinstance(one, Partner) and one.digest in agents else one

        pools = self.options.partners
        return self.replace(partners={split: [*map(trained, pools[split])] for split in pools}) if agents else self

    def identity(self) -> list[Any]:
        pools = self.options.partners if isinstance(self.options.partners, dict) else {}
        given = {split: [getattr(one, "digest", one) for one in pool] for split, pool in pools.items()}
        return [*super().identity(), given, self.default_partners()]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "seated"}

    @functools.cached_property
    def seated(self) -> dict[Partner, Any]:
        """The partners that have been built for it, which its simulators share."""
        return {}

    def default_partners(self) -> Pools:
        """Scripted pools, which are frozen with the id's version."""
        return dict.fromkeys(("train", "validation", "test"), ("random",))

    def action_for_keys(self, keys: Keys, state: Any, seat: int) -> Any:
        """The action that a person in this seat means. ``state`` is the lane's."""
        raise InputError(f"{self.name} cannot be played by keyboard")
