"""What all tasks of this setting share: a model, a horizon and a discount."""

import functools
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from gymnasium import spaces
from pydantic import Field
from typing_extensions import TypeVar

from decisiongym.core.errors import InputError
from decisiongym.core.options import Probability, option
from decisiongym.core.task import Form, Rules, Task, TaskOptions, View
from decisiongym.envs.common.tabular.limits import MOST_STEPS
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp import rules

Horizon = Annotated[int, Field(ge=1, le=MOST_STEPS)]
HORIZON_DOC = "The number of actions in an episode."


@dataclass(frozen=True)
class ModelOptions(TaskOptions):
    """The options of every multi-environment POMDP."""

    observation: str = option(
        "symbol", "The observation form: `symbol`, the model's observation, or the privileged `state`."
    )
    horizon: Horizon = option(10, HORIZON_DOC)
    discount: Probability | None = option(
        None, "The discount that scores and solvers use. None: the model's, which is its file's or 1."
    )


ModelOptionsT = TypeVar("ModelOptionsT", bound=ModelOptions, default=ModelOptions, covariant=True)


class ModelTask(Task[ModelOptionsT]):
    """A multi-environment POMDP. A subclass says which model."""

    Options: ClassVar[type[ModelOptions]] = ModelOptions
    setting = "mepomdp"
    hides_rewards = True
    info_fields = ("start",)

    model: Model
    discount: float
    """The discount that scores and solvers use. The rewards of ``step`` are not discounted."""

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
        start = np.asarray(options["start"])
        start_count = len(self.model.start_names)
        well_formed = start.dtype.kind in "iu" and start.shape in ((), chosen.shape)
        if not well_formed or start.min() < 0 or start.max() >= start_count:
            raise InputError(
                f"start = {options['start']!r:.60}: give a position in the list of starts, "
                f"0 to {start_count - 1}, or one for each lane"
            )
        states["request"][chosen] = np.broadcast_to(start, chosen.shape)[chosen].astype(np.int32) + 1

    def view(self) -> View:
        from decisiongym.envs.mepomdp.views.belief import BeliefView

        return BeliefView(self.model, self.horizon, self.discount)


def require_model_task(task: Task, needed_by: str) -> ModelTask:
    """``task``, if it is of this setting. Otherwise it raises an ``InputError`` that names ``needed_by``."""
    if not isinstance(task, ModelTask):
        raise InputError(f"{needed_by} is for multi-environment POMDPs, and {task.name} is not one")
    return task
