"""What a task, an agent or a score of your own is made of. The guides are docs/your-own-task.md and docs/agents.md."""

from decisiongym.conformance import check_conformance
from decisiongym.core import registry
from decisiongym.core.errors import InputError
from decisiongym.core.events import EventCounter
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, Lane, lane_type, stored
from decisiongym.core.options import option
from decisiongym.core.reference import Reference
from decisiongym.core.streams import below, uniform, uniforms
from decisiongym.core.task import Form, Rules, Task, TaskOptions
from decisiongym.core.team import TeamOptions, TeamTask
from decisiongym.evaluation.scoring import Evaluation
from decisiongym.wrappers.adapters.registration import register_task

__all__ = [
    "RUNNING",
    "TERMINATED",
    "Evaluation",
    "EventCounter",
    "Form",
    "Lane",
    "Reference",
    "Rules",
    "Task",
    "TaskOptions",
    "TeamOptions",
    "TeamTask",
    "below",
    "check_conformance",
    "kernel",
    "lane_type",
    "option",
    "register_agent",
    "register_evaluation",
    "register_task",
    "stored",
    "uniform",
    "uniforms",
]


def register_agent(name: str, agent: type) -> None:
    """Give an agent class of your own a name, which then works on every task wherever a bundled agent's does.

    The name reaches the workers of ``compare``, also for a class that a script or a notebook defines. Registering
    the same class under the same name again does no harm.

    Args:
        name: Letters, digits, ``-``, ``_`` and ``.``. Letter case does not count.
        agent: A class with a ``predict`` method, which is called as ``agent(task, seed, **settings)``.

    Raises:
        InputError: The name is taken or malformed, the class has another name already, or it is no agent class.
    """
    if not (isinstance(agent, type) and callable(getattr(agent, "predict", None))):
        raise InputError(f"{agent!r:.60} is not an agent class: it must be a class with a predict method")
    registry.register_users_agent(name, agent)


def register_evaluation(setting: str, evaluation: type[Evaluation]) -> None:
    """Have ``evaluate``, ``train`` and ``compare`` score some tasks of your own with this Evaluation.

    It reaches the workers of ``compare``, also if a script or a notebook defines it. Registering the same class for
    the same setting again does no harm.

    Args:
        setting: The name that those tasks have as their class attribute ``setting``.
        evaluation: A subclass of ``Evaluation``.

    Raises:
        InputError: The setting has another Evaluation already, or the class is no Evaluation.
    """
    if not (isinstance(evaluation, type) and issubclass(evaluation, Evaluation)):
        raise InputError(f"{evaluation!r:.60} is not an Evaluation class")
    registry.register_users_evaluation(setting, evaluation)
