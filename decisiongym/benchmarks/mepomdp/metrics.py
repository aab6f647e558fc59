"""The names of the metrics that give each start's return."""

from decisiongym.evaluation.scoring import Metrics

_PREFIX = "return_start_"


def start_metric(start: int) -> str:
    """The name of one start's expected return."""
    return f"{_PREFIX}{start}"


def start_metrics(metrics: Metrics) -> list[str]:
    """The names of all the starts' returns among these metrics, in the order of the starts."""
    count = sum(name.startswith(_PREFIX) for name in metrics)
    return [start_metric(start) for start in range(count)]
