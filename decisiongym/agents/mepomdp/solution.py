"""``solve``: from a model to its value and a policy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from decisiongym.agents.mepomdp.policy import Policy
from decisiongym.agents.mepomdp.solvers.ab_hsvi import ab_hsvi
from decisiongym.agents.mepomdp.solvers.budget import DEFAULT_MEMORY_BYTES, Budget, Stop
from decisiongym.agents.mepomdp.solvers.column_generation import column_generation
from decisiongym.agents.mepomdp.solvers.frontier import frontier
from decisiongym.agents.mepomdp.solvers.search import Search
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.options import NonNegative, Positive, checked
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.general import MEPOMDP

METHODS = {"column-generation": column_generation, "frontier": frontier, "ab-hsvi": ab_hsvi}
STOPS = {
    "time": "stopped at its time limit",
    "work": "stopped at its work limit",
    "memory": "stopped at its memory limit",
    "interrupt": "was interrupted",
    "rounding": "ran out of precision",
}


@dataclass(frozen=True, eq=False)
class Solution:
    """A policy, and bounds on the best worst-start return that any policy has."""

    lower: float
    """What ``policy`` earns from its worst start."""
    upper: float
    """No policy earns more."""
    optimal: bool
    """Whether the two have met, to 1e-7."""
    values: np.ndarray
    """What ``policy`` earns from each start."""
    worst_case: np.ndarray
    """The adversary's distribution over the starts."""
    policy: Policy
    method: str
    seconds: float
    """Compiling left out."""
    stopped: str | None
    """Why it is not optimal: ``time``, ``work``, ``memory``, ``interrupt`` or ``rounding``."""

    @property
    def value(self) -> float:
        """The same as ``lower``."""
        return self.lower


def solve(
    model: Model,
    horizon: int,
    discount: float | None = None,
    method: str = "column-generation",
    deterministic: bool = False,
    time_limit: float | None = None,
    *,
    memory_limit: float = DEFAULT_MEMORY_BYTES,
    work_limit: float | None = None,
    progress: Callable[[float, float], Any] | None = None,
) -> Solution:
    """Maximise the worst start's expected discounted return over ``horizon`` actions.

    A limit, or Ctrl-C, ends the search early with a policy and true bounds.

    Args:
        discount: None takes the model's.
        method: ``column-generation``, ``frontier`` or ``ab-hsvi``.
        deterministic: Only among policies that do not randomise. This uses ``frontier``.
        time_limit: Seconds, compiling left out.
        memory_limit: Bytes for the search's own arrays.
        work_limit: Counted operations, in units of about a second. Unlike time, it stops at the same
            point on every run.
        progress: Called every few milliseconds with the lower and the upper bound.
    """
    if not isinstance(model, Model):
        raise InputError(f"solve takes a Model, as read_model or task.model gives, not {model!r:.60}")
    if method not in METHODS:
        raise InputError(unknown_name("method", method, METHODS))
    task = MEPOMDP(model=model, horizon=horizon, discount=discount)
    method = "frontier" if checked(bool, deterministic, "deterministic") else method
    budget = Budget(
        checked(NonNegative | None, None if time_limit == np.inf else time_limit, "time_limit"),
        checked(NonNegative | None, work_limit, "work_limit"),
        checked(Positive, memory_limit, "memory_limit"),
    )
    stopped = "rounding"
    with budget.catching_interrupts():
        search = Search(model, task.horizon, task.discount, budget, pure=deterministic)
        if progress is not None:
            budget.on_slice = lambda: progress(search.game.value, search.upper)
        try:
            METHODS[method](search)
        except Stop as stop:
            stopped = stop.args[0]
    policy = Policy(
        task,
        method=method,
        deterministic=deterministic,
        time_limit=time_limit,
        work_limit=work_limit,
        memory_limit=memory_limit,
    )
    policy.set_plans(*search.policy(), note="" if search.closed else f"{STOPS[stopped]}, before its bounds met")
    return Solution(
        lower=search.game.value,
        upper=max(search.upper, search.game.value),
        optimal=search.closed,
        values=search.game.values,
        worst_case=search.worst_case,
        policy=policy,
        method=method,
        seconds=budget.seconds,
        stopped=None if search.closed else stopped,
    )
