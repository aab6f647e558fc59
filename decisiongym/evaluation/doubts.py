"""What the caller of ``evaluate`` must know to take a score for what it is."""

import math
from collections.abc import Mapping

from decisiongym.core.agent import Agent, Predictor
from decisiongym.core.errors import InputError, listed
from decisiongym.core.partner import DEFAULT
from decisiongym.core.records import digest
from decisiongym.core.task import Task

_CHOSEN_WHEN_SCORING = ("split", "observation")


def doubts_about(agent: Predictor, task: Task, split: str, metrics: Mapping[str, float]) -> list[str]:
    """Return a sentence for each thing that makes a score on this split of the task mean less than it seems to."""
    doubts = []
    if not math.isfinite(metrics["score"]):
        doubts.append(f"The score is {metrics['score']}, and not a finite number.")
    made_for = getattr(agent, "task", None)
    learns = isinstance(agent, Agent) and type(agent).learn is not Agent.learn
    if not learns or not isinstance(made_for, Task):
        return doubts
    if made_for.name != task.name:
        return [*doubts, f"The agent was made for another task, {made_for.name}, and is scored on {task.name}."]
    changed = changed_options(made_for, task.for_agents())
    if changed:
        doubts.append(f"The agent was made for other values of the options {listed(changed)}.")
    if made_for.options.split == split != "train":
        doubts.append(f"The agent learns on the {split} split, so its score there is not a held-out one.")
    return doubts


def changed_options(made_for: Task, scored_on: Task) -> list[str]:
    """Return the names of the options that differ between two tasks of one id, but for those that scoring sets."""
    before = made_for.to_record()["options"]
    now = scored_on.to_record()["options"]
    return [name for name in now if name not in _CHOSEN_WHEN_SCORING and not _is_same(before.get(name), now[name])]


def _is_same(first: object, second: object) -> bool:
    # A task's own partners can be asked for by name, or by giving none.
    first, second = (None if isinstance(value, str) and value == DEFAULT else value for value in (first, second))
    try:
        return first is second or digest(first) == digest(second)
    except InputError:  # One is an object that has no record.
        return False
