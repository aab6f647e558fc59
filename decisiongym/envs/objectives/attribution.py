"""Kernel attribution: which objectives help or harm a target, when a policy is optimised for some of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.spatial.distance import cdist

from decisiongym.core.errors import InputError
from decisiongym.core.names import Names
from decisiongym.core.options import Positive, checked
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.envs.common.arrays import finite_array
from decisiongym.envs.objectives.multi_objective import require_multi_objective

_FOLDS = 5
_ROUNDING = 1e-9

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The similarity of each row of one array to each row of another."""


@dataclass(frozen=True, eq=False)
class Attribution:
    """What ``attribute`` found. A subset of the m objectives is a row of m zeros and ones."""

    subsets: np.ndarray
    """The subsets that were solved."""
    returns: np.ndarray
    """The target's return under the optimal policy of each."""
    ridge: float
    gamma: float

    def predict(self, subsets: ArrayLike) -> np.ndarray:
        """Estimate the target's return under the optimal policy of each of these subsets, without solving them.

        Raises:
            InputError: The subsets are not rows of m numbers.
        """
        rows = np.atleast_2d(finite_array(subsets, "subsets"))
        if rows.shape[1:] != self.subsets.shape[1:]:
            raise InputError(f"a subset is a row of {self.subsets.shape[1]} zeros and ones")
        return self._regress(self._gaussian, np.ones(len(self.subsets), bool), rows)

    @property
    def influence(self) -> np.ndarray:
        """By objective, how much the target is estimated to gain when it joins a solved subset that lacks it."""
        gains = np.zeros(self.subsets.shape[1])
        for objective in range(len(gains)):
            without = self.subsets[self.subsets[:, objective] == 0]
            joined = without + np.eye(len(gains))[objective]
            if len(without):
                gains[objective] = np.mean(self.predict(joined) - self.predict(without))
        return gains

    @property
    def rank_correlation(self) -> float:
        """Spearman's correlation of the returns with 5-fold cross-validated estimates. NaN if all are equal."""
        return self._held_out_correlation(self._gaussian)

    @property
    def linear_rank_correlation(self) -> float:
        """The same for a linear ridge regression, which is the baseline."""
        return self._held_out_correlation(self._linear)

    def _gaussian(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.exp(-self.gamma * cdist(first, second, "sqeuclidean"))

    @staticmethod
    def _linear(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return 1 + first @ second.T

    def _regress(self, kernel: Kernel, fitted: np.ndarray, queries: np.ndarray) -> np.ndarray:
        """Fit the subsets that ``fitted`` marks around their mean return, and estimate the queries."""
        subsets = self.subsets[fitted]
        mean = self.returns[fitted].mean()
        gram = kernel(subsets, subsets) + self.ridge * np.eye(len(subsets))
        return mean + kernel(queries, subsets) @ np.linalg.solve(gram, self.returns[fitted] - mean)

    def _held_out_correlation(self, kernel: Kernel) -> float:
        from scipy.stats import spearmanr

        if np.ptp(self.returns) <= _ROUNDING * np.abs(self.returns).max():
            return float("nan")
        folds = np.arange(len(self.subsets)) % _FOLDS
        estimates = np.zeros(len(folds))
        for fold in np.unique(folds):
            held_out = folds == fold
            estimates[held_out] = self._regress(kernel, ~held_out, self.subsets[held_out])
        return float(spearmanr(estimates, self.returns).statistic)


def attribute(
    task: Task | str, target: int | str, subsets: int = 200, *, seed: int = 0, ridge: float = 0.1, gamma: float = 0.1
) -> Attribution:
    """Model how a target's return depends on the objectives that a policy is optimised for.

    Each sampled subset S is solved with equal weights on its members. The target's returns are then fitted by ridge
    regression with the kernel exp(−γ‖S − S′‖²).

    Args:
        task: A ``MultiObjective-v0`` task with two or more objectives.
        target: The objective whose return is explained, by index or name.
        subsets: How many distinct, non-empty subsets to solve. If there are fewer, all are solved.
        seed: The seed of the sample.
        ridge: The regression's penalty.
        gamma: The kernel's γ.

    Returns:
        The fit, with each objective's ``influence`` and a held-out ``rank_correlation``.

    Raises:
        InputError: The task is of another kind or has one objective, or an argument is wrong.
    """
    planner = require_multi_objective(task, "attribute").planner
    objectives = planner.model.objectives
    if len(objectives) < 2:
        raise InputError("attribute needs two or more objectives, and the model has one")
    target = Names("objective", objectives).index(target)
    count = checked(Annotated[int, Field(ge=3)], subsets, "subsets")
    ridge = checked(Positive, ridge, "ridge")
    gamma = checked(Positive, gamma, "gamma")

    rng = np.random.default_rng(derive_seed(seed, "subsets"))
    codes = rng.permutation(np.arange(1, 2 ** len(objectives)))[:count]
    members = (codes[:, None] >> np.arange(len(objectives)) & 1).astype(np.float64)
    returns = np.array([planner.optimal_returns(row / row.sum())[target] for row in members])
    return Attribution(members, returns, ridge, gamma)
