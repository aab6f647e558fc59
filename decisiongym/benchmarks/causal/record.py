"""A causal bandit's answers as JSON values, from which the figures are drawn without the task."""

from typing import Any, NotRequired, TypedDict

import numpy as np

from decisiongym.core.records import to_json
from decisiongym.envs.causal.bandit import CausalBandit
from decisiongym.envs.causal.structure import Value


class ArmsRecord(TypedDict):
    """What ``decisiongym arms --json`` prints, and a comparison stores as the details of its reference."""

    graph: dict[str, Any]
    """The arguments of ``CausalGraph``."""
    rewards: list[str]
    reward_labels: NotRequired[list[str]]
    """The rewards with their factors. Older comparisons lack them."""
    manipulable: list[str]
    floors: dict[str, float]
    sets: list[list[str]]
    arms: list[dict[str, Value]]
    names: list[str]
    """The name of each arm."""
    means: list[list[float]]
    gaps: list[float]
    frontier: list[int]
    """The arms that lie at an undominated vertex of the hull."""


def arms_record(task: CausalBandit) -> ArmsRecord:
    """The record of a task that shows its answers."""
    floors = {name: floor for name, floor in zip(task.reward_names, task.floors, strict=True) if np.isfinite(floor)}
    return to_json(
        {
            "graph": task.graph,
            "rewards": task.reward_names,
            "reward_labels": task.reward_labels,
            "manipulable": task.manipulable,
            "floors": floors,
            "sets": task.sets,
            "arms": task.arms,
            "names": [task.arm_name(arm) for arm in range(len(task.arms))],
            "means": task.means,
            "gaps": task.gaps,
            "frontier": sorted(arm for vertex in task.frontier for arm in vertex),
        }
    )
