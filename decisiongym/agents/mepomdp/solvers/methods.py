"""Running a solver by its name, under limits."""

from collections.abc import Callable
from typing import NamedTuple

from decisiongym.agents.mepomdp.solvers.ab_hsvi import ab_hsvi
from decisiongym.agents.mepomdp.solvers.budget import Budget, Stop
from decisiongym.agents.mepomdp.solvers.column_generation import column_generation
from decisiongym.agents.mepomdp.solvers.frontier import frontier
from decisiongym.agents.mepomdp.solvers.search import Search
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.envs.mepomdp.task import ModelTask

METHODS = {"column-generation": column_generation, "frontier": frontier, "ab-hsvi": ab_hsvi}
STOPS = {
    "time": "stopped at its time limit",
    "work": "stopped at its work limit",
    "memory": "stopped at its memory limit",
    "interrupt": "was interrupted",
    "rounding": "ran out of precision",
}
"""The reasons why a search may end before its bounds meet, each as the predicate of a sentence."""

ProgressCallback = Callable[[float, float], object]
"""Called with the lower and the upper bound."""


class Run(NamedTuple):
    """A search that has ended."""

    search: Search
    method: str
    """The solver that ran."""
    stopped: str | None
    """One of ``STOPS``, or None if the bounds met."""


def run_solver(
    task: ModelTask, method: str, deterministic: bool, budget: Budget, progress: ProgressCallback | None = None
) -> Run:
    """Search until the bounds meet, the budget runs out, or the user presses Ctrl-C.

    Only ``frontier`` can keep to ``deterministic`` policies, so it then runs in place of ``method``.

    Raises:
        InputError: The method is unknown.
    """
    if method not in METHODS:
        raise InputError(unknown_name("method", method, METHODS))
    if deterministic:
        method = "frontier"
    reason = "rounding"
    with budget.catching_interrupts():
        search = Search(task.model, task.horizon, task.discount, budget, pure=deterministic)
        if progress is not None:
            budget.on_slice = lambda: progress(search.game.value, search.upper)
        try:
            METHODS[method](search)
        except Stop as stop:
            reason = stop.reason
    return Run(search, method, None if search.closed else reason)
