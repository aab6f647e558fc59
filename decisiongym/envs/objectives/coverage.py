"""The convex coverage set, by linear support (Cheng, 1988; Roijers et al., 2015)."""

import numpy as np
from scipy.spatial import HalfspaceIntersection

from decisiongym.core.errors import InputError
from decisiongym.core.limits import MOST_COUNT
from decisiongym.core.options import Count, Positive, checked
from decisiongym.core.task import Task
from decisiongym.envs.common import hull
from decisiongym.envs.objectives.multi_objective import require_multi_objective

MOST_OBJECTIVES = 6
MOST_VECTORS = 2000
_CORNER_DECIMALS = 9


def coverage_set(task: Task | str, tolerance: float = 1e-6, most_solves: int | None = None) -> np.ndarray:
    """Find return vectors among which one is optimal for any weights.

    The best utility among the vectors found so far is piecewise linear in the weights, and falls short of the optimum
    by most at one of its corners. So the model is solved at each new corner, until none gains.

    Args:
        task: A ``MultiObjective-v0`` task with up to 6 objectives.
        tolerance: The gain that is too small to count, as a share of the largest return.
        most_solves: Stop after this many corners, with the vectors that were found by then. A stochastic model may
            have thousands.

    Returns:
        The vectors as rows, sorted by the first objective.

    Raises:
        InputError: The task is of another kind, has more objectives, or needs more than 2,000 vectors.
    """
    planner = require_multi_objective(task, "coverage_set").planner
    tolerance = checked(Positive, tolerance, "tolerance")
    most_solves = checked(Count | None, most_solves, "most_solves") or MOST_COUNT
    count = len(planner.model.objectives)
    if count > MOST_OBJECTIVES:
        raise InputError(f"coverage_set takes up to {MOST_OBJECTIVES} objectives, and the model has {count}")
    vectors = np.array([planner.optimal_returns(weights) for weights in np.eye(count)])
    scale = float(np.abs(vectors).max()) or 1.0
    solved: set[tuple[float, ...]] = set()
    while unsolved := sorted(_corner_weights(vectors / scale) - solved)[: most_solves - len(solved)]:
        for corner in unsolved:
            weights = np.array(corner)
            returns = planner.optimal_returns(weights)
            if returns @ weights > (vectors @ weights).max() + tolerance * scale:
                vectors = np.vstack([vectors, returns])
            if len(vectors) > MOST_VECTORS:
                raise InputError(f"the coverage set has over {MOST_VECTORS:,} vectors: give a larger tolerance")
        solved.update(unsolved)
    vertices = vectors[[group[0] for group in hull.frontier(vectors)]]
    return vertices[np.lexsort(vertices.T[::-1])]


def _corner_weights(vectors: np.ndarray) -> set[tuple[float, ...]]:
    """The weights at the vertices of {(w, u): w in the simplex, u ≥ w·v for each vector v, and u under a ceiling}.

    The last weight is 1 minus the others, so the coordinates are the other weights and u. A row (a, b) of the
    halfspaces stands for a·x + b ≤ 0.
    """
    count = vectors.shape[1]
    if count == 1:
        return set()
    free = count - 1
    ceiling = vectors.max() + 2
    above_vectors = np.column_stack([vectors[:, :free] - vectors[:, [free]], -np.ones(len(vectors)), vectors[:, free]])
    non_negative = -np.eye(free, free + 2)
    sum_at_most_one = [*np.ones(free), 0, -1]
    under_ceiling = [*np.zeros(free), 1, -ceiling]
    halfspaces = np.vstack([above_vectors, non_negative, sum_at_most_one, under_ceiling])
    inside = np.append(np.full(free, 1 / count), ceiling - 1)
    # Q12 lets Qhull merge the nearly equal facets that nearly equal vectors give.
    corners = HalfspaceIntersection(halfspaces, inside, qhull_options="Qx Q12").intersections[:, :free]
    weights = np.column_stack([corners, 1 - corners.sum(axis=1)]).clip(0).round(_CORNER_DECIMALS)
    return {tuple(row) for row in weights.tolist()}
