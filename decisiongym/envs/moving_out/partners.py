"""The default partners: planners, whose styles come from a separate region for each split.

Training partners are quick and obliging, and lean left. Held-out ones are slower, more stubborn and less helpful,
hesitate, and lean right; the validation region lies between the two on every axis.
"""

from decisiongym.core.team import Pools

_AXES = ("speed", "clearance", "order", "side", "route", "lead", "helpfulness", "delay", "noise")
_STYLES = {
    "train": {
        "plain": (1.0, 0.04, 0.0, 0.0, 0.0, 0.5, 0.8, 0, 0.02),
        "eager": (1.0, 0.03, -0.5, -0.4, -0.3, 0.3, 1.0, 0, 0.03),
        "gentle": (0.85, 0.05, -0.2, -0.2, 0.0, 0.1, 0.9, 1, 0.02),
        "left-handed": (0.95, 0.04, 0.0, -0.8, -0.6, 0.4, 0.7, 0, 0.05),
        "tidy": (0.9, 0.05, -0.8, 0.0, -0.2, 0.2, 0.8, 1, 0.04),
        "loose": (0.9, 0.03, -0.3, -0.5, -0.4, 0.5, 0.7, 1, 0.06),
    },
    "validation": {
        "steady": (0.8, 0.06, 0.2, 0.3, 0.2, 0.6, 0.6, 2, 0.07),
        "curious": (0.78, 0.055, 0.3, 0.2, 0.3, 0.65, 0.5, 3, 0.08),
    },
    "test": {
        "slow": (0.6, 0.07, 0.4, 0.5, 0.4, 0.7, 0.4, 4, 0.09),
        "stubborn": (0.75, 0.07, 0.6, 0.8, 0.8, 1.0, 0.3, 4, 0.09),
        "loner": (0.75, 0.08, 1.0, 0.6, 0.5, 0.8, 0.0, 5, 0.1),
        "dreamy": (0.7, 0.09, 0.5, 1.0, 0.6, 0.7, 0.4, 8, 0.15),
    },
}


def _planner(label: str, style: tuple[float, ...]) -> dict[str, object]:
    """A partner's table: the agent's name, its label, and its settings."""
    settings = dict(zip(_AXES, style, strict=True))
    return {"name": "planner", "label": label, **settings}


POOLS: Pools = {
    split: tuple(_planner(label, style) for label, style in styles.items()) for split, styles in _STYLES.items()
}
