"""The matrix game between the plans found so far and the adversary."""

import highspy
import numpy as np

from decisiongym.agents.mepomdp.solvers.plans import Mixture, compact

_LARGEST_PAYOFF = 1e4  # Larger ones are scaled down, to stay within HiGHS's absolute tolerances.
_DUAL_SIMPLEX = 1
_PRIMAL_SIMPLEX = 4
_HIGHS_OPTIONS = {
    "output_flag": False,
    "presolve": "off",
    "simplex_strategy": _PRIMAL_SIMPLEX,  # A new column leaves the last basis feasible.
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}


class Game:
    """Finds the mixture of the known plans whose worst start is best.

    Args:
        starts: The number of starts.
        scale: No payoff is further from 0.
        pure: Whether mixing is forbidden. The answer is then the one plan whose worst start is best.
    """

    def __init__(self, starts: int, scale: float, pure: bool) -> None:
        self.plans: list[int] = []
        self.mixture = np.zeros(0)
        """The probabilities of the first of ``plans``. Any later ones are not played."""
        self.values = np.full(starts, -np.inf)
        """What that mixture earns from each start."""
        self.weights = np.full(starts, 1 / starts)
        """The distribution over starts that is the adversary's best response to the plans so far."""
        self._payoffs = np.zeros((0, starts))
        self._scale = scale
        self._program = None if pure or starts == 1 else _MaximinProgram(starts, scale)

    @property
    def value(self) -> float:
        """What the mixture earns from its worst start."""
        return float(self.values.min())

    def best_against(self, weights: np.ndarray) -> float:
        """The most that a known plan earns against this distribution over starts."""
        return float((self._payoffs @ weights).max())

    def add(self, plans: np.ndarray, payoffs: np.ndarray) -> None:
        """Add plans, with a row of payoffs by start for each, and solve again."""
        self.plans += plans.tolist()
        self._payoffs = np.concatenate([self._payoffs, payoffs])
        if self._program is not None:
            self._program.add_plans(payoffs)
            if self._program.solve():
                self.mixture, self.weights = self._program.strategies()
                self.values = self.mixture @ self._payoffs
                return
        # Where HiGHS has failed, the last mixture still is a true lower bound.
        self._take_best_plan_if_better()

    def drop_idle_plans(self, newest: int) -> None:
        """Keep only the plans that are played, and so many of the newest."""
        mixture = np.zeros(len(self.plans))
        mixture[: len(self.mixture)] = self.mixture
        kept = np.flatnonzero((mixture > 0) | (np.arange(len(mixture)) >= len(mixture) - newest))
        self.plans = [self.plans[index] for index in kept]
        self.mixture = mixture[kept]
        self._payoffs = self._payoffs[kept]
        if self._program is not None:
            self._program = _MaximinProgram(len(self.values), self._scale)
            self._program.add_plans(self._payoffs)

    def take_mixture(self, cells: np.ndarray, used_cells: int) -> Mixture:
        """The policy, with only the cells that it reaches. That moves the cells, which are of no use afterwards."""
        played = np.flatnonzero(self.mixture)
        roots = np.array(self.plans, np.int32)[played]
        kept = compact(cells, used_cells, roots, np.zeros(used_cells, np.int32))
        return Mixture(cells[:kept].copy(), roots, self.mixture[played])

    def _take_best_plan_if_better(self) -> None:
        worst_payoffs = self._payoffs.min(axis=1)
        best = worst_payoffs.argmax()
        if worst_payoffs[best] > self.value:
            self.mixture = point_mass(best, len(self.plans))
            self.values = self._payoffs[best]
            self.weights = point_mass(self.values.argmin(), len(self.values))


class _MaximinProgram:
    """The LP: maximise v over mixtures λ of the plans, subject to Σⱼ λⱼ·payoffⱼ ≥ v at every start.

    There is a row for each start, and a last one for Σⱼ λⱼ = 1. The first column is v, and the others are the plans.
    """

    def __init__(self, starts: int, scale: float) -> None:
        self._unit = max(scale / _LARGEST_PAYOFF, 1.0)
        self._rows = np.arange(starts + 1, dtype=np.int32)
        self._highs = highspy.Highs()
        for name, value in _HIGHS_OPTIONS.items():
            self._highs.setOptionValue(name, value)
        infinity = highspy.kHighsInf
        lower = np.append(np.zeros(starts), 1.0)
        upper = np.append(np.full(starts, infinity), 1.0)
        no_entries = (0, np.zeros(starts + 1, np.int32), np.zeros(0, np.int32), np.zeros(0))
        self._highs.addRows(starts + 1, lower, upper, *no_entries)
        # HiGHS minimises, so the cost of v is −1.
        self._highs.addCol(-1.0, -infinity, infinity, starts, self._rows[:starts], np.full(starts, -1.0))

    def add_plans(self, payoffs: np.ndarray) -> None:
        """Add a column for each row of payoffs."""
        column = np.ones(len(self._rows))
        for by_start in payoffs:
            column[:-1] = by_start / self._unit
            self._highs.addCol(0.0, 0.0, highspy.kHighsInf, len(column), self._rows, column)

    def solve(self) -> bool:
        """Solve, starting from the last basis. Returns whether HiGHS found the optimum."""
        self._highs.run()
        if not self._is_optimal():
            # Nearly equal columns can defeat a warm start. The dual simplex from scratch is sturdier.
            self._highs.clearSolver()
            self._highs.setOptionValue("simplex_strategy", _DUAL_SIMPLEX)
            self._highs.run()
            self._highs.setOptionValue("simplex_strategy", _PRIMAL_SIMPLEX)
        return self._is_optimal()

    def strategies(self) -> tuple[np.ndarray, np.ndarray]:
        """The optimal distributions over the plans and over the starts."""
        solution = self._highs.getSolution()
        return _distribution(solution.col_value[1:]), _distribution(solution.row_dual[:-1])

    def _is_optimal(self) -> bool:
        return self._highs.getModelStatus() == highspy.HighsModelStatus.kOptimal


def point_mass(index: int | np.integer, size: int) -> np.ndarray:
    """The distribution over ``size`` items that is certain of one."""
    distribution = np.zeros(size)
    distribution[index] = 1.0
    return distribution


def _distribution(values: list[float]) -> np.ndarray:
    """The LP's values without their rounding errors: none is negative, and they sum to 1."""
    clipped = np.maximum(values, 0.0)
    return clipped / clipped.sum()
