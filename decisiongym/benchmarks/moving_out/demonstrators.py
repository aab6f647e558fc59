"""Unsteady demonstrators, for the setting ``demonstrators``: planners that hold their course badly."""

from decisiongym.agents.imitation.demonstrators import Demonstrator
from decisiongym.agents.moving_out.planner.agent import Planner
from decisiongym.core.partner import parse_partner
from decisiongym.envs.moving_out.partners import POOLS
from decisiongym.envs.moving_out.task import MovingOut

_COURSE_NOISE = 0.3  # In radians. The training partners have .02 to .06.


def _unsteady(task: MovingOut, split: str) -> list[Demonstrator]:
    """A demonstrator for each of a split's styles. Each plays both seats, so that no other split takes part."""
    styles = [parse_partner(entry).settings for entry in POOLS[split]]
    planners = [Planner(task, **{**style, "noise": _COURSE_NOISE}) for style in styles]
    return [Demonstrator(planner, {"num_controlled": 2}) for planner in planners]


def unsteady_training(task: MovingOut) -> list[Demonstrator]:
    """The training partners' styles, played unsteadily."""
    return _unsteady(task, "train")


def unsteady_held_out(task: MovingOut) -> list[Demonstrator]:
    """The test partners' styles, played unsteadily. Only a held-out partner may learn from them."""
    return _unsteady(task, "test")
