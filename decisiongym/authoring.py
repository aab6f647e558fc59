"""What a task of your own is made of. The guide is docs/your-own-task.md."""

from decisiongym.conformance import check_conformance
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, lane_type
from decisiongym.core.options import option
from decisiongym.core.streams import below, uniform
from decisiongym.core.task import Form, Rules, Task, TaskOptions
from decisiongym.core.team import TeamOptions, TeamTask
from decisiongym.wrappers.adapters.registration import register_task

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
