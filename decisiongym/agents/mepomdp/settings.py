"""The settings of the solvers."""

from dataclasses import dataclass
from typing import Any

from decisiongym.agents.mepomdp.solvers.budget import DEFAULT_MEMORY_BYTES
from decisiongym.core.options import NonNegative, Positive, option


@dataclass(frozen=True)
class Limits:
    """When a solver stops, although its bounds have not met."""

    time_limit: NonNegative | None = option(
        None, "The most seconds to solve for, compiling left out. If it is given, it replaces the work limit."
    )
    work_limit: NonNegative | None = option(
        60, "The most counted operations, in units of about a second. It stops at the same point on every run."
    )
    memory_limit: Positive = option(DEFAULT_MEMORY_BYTES, "The most bytes that the search's arrays may take.")

    def for_solve(self) -> dict[str, Any]:
        """The settings as keyword arguments of ``solve``."""
        work_limit = self.work_limit if self.time_limit is None else None
        return {"time_limit": self.time_limit, "work_limit": work_limit, "memory_limit": self.memory_limit}


@dataclass(frozen=True)
class PrecisionLimits(Limits):
    """The settings of the solvers that can do without a horizon."""

    precision: NonNegative | None = option(
        None,
        "Without a horizon: the gap at which the bounds have met. None: 0.001, times the largest reward if below 1.",
    )

    def for_solve(self) -> dict[str, Any]:
        return super().for_solve() | {"precision": self.precision}


@dataclass(frozen=True)
class FrontierSettings(Limits):
    """The settings of ``frontier``."""

    deterministic: bool = option(False, "Whether to keep to one plan: the optimum among deterministic policies.")

    def for_solve(self) -> dict[str, Any]:
        return super().for_solve() | {"deterministic": self.deterministic}


@dataclass(frozen=True)
class SolvedWith(PrecisionLimits):
    """How a policy was found, so that it can be solved for again from other starts."""

    method: str | None = option(None, "The solver that found the policy. None: the default for the horizon.")
    deterministic: bool = option(False, "Whether the solver had to keep to one plan.")

    def for_solve(self) -> dict[str, Any]:
        return super().for_solve() | {"method": self.method, "deterministic": self.deterministic}
