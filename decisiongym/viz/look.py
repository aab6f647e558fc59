"""How a frame is to be drawn, and who is in it. Importing this loads no drawing library."""

import numbers
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from decisiongym.core.options import checked
from decisiongym.viz.colours import ADVERSARY, AGENT, PARTNER, SECOND_AGENT, Colour

Style = Literal["dashboard", "scene"]
Side = Annotated[int, Field(ge=16, le=8192)]
"""A frame's width or height, in pixels."""
Size = int | Sequence[int] | None
"""A width and a height, or the side of a square. None: the view's own size."""


class Look(NamedTuple):
    """The style of a frame, and its width and height unless those are left to the view."""

    style: Style = "dashboard"
    size: tuple[int, int] | None = None


DASHBOARD = Look()


def checked_look(style: object, size: object, prefix: str = "") -> Look:
    """Return the look that a user asked for. An error calls the arguments ``style`` and ``size`` after the prefix."""
    if isinstance(size, str | numbers.Number):
        size = (size, size)
    sides = checked(tuple[Side, Side] | None, size, f"{prefix}size")
    return Look(checked(Style, style, f"{prefix}style"), sides)


class Cast(NamedTuple):
    """Who holds the seats in one episode. By default they are all the user's."""

    partner_seats: tuple[int, ...] = ()
    partner: str = ""
    """The partner's label, if it is known."""
    opponent_seats: tuple[int, ...] = ()
    opponent: str = ""

    def colour(self, seat: int) -> Colour:
        """Return the colour of whoever holds the seat."""
        if seat in self.partner_seats:
            return PARTNER
        return ADVERSARY if seat in self.opponent_seats else AGENT

    def pair_colours(self) -> tuple[Colour, Colour]:
        """Return the colours of a task's only two seats, which differ also if both are the user's."""
        if self.colour(0) == self.colour(1):
            return AGENT, SECOND_AGENT
        return self.colour(0), self.colour(1)

    def name(self, seat: int) -> str:
        """Return what a panel calls a seat of the team."""
        return "partner" if seat in self.partner_seats else f"agent_{seat}"

    def key(self) -> dict[str, Colour]:
        """Return the players' names with their colours, or nothing if the user plays alone."""
        others = {}
        if self.partner_seats:
            others[f"partner: {self.partner}" if self.partner else "partner"] = PARTNER
        if self.opponent_seats:
            others[f"opponent: {self.opponent}"] = ADVERSARY
        return {"agent": AGENT, **others} if others else {}
