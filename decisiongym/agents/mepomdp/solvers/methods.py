"""Running a solver by its name, under limits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.discounted.long_horizon import LongHorizonBounds
from decisiongym.agents.mepomdp.discounted.search import PointBasedSearch
from decisiongym.agents.mepomdp.solvers.ab_hsvi import ab_hsvi
from decisiongym.agents.mepomdp.solvers.budget import Budget, Stop
from decisiongym.agents.mepomdp.solvers.column_generation import column_generation
from decisiongym.agents.mepomdp.solvers.frontier import frontier
from decisiongym.agents.mepomdp.solvers.plans import Mixture
from decisiongym.agents.mepomdp.solvers.search import Search
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.envs.mepomdp.task import ModelTask

METHODS = {"column-generation": column_generation, "frontier": frontier, "ab-hsvi": ab_hsvi}
"""The exact solvers, which need a horizon."""
POINT_BASED = "point-based"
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
    """What a search has left."""

    mixture: Mixture
    values: np.ndarray
    """What the mixture earns from each start, at least."""
    upper: float
    worst_case: np.ndarray
    method: str
    """The solver that ran."""
    seconds: float
    stopped: str | None
    """One of ``STOPS``, or None if the bounds met."""


def chosen_method(task: ModelTask, method: str | None, deterministic: bool) -> str:
    """The solver that will run. Only ``frontier`` can keep to deterministic policies, so it then stands in for any.

    Raises:
        InputError: The method is unknown, or does not suit the horizon.
    """
    if method is not None and method not in (*METHODS, POINT_BASED):
        raise InputError(unknown_name("method", method, [*METHODS, POINT_BASED]))
    if not task.is_endless:
        if method == POINT_BASED:
            raise InputError(f"point-based is for the horizon 'inf', not {task.horizon}. Use column-generation")
        return "frontier" if deterministic else method or "column-generation"
    if method in METHODS:
        raise InputError(f"{method} needs a finite horizon. Use point-based")
    if deterministic and len(task.model.start_names) > 1:
        raise InputError("with several starts, the best deterministic policy can only be found for a finite horizon")
    return POINT_BASED


def run_solver(
    task: ModelTask,
    method: str | None,
    deterministic: bool,
    precision: float | None,
    budget: Budget,
    progress: ProgressCallback | None = None,
) -> Run:
    """Search until the bounds meet, the budget runs out, or the user presses Ctrl-C.

    Raises:
        InputError: The method is unknown, or it or the precision does not suit the horizon.
    """
    method = chosen_method(task, method, deterministic)
    if precision is not None and method != POINT_BASED:
        raise InputError("precision is for the horizon 'inf'. With a finite one, the solvers are exact")
    with budget.catching_interrupts():
        if method == POINT_BASED:
            return _run_point_based(task, precision, budget, progress)
        return _run_exact(task, method, deterministic, budget, progress)


def _run_point_based(
    task: ModelTask, precision: float | None, budget: Budget, progress: ProgressCallback | None
) -> Run:
    search = PointBasedSearch(task.model, task.discount, precision, budget)
    if progress is not None:
        budget.on_slice = lambda: progress(search.game.value, max(search.upper, search.game.value))
    reason = "rounding"
    try:
        for _ in search.slices():
            pass
    except Stop as stop:
        reason = stop.reason
    stopped = None if search.closed else reason
    values = search.game.values
    return Run(search.take_mixture(), values, search.upper, search.worst_case, POINT_BASED, budget.seconds, stopped)


def _run_exact(
    task: ModelTask, method: str, deterministic: bool, budget: Budget, progress: ProgressCallback | None
) -> Run:
    search = Search(task.model, task.horizon, task.discount, budget, pure=deterministic)
    bounds = LongHorizonBounds(search)

    def on_slice() -> None:
        bounds.keep_up()
        if progress is not None:
            progress(bounds.lower, bounds.upper)

    budget.on_slice = on_slice
    reason = "rounding"
    try:
        METHODS[method](search)
    except Stop as stop:
        reason = stop.reason
    if reason == "memory":
        bounds.finish_alone()
    stopped = None if bounds.closed else reason
    mixture, values = bounds.take_policy()
    return Run(mixture, values, bounds.upper, bounds.worst_case, method, budget.seconds, stopped)
