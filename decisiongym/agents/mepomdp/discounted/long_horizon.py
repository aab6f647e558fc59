"""Bounds for a long, discounted horizon that an exact solver may not finish, from the problem without one.

Whatever a policy does after H steps is worth between γᴴ·min R/(1 − γ) and γᴴ·max R/(1 − γ): the *tail*.
"""

import contextlib
from collections.abc import Iterator

import numpy as np

from decisiongym.agents.mepomdp.discounted.search import PointBasedSearch
from decisiongym.agents.mepomdp.solvers.budget import OPERATIONS_PER_WORK_UNIT, Stop
from decisiongym.agents.mepomdp.solvers.plans import Mixture
from decisiongym.agents.mepomdp.solvers.search import Search

_HEAD_START = OPERATIONS_PER_WORK_UNIT / 4  # The exact solver's, in which it finishes most problems.
_SHARE = 0.5  # Of the exact solver's work.
_ALONE = 10 * OPERATIONS_PER_WORK_UNIT  # After the exact solver has run out of memory.


class LongHorizonBounds:
    """The better of an exact search's bounds and of a point-based one's, widened by the tail.

    The second runs beside the first, and only while it can still gain. Its work is not counted against the limit.
    """

    def __init__(self, exact: Search) -> None:
        self._exact = exact
        self._helper: PointBasedSearch | None = None
        self._slices: Iterator[None] = iter(())
        rewards = exact.model.tables.reward
        discount = exact.discount
        self._applies = discount < 1 and not exact.pure
        tail_weight = discount**exact.horizon / (1 - discount) if self._applies else 0.0
        self._least_tail = tail_weight * float(rewards.min())
        self._most_tail = tail_weight * float(rewards.max())

    def keep_up(self) -> None:
        """Let the point-based search do its share of the work so far. Raises ``Stop`` if the bounds then meet."""
        self._work_until(_SHARE * (self._exact.budget.operations - _HEAD_START))
        if self._helper is not None and self.closed:
            raise Stop("closed")

    def finish_alone(self) -> None:
        """Go on for a while without the exact search."""
        self._work_until(self._operations + min(_ALONE, self._exact.budget.operations_left))

    @property
    def _operations(self) -> float:
        return 0 if self._helper is None else self._helper.budget.operations

    def _work_until(self, operations: float) -> None:
        width = self._most_tail - self._least_tail
        if not self._applies or operations <= self._operations or self._exact.gap <= width:
            return
        if self._helper is None:
            precision = max(width / 10, self._exact.tolerance / 2)
            budget = self._exact.budget.for_helper()
            self._helper = PointBasedSearch(self._exact.model, self._exact.discount, precision, budget)
            self._slices = self._helper.slices()
        with contextlib.suppress(Stop):  # That ends its slices. The exact search meets the same limits itself.
            for _ in self._slices:
                if self._operations >= operations:
                    break

    @property
    def _helper_values(self) -> np.ndarray:
        return np.array([-np.inf]) if self._helper is None else self._helper.game.values - self._most_tail

    @property
    def _helper_upper(self) -> float:
        return np.inf if self._helper is None else self._helper.upper - self._least_tail

    @property
    def lower(self) -> float:
        """What the better policy earns from its worst start, at least."""
        return max(self._exact.game.value, float(self._helper_values.min()))

    @property
    def upper(self) -> float:
        """No policy earns more from its worst start."""
        return min(self._exact.upper, self._helper_upper)

    @property
    def closed(self) -> bool:
        """Whether the bounds have met."""
        return self.upper - self.lower <= self._exact.tolerance

    @property
    def worst_case(self) -> np.ndarray:
        """The distribution over starts against which no policy earns more than ``upper``."""
        if self._helper is not None and self._helper_upper < self._exact.upper:
            return self._helper.worst_case
        return self._exact.worst_case

    def take_policy(self) -> tuple[Mixture, np.ndarray]:
        """The better policy, and what it earns from each start at least. This ends both searches."""
        if self._helper is not None and self._helper_values.min() > self._exact.game.value:
            return self._helper.take_mixture(), self._helper_values
        return self._exact.take_mixture(), self._exact.game.values
