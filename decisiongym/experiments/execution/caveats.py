"""What a reader must know to take a run's score for what it is."""

import json
from collections.abc import Sequence

from decisiongym.core.agent import Predictor
from decisiongym.core.errors import listed
from decisiongym.core.partner import Partner
from decisiongym.core.records import to_json
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.evaluation.doubts import changed_options
from decisiongym.experiments.execution.records import Trial

_LEARNED_ON_TEST = "The agent learned on the test split, so its score is not a held-out one."
_LONGEST_VALUE_SHOWN = 80  # Characters. A longer value is the content of a file.


def learning_warnings(task: Task) -> list[str]:
    """The warnings about an agent that learns on this task, and is then scored on its test split."""
    if task.options.split == "test":
        return [_LEARNED_ON_TEST]
    if not isinstance(task, TeamTask) or not isinstance(task.options.partners, dict):
        return []
    pools = task.options.partners
    met = {entry.digest for entry in pools[task.options.split] if isinstance(entry, Partner)}
    met_again = [entry.label for entry in pools["test"] if isinstance(entry, Partner) and entry.digest in met]
    if not met_again:
        return []
    return [f"The agent learned beside partners that it is also scored with: {listed(met_again)}."]


def tuning_warnings(trials: Sequence[Trial]) -> list[str]:
    """The warnings about an agent whose settings these trials chose."""
    errors = [trial["error"] for trial in trials if "error" in trial]
    if not errors:
        return []
    return [f"{len(errors)} of the {len(trials)} trials of the agent's search failed ({errors[0]})."]


def saved_agent_warnings(agent: Predictor, task: Task) -> list[str]:
    """The warnings about a saved agent that is scored on this task. Another library's file tells nothing."""
    saved_for = getattr(agent, "task", None)
    if not isinstance(saved_for, Task):
        return []
    if saved_for.name != task.name:
        return [f"The agent was saved for another task, {saved_for.name}, and is scored on {task.name}."]
    warnings = []
    differences = _differences(saved_for, task.for_agents())
    if differences:
        warnings.append(f"The agent was saved for other options: {'; '.join(differences)}.")
    if saved_for.options.split == "test":
        warnings.append(_LEARNED_ON_TEST)
    return warnings


def _differences(saved_for: Task, scored_on: Task) -> list[str]:
    """Words such as ``horizon = 3, not 5``, for each option that differs."""
    options = [task.to_record()["options"] for task in (saved_for, scored_on)]
    differences = []
    for name in changed_options(saved_for, scored_on):
        then, now = (json.dumps(to_json(values.get(name)), ensure_ascii=False) for values in options)
        is_short = max(len(then), len(now)) <= _LONGEST_VALUE_SHOWN
        differences.append(f"{name} = {then}, not {now}" if is_short else f"another value of {name}")
    return differences
