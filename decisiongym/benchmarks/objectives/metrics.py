"""The names of the metrics that the figures are drawn from."""

import numpy as np

from decisiongym.evaluation.scoring import Metrics

MOST_DRAWN_OBJECTIVES = 3
_PREFIX = "return_weights_"


def return_metric(weights: int, objective: int) -> str:
    """The name of one objective's return under one row of the scored weights."""
    return f"{_PREFIX}{weights}_objective_{objective}"


def return_vectors(metrics: Metrics, objectives: int) -> np.ndarray:
    """The return vector under each row of the scored weights."""
    rows = sum(name.startswith(_PREFIX) for name in metrics) // objectives
    return np.array([[metrics[return_metric(row, column)] for column in range(objectives)] for row in range(rows)])


def outcome_metric(feature: int) -> str:
    """The name of a feature's long-run mean."""
    return f"outcome_{feature}"
