"""The frontier of a set of mean rewards, where a policy may mix arms."""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import compiled
from decisiongym.envs.common.programs import Program, best_above_floors, best_margin, new_program

_TIE = 1e-9  # As a share of a reward's spread among the arms.


class Optimum(NamedTuple):
    """The best mixture under floors."""

    value: float
    mixture: np.ndarray
    prices: np.ndarray
    """What one more unit of each floor would cost."""


@compiled
def _margins(program: Program, count: int, levels: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(levels)):
        out[index] = best_margin(program, count, levels[index])


@compiled
def _best_above_floors(program: Program, floors: np.ndarray) -> bool:
    return best_above_floors(program, len(program.points), floors)


def margins(points: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each level, the most by which a mixture of the points can beat it in every reward at once."""
    program, out = new_program(*points.shape), np.zeros(len(levels))
    scale = float(np.abs(points).max()) or 1.0
    program.points[...] = points / scale
    _margins(program, len(points), np.ascontiguousarray(levels / scale), out)
    return out * scale


def frontier(means: np.ndarray) -> list[np.ndarray]:
    """The hull's undominated vertices. Each is given by the arms whose means lie there, since ties are common."""
    spread = np.ptp(means, axis=0)
    points = (means - means.min(axis=0)) / np.where(spread > _TIE * np.abs(means).max(axis=0), spread, np.inf)
    left, groups = np.argsort(-points.sum(axis=1), kind="stable"), []
    while len(left):  # What has the greatest sum is dominated by no single arm.
        beyond = points[left] - points[left[0]]
        groups.append(np.sort(left[(np.abs(beyond) <= _TIE).all(axis=1)]))
        left = left[(beyond > _TIE).any(axis=1)]
    leaders = points[[group[0] for group in groups]]
    return [
        group
        for index, group in enumerate(groups)
        if len(groups) == 1 or margins(np.delete(leaders, index, axis=0), leaders[[index]])[0] < -_TIE / 10
    ]


def gaps(means: np.ndarray) -> np.ndarray:
    """Δₐ = maxₚ minⱼ (p·μⱼ − μₐⱼ). It is 0 on the frontier, and for an arm that is only weakly dominated."""
    found = margins(means[[group[0] for group in frontier(means)]], means)
    return np.where(found > 1e-12 * np.abs(means).max(), found, 0.0)


def constrained_optimum(means: np.ndarray, floors: np.ndarray) -> Optimum | None:
    """The most of the first reward that a mixture earns above the floors (−∞ for none), if any meets them."""
    program, scales = new_program(*means.shape), np.maximum(np.abs(means).max(axis=0), 1e-300)
    program.points[...] = means / scales
    # The second try is for a floor that equals a mean, to rounding.
    if not any(_best_above_floors(program, floors / scales - allowance) for allowance in (0, 1e-12)):
        return None
    return Optimum(float(program.mixture @ means[:, 0]), program.mixture, program.weights * scales[0] / scales)
