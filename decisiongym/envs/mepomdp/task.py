"""What all tasks of this setting share: a model, a horizon and a discount."""

import functools
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.errors import InputError
from decisiongym.core.options import Probability, option
from decisiongym.core.task import Form, Rules, Task, TaskOptions, View
from decisiongym.envs.common.tabular.limits import MOST_STEPS
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp import rules

Horizon = Annotated[int, Field(ge=1, le=MOST_STEPS)]
HORIZON_DOC = "Actions in an episode."


@dataclass(frozen=True)
class ModelOptions(TaskOptions):
    observation: str = option("symbol", "`symbol`, the model's observation, or the privileged `state`.")
    horizon: Horizon = option(10, HORIZON_DOC)
    discount: Probability | None = option(None, "For scores and solvers. None: the file's, or 1.")


class ModelTask(Task):
    """A multi-environment POMDP. A subclass says which model."""

    Options: ClassVar[type[ModelOptions]] = ModelOptions
    setting = "mepomdp"
    hides_rewards = True
    info_fields = ("start",)

    @abstractmethod
    def build_model(self) -> Model:
        """The model that the options describe."""

    def prepare(self) -> None:
        self.model = self.build_model()
        self.horizon = self.options.horizon
        self.discount = self.model.discount_or(self.options.discount)
        self.action_space = spaces.Discrete(len(self.model.actions))

    @functools.cached_property
    def rules(self) -> Rules:
        return rules.rules_of(self.model, self.horizon)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        return {
            "symbol": Form(spaces.Discrete(len(self.model.observations) + 1), rules.observe_symbol),
            "state": Form(spaces.Discrete(len(self.model.states)), rules.observe_state, privileged=True),
        }

    def arrange(self, states: np.ndarray, chosen: np.ndarray, options: Mapping[str, Any]) -> None:
        if options.get("start") is None:
            return
        start, count = np.asarray(options["start"]), len(self.model.start_names)
        shaped = start.dtype.kind in "iu" and start.shape in ((), chosen.shape)
        if not shaped or start.min() < 0 or start.max() >= count:
            raise InputError(
                f"start = {options['start']!r:.60}: give a position in the list of starts, "
                f"0 to {count - 1}, or one for each lane"
            )
        states["request"][chosen] = np.broadcast_to(start, chosen.shape)[chosen].astype(np.int32) + 1

    def view(self) -> View:
        from decisiongym.envs.mepomdp.views.belief import BeliefView

        return BeliefView(self)


def require_model_task(task: Task, user: str) -> ModelTask:
    """``task``, if it is of this setting."""
    if not isinstance(task, ModelTask):
        raise InputError(f"{user} is for multi-environment POMDPs, and {task.name} is not one")
    return task
