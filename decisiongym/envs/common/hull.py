"""The frontier of a set of mean rewards, where a policy may mix arms. Means are arrays of (arms, rewards)."""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import compiled
from decisiongym.envs.common.programs import Program, best_above_floors, best_margin, new_program

_TIE = 1e-9  # Means this close count as equal, as a share of the reward's spread among the arms.
_ROUNDING = 1e-12  # As a share of the largest mean.


class Optimum(NamedTuple):
    """The best mixture of arms among those that meet the floors."""

    value: float
    """Its mean of the first reward."""
    mixture: np.ndarray
    prices: np.ndarray
    """What one more unit of each floor would cost."""


@compiled
def _margins(program: Program, levels: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(levels)):
        out[index] = best_margin(program, len(program.points), levels[index])


@compiled
def _best_above_floors(program: Program, floors: np.ndarray) -> bool:
    return best_above_floors(program, len(program.points), floors)


def margins(points: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each level, the most by which a mixture of the points can beat it in every reward at once."""
    scale = float(np.abs(points).max()) or 1.0
    program = new_program(*points.shape)
    program.points[...] = points / scale
    scaled_margins = np.zeros(len(levels))
    _margins(program, np.ascontiguousarray(levels / scale), scaled_margins)
    return scaled_margins * scale


def frontier(means: np.ndarray) -> list[np.ndarray]:
    """The hull's undominated vertices. Each is given by the arms whose means lie there, since ties are common."""
    spread = np.ptp(means, axis=0)
    varies = spread > _TIE * np.abs(means).max(axis=0)
    points = (means - means.min(axis=0)) / np.where(varies, spread, np.inf)
    groups = _pareto_groups(points)
    if len(groups) == 1:
        return groups

    candidates = points[[group[0] for group in groups]]
    vertices = []
    for index, group in enumerate(groups):
        others = np.delete(candidates, index, axis=0)
        (margin,) = margins(others, candidates[[index]])
        if margin < -_TIE / 10:  # No mixture of the others comes up to it.
            vertices.append(group)
    return vertices


def _pareto_groups(points: np.ndarray) -> list[np.ndarray]:
    """The points that no single point dominates, with equal ones grouped."""
    groups = []
    remaining = np.argsort(-points.sum(axis=1), kind="stable")
    while len(remaining):
        # The first has the greatest sum, so none of the rest dominates it.
        lead = points[remaining] - points[remaining[0]]
        tied = (np.abs(lead) <= _TIE).all(axis=1)
        groups.append(np.sort(remaining[tied]))
        remaining = remaining[(lead > _TIE).any(axis=1)]
    return groups


def gaps(means: np.ndarray) -> np.ndarray:
    """Each arm's gap Δₐ = maxₚ minⱼ (p·μⱼ − μₐⱼ), over mixtures p and rewards j.

    It is 0 on the frontier, and for an arm that is only weakly dominated.
    """
    vertices = means[[group[0] for group in frontier(means)]]
    unrounded = margins(vertices, means)
    return np.where(unrounded > _ROUNDING * np.abs(means).max(), unrounded, 0.0)


def constrained_optimum(means: np.ndarray, floors: np.ndarray) -> Optimum | None:
    """The mixture that earns the most of the first reward above the floors (−∞ for none), if any meets them."""
    scales = np.maximum(np.abs(means).max(axis=0), 1e-300)
    program = new_program(*means.shape)
    program.points[...] = means / scales
    for allowance in (0, _ROUNDING):  # The second try is for a floor that equals a mean, to rounding.
        if _best_above_floors(program, floors / scales - allowance):
            value = float(program.mixture @ means[:, 0])
            return Optimum(value, program.mixture, prices=program.weights * scales[0] / scales)
    return None
