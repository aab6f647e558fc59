"""The checks that every task must pass, ours and yours."""

import warnings
from collections.abc import Callable
from typing import Any

from decisiongym.conformance import parallel, single, vector
from decisiongym.conformance.case import Case, NotApplicableError
from decisiongym.core import registry
from decisiongym.core.errors import InputError
from decisiongym.core.importing import path_of
from decisiongym.core.task import Task

Check = Callable[[Case], None]

CHECKS: dict[str, Check] = {check.__name__: check for check in (*single.CHECKS, *vector.CHECKS, *parallel.CHECKS)}


def run_check(check: Check, case: Case) -> None:
    """Run one check. Warnings are errors, but for those that the id's registration or a vector reward explains."""
    with warnings.catch_warnings(action="error"):
        entry = registry.environments.get(case.task.name)
        warnings.filterwarnings("ignore", ".*is out of date")  # Gymnasium says so of every id with a later version.
        for pattern in entry.expected_warnings if entry else ():
            warnings.filterwarnings("ignore", f".*{pattern}")
        if case.task.reward_space is not None:  # Gymnasium's checkers know only scalar rewards.
            warnings.filterwarnings("ignore", r".*The reward returned by `step\(\)` must be a float")
        check(case)


def check_conformance(env_id: str | Task, **options: Any) -> dict[str, str]:
    """Run the checks that every bundled task passes.

    Args:
        env_id: An id, the import path of a task class, or a task.
        **options: The task's options, best such that episodes are short; and ``wrap``, to check it behind wrappers.

    Returns:
        For each check's name, ``"passed"``, or ``"skipped: "`` and the reason.

    Raises:
        AssertionError: Some checks fail. The message names each, with its cause.
        InputError: The id or an option is wrong, or the id is one of Gymnasium's own.
    """
    case = Case(env_id, options)
    if path_of(type(case.task)) in registry.external_tasks.values():
        raise InputError(f"{case.task.name} is no decisiongym task: use Gymnasium's own check_env")
    outcomes: dict[str, str] = {}
    failures: dict[str, Exception] = {}
    for name, check in CHECKS.items():
        try:
            run_check(check, case)
            outcomes[name] = "passed"
        except NotApplicableError as reason:
            outcomes[name] = f"skipped: {reason}"
        except Exception as error:
            failures[name] = error
    if failures:
        first_failure = next(iter(failures.values()))
        raise AssertionError(_describe_failures(case.task, failures)) from first_failure
    return outcomes


def _describe_failures(task: Task, failures: dict[str, Exception]) -> str:
    lines = [f"{task!r} fails these checks:"]
    for name, error in failures.items():
        lines.append(f"  {name.replace('_', ' ')}: {type(error).__name__}: {error!s:.300}")
    return "\n".join(lines)
