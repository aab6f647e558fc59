"""Tasks for a team, whose seats a user may share with partners."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, Natural, option
from decisiongym.core.task import Task, TaskOptions

Pools = Mapping[str, Sequence[str | Mapping[str, Any]]]
"""For each split, agents' names, or tables of a ``name``, a ``label`` and settings."""


@dataclass(frozen=True)
class TeamOptions(TaskOptions):
    """The options of every task with several seats."""

    partners: Any = option(
        None, "Agents' names, saved agents or models: one pool, or one for each split. 'default': the task's own."
    )
    num_controlled: Count | tuple[Count, ...] | None = option(
        None, "How many seats are not partners', or several numbers to draw from at each reset."
    )
    seat: Natural | None = option(None, "The seat that is always controlled. None: the seats are shuffled.")
    episodes_per_partner: Count = option(1, "Episodes until partners are drawn anew, and their memory is cleared.")


class Keys(NamedTuple):
    """What one person's keyboard says during a step."""

    x: int
    """-1 for left, 1 for right."""
    y: int
    """-1 for down, 1 for up."""
    button: bool
    """Whether the button went down since the last step."""


class TeamTask(Task):
    """Every teammate gets the team's reward.

    If the lane has a field ``controlled``, one boolean for each seat, the partners wrapper keeps it true for the
    seats that partners do not hold, so that a view can mark them. Kernels leave it alone.
    """

    Options: ClassVar[type[TaskOptions]] = TeamOptions
    seat_info_fields: ClassVar[tuple[str, ...]] = ()
    """Those of ``info_fields`` whose first axis is the seat. An adapter gives each seat its own part."""
    button: ClassVar[str | None] = None
    """What a person's button does, in a word or two. None: the task needs none."""

    def default_partners(self) -> Pools:
        """Scripted pools, which are frozen with the id's version."""
        return dict.fromkeys(("train", "validation", "test"), ("random",))

    def action_for_keys(self, keys: Keys, state: Any, seat: int) -> Any:
        """The action that a person in this seat means. ``state`` is the lane's."""
        raise InputError(f"{self.name} cannot be played by keyboard")
