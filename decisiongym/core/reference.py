"""The value that a score is read against."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple


class Reference(NamedTuple):
    """An optimum, a bound on it, or the best score known. Reports show it beside each agent's score."""

    value: float
    """The value, in the units of the score."""
    kind: Literal["optimum", "bound", "best-known"]
    """Whether it is the best score possible, a value that no score exceeds, or the best that anyone has reached."""
    how: str
    """One sentence on where the value comes from."""
    details: Mapping[str, Any] = {}
    """JSON values for the setting's own figures."""
