"""A scripted cook's style: its preferences, as a user sets them and as its kernels read them."""

import typing
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from decisiongym.core.lanes import Record, stored
from decisiongym.core.options import Probability, option

Job = Literal["any", "fill", "serve", "pass", "take"]
Route = Literal["shortest", "clockwise", "anticlockwise"]
Place = Literal["any", "first", "middle", "last"]
"""Which of a layout's pots, or of its handover counters, a cook keeps to."""

JOBS: tuple[Job, ...] = typing.get_args(Job)
ROUTES: tuple[Route, ...] = typing.get_args(Route)
PLACES: tuple[Place, ...] = typing.get_args(Place)

ANY_JOB, FILL, SERVE, PASS, TAKE = range(len(JOBS))
ANY_PLACE = PLACES.index("any")


@dataclass(frozen=True)
class Style:
    """The settings of ``cook``."""

    job: Job = option(
        "any",
        "What it does: whatever is needed (`any`), only filling pots (`fill`), or only serving (`serve`). "
        "`pass` only puts ingredients on a counter, and `take` gets them nowhere else.",
    )
    pot: Literal["any", "first", "last"] = option("any", "The pot that it keeps to, counted from the left.")
    route: Route = option("shortest", "Which way round the kitchen it walks.")
    counter: Place = option("any", "The counter that it hands things over on, and takes them from.")
    idle: Probability = option(0.0, "The chance that it stands still in a step.")
    noise: Probability = option(0.0, "The chance that it takes a random action in a step.")


class StyleRecord(Record):
    """A ``Style`` for kernels. Each choice is its index in ``JOBS``, ``PLACES`` or ``ROUTES``."""

    job: int = stored(np.int64)
    pot: int = stored(np.int64)
    route: int = stored(np.int64)
    counter: int = stored(np.int64)
    idle: float = stored(np.float64)
    noise: float = stored(np.float64)


def style_records(styles: Sequence[Style]) -> np.ndarray:
    """Return an array with one ``StyleRecord`` for each style."""
    records = np.zeros(len(styles), StyleRecord.dtype())
    records["job"] = [JOBS.index(style.job) for style in styles]
    records["pot"] = [PLACES.index(style.pot) for style in styles]
    records["route"] = [ROUTES.index(style.route) for style in styles]
    records["counter"] = [PLACES.index(style.counter) for style in styles]
    records["idle"] = [style.idle for style in styles]
    records["noise"] = [style.noise for style in styles]
    return records
