"""``solve``: from a model to its value and a policy."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from decisiongym.agents.mepomdp.policy import Policy, find_policy
from decisiongym.agents.mepomdp.settings import SolvedWith
from decisiongym.agents.mepomdp.solvers.budget import DEFAULT_MEMORY_BYTES
from decisiongym.agents.mepomdp.solvers.methods import ProgressCallback
from decisiongym.core.errors import InputError
from decisiongym.core.options import NonNegative, Positive, checked
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.general import MEPOMDP


@dataclass(frozen=True, eq=False)
class Solution:
    """A policy, and bounds on the best worst-start return that any policy has."""

    lower: float
    """What ``policy`` earns from its worst start. Where the point-based solver found it, it may earn a little more."""
    upper: float
    """No policy earns more from its worst start."""
    optimal: bool
    """Whether the bounds have met: to ``precision``, or with a horizon to 1e-7 or 1e-12 of the largest return."""
    values: np.ndarray
    """What ``policy`` earns from each start, in the sense of ``lower``."""
    worst_case: np.ndarray
    """The adversary's distribution over the starts."""
    policy: Policy
    """The best policy found, as an agent."""
    method: str
    """The solver that ran."""
    seconds: float
    """How long it ran, compiling left out."""
    stopped: str | None
    """Why it is not optimal: ``time``, ``work``, ``memory``, ``interrupt`` or ``rounding``. None if it is."""

    @property
    def value(self) -> float:
        """The same as ``lower``."""
        return self.lower


def solve(
    model: Model,
    horizon: float | Literal["inf"],
    discount: float | None = None,
    method: str | None = None,
    deterministic: bool = False,
    time_limit: float | None = None,
    *,
    memory_limit: float = DEFAULT_MEMORY_BYTES,
    work_limit: float | None = None,
    precision: float | None = None,
    progress: ProgressCallback | None = None,
) -> Solution:
    """Maximise the worst start's expected discounted return over ``horizon`` actions.

    A limit, or Ctrl-C, ends the search early with a policy and true bounds.

    Args:
        model: The model, with the starts that the adversary picks from.
        horizon: The number of actions in an episode, or ``math.inf`` or ``"inf"``, which needs a discount below 1.
        discount: The factor on each later step's reward. None takes the model's.
        method: The solver. With a horizon, ``column-generation`` (the default), ``frontier`` or ``ab-hsvi``; without
            one, ``point-based``.
        deterministic: Whether to search only among policies that do not randomise. This uses ``frontier``.
        time_limit: The most seconds to search for, compiling left out.
        memory_limit: The most bytes that the search's own arrays may take.
        work_limit: The most counted operations, in units of about a second. Unlike time, it stops at the same
            point on every run.
        precision: Without a horizon, the gap at which the bounds have met. None stands for 0.001, times the largest
            reward where that is below 1.
        progress: Called every few milliseconds with the lower and the upper bound.

    Returns:
        The best policy found, and the bounds.

    Raises:
        InputError: An argument is of the wrong kind or out of range.
    """
    if not isinstance(model, Model):
        raise InputError(f"solve takes a Model, as read_model or task.model gives, not {model!r:.60}")
    task = MEPOMDP(model=model, horizon=horizon, discount=discount)
    if time_limit == np.inf:
        time_limit = None
    settings = SolvedWith(
        method=method,
        deterministic=checked(bool, deterministic, "deterministic"),
        time_limit=checked(NonNegative | None, time_limit, "time_limit"),
        work_limit=checked(NonNegative | None, work_limit, "work_limit"),
        precision=checked(NonNegative | None, precision, "precision"),
        memory_limit=checked(Positive, memory_limit, "memory_limit"),
    )
    policy, run = find_policy(task, settings, progress)
    lower = float(run.values.min())
    return Solution(
        lower=lower,
        upper=max(run.upper, lower),
        optimal=run.stopped is None,
        values=run.values,
        worst_case=run.worst_case,
        policy=policy,
        method=run.method,
        seconds=run.seconds,
        stopped=run.stopped,
    )
