"""The matrix game between the plans found so far and the adversary."""

from typing import Any

import highspy
import numpy as np

_LARGEST_PAYOFF = 1e4  # Larger ones are scaled down, to stay within HiGHS's absolute tolerances.
_OPTIONS = {
    "output_flag": False,
    "presolve": "off",
    "simplex_strategy": 4,  # Primal, since a new column leaves the last basis feasible.
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}


class Game:
    """Maximise v over mixtures λ of the plans, subject to Σⱼ λⱼ·payoffⱼ ≥ v at every start.

    With ``pure`` there is no mixing: the answer is the one plan whose worst start is best.
    """

    def __init__(self, starts: int, scale: float, pure: bool) -> None:
        self.plans: list[int] = []
        self._matrix = np.zeros((0, starts))
        self.mixture = np.zeros(0)
        """Over the first of ``plans``; any later ones are not played."""
        self.values = np.full(starts, -np.inf)
        """What that mixture earns from each start."""
        self.weights = np.full(starts, 1 / starts)
        """The adversary's best answer to the plans so far."""
        self._unit = max(scale / _LARGEST_PAYOFF, 1.0)
        self._rows = np.arange(starts + 1, dtype=np.int32)
        self._highs = None if pure or starts == 1 else self._program(starts)

    def _program(self, starts: int) -> Any:
        highs, infinity = highspy.Highs(), highspy.kHighsInf
        for name, value in _OPTIONS.items():
            highs.setOptionValue(name, value)
        lower, upper = np.append(np.zeros(starts), 1.0), np.append(np.full(starts, infinity), 1.0)
        highs.addRows(starts + 1, lower, upper, 0, np.zeros(starts + 1, np.int32), self._rows[:0], np.zeros(0))
        highs.addCol(-1.0, -infinity, infinity, starts, self._rows[:starts], np.full(starts, -1.0))
        return highs

    @property
    def value(self) -> float:
        """What the mixture earns from its worst start."""
        return float(self.values.min())

    def best_against(self, weights: np.ndarray) -> float:
        """The most that a known plan earns against this distribution over starts."""
        return float((self._matrix @ weights).max())

    def add(self, plans: Any, payoffs: np.ndarray) -> None:
        """Add plans, with a row of payoffs by start for each, and solve again."""
        self.plans += map(int, plans)
        self._matrix = np.concatenate([self._matrix, payoffs])
        if (solution := self._solve(payoffs)) is not None:
            self.mixture = _distribution(solution.col_value[1:])
            self.weights = _distribution(solution.row_dual[:-1])
            self.values = self.mixture @ self._matrix
        elif (worst := self._matrix.min(axis=1)).max() > self.value:
            self.mixture = (np.arange(len(worst)) == worst.argmax()).astype(float)
            self.values = self._matrix[worst.argmax()]
            self.weights = (np.arange(len(self.values)) == self.values.argmin()).astype(float)

    def _solve(self, payoffs: np.ndarray) -> Any:
        """None where there is no LP, or HiGHS fails on it. The last mixture then still is a true lower bound."""
        if (highs := self._highs) is None:
            return None
        column = np.ones(len(self._rows))
        for payoff in payoffs:
            column[:-1] = payoff / self._unit
            highs.addCol(0.0, 0.0, highspy.kHighsInf, len(column), self._rows, column)
        highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            # Nearly equal columns can defeat a warm start. The dual simplex from scratch is sturdier.
            highs.clearSolver()
            highs.setOptionValue("simplex_strategy", 1)
            highs.run()
            highs.setOptionValue("simplex_strategy", _OPTIONS["simplex_strategy"])
        return highs.getSolution() if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal else None


def _distribution(values: list[float]) -> np.ndarray:
    clipped = np.maximum(values, 0.0)
    return clipped / clipped.sum()
