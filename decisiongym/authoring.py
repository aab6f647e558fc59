"""What a task of your own is made of. The guide is docs/your-own-task.md."""

from decisiongym.conformance import check_conformance
from decisiongym.core.kernels import kernel
from decisiongym.core.options import option
from decisiongym.core.registry import register_task
from decisiongym.core.streams import below, uniform
from decisiongym.core.task import RUNNING, TERMINATED, Form, Rules, Task, TaskOptions, lane_type
from decisiongym.core.team import TeamOptions, TeamTask

__all__ = [
    "RUNNING",
    "TERMINATED",
    "Form",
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
    "register_task",
    "uniform",
]
