"""The checks that every task must pass, ours and yours."""

import warnings
from collections.abc import Callable
from typing import Any

from decisiongym.conformance import parallel, single, vector
from decisiongym.conformance.case import Case, NotApplicableError
from decisiongym.core import registry
from decisiongym.core.errors import InputError
from decisiongym.core.task import Task

Check = Callable[[Case], None]

CHECKS: dict[str, Check] = {check.__name__: check for part in (single, vector, parallel) for check in part.CHECKS}


def run_check(check: Check, case: Case) -> None:
    """Warnings are errors, but for those that the id's registration expects."""
    with warnings.catch_warnings(action="error"):
        entry = registry.environments.get(case.task.name)
        for pattern in entry.expected_warnings if entry else ():
            warnings.filterwarnings("ignore", f".*{pattern}")
        check(case)


def check_conformance(env_id: str | Task, **options: Any) -> dict[str, str]:
    """Run every check, and raise an ``AssertionError`` that names each one that fails.

    Returns "passed", or why it was skipped, for each. Choose ``options`` under which episodes are short.
    """
    case, outcomes, failures = Case(env_id, options), {}, {}
    if type(case.task).engine is not Task.engine:
        raise InputError(f"{case.task.name} is no decisiongym task: use Gymnasium's own check_env")
    for name, check in CHECKS.items():
        try:
            run_check(check, case)
            outcomes[name] = "passed"
        except NotApplicableError as reason:
            outcomes[name] = f"skipped: {reason}"
        except Exception as error:
            failures[name] = error
    if failures:
        lines = [
            f"  {name.replace('_', ' ')}: {type(error).__name__}: {error!s:.300}" for name, error in failures.items()
        ]
        raise AssertionError("\n".join([f"{case.task!r} fails these checks:", *lines])) from next(
            iter(failures.values())
        )
    return outcomes
