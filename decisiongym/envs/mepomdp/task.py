"""What all tasks of this setting share: a model, a horizon and a discount."""

import functools
import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces
from pydantic import BeforeValidator, Field
from typing_extensions import TypeVar

from decisiongym.core.errors import InputError
from decisiongym.core.options import Probability, option
from decisiongym.core.task import Form, Rules, Task, TaskOptions, View
from decisiongym.envs.common.tabular.limits import MOST_STEPS
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp import rules

_TAIL_SHARE = 1e-3  # Of the range of returns, where an episode without a horizon is truncated.


def _spell_infinity(horizon: object) -> object:
    """``math.inf`` as the word, which JSON can hold."""
    is_word = isinstance(horizon, str) and horizon.lower() in ("inf", "infinity")
    return "inf" if is_word or (isinstance(horizon, float) and horizon == math.inf) else horizon


Horizon = Annotated[Annotated[int, Field(ge=1, le=MOST_STEPS)] | Literal["inf"], BeforeValidator(_spell_infinity)]
HORIZON_DOC = (
    "The number of actions in an episode. `inf` needs a discount below 1, and truncates an episode once the rest "
    "could change its return by less than a thousandth of the range."
)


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
        self.discount = self.model.discount_or(self.options.discount)
        self.horizon = _truncation(self.discount) if self.options.horizon == "inf" else self.options.horizon
        self.action_space = spaces.Discrete(len(self.model.actions))

    @property
    def is_endless(self) -> bool:
        """Whether the problem has no horizon. ``horizon`` is then the step at which episodes are truncated."""
        return self.options.horizon == "inf"

    @functools.cached_property
    def rules(self) -> Rules:
        # The simulator truncates an episode that the rules have not ended by the task's horizon.
        return rules.rules_of(self.model, self.horizon + 1 if self.is_endless else self.horizon)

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


def _truncation(discount: float) -> int:
    """The first step after which the discounted tail is under ``_TAIL_SHARE`` of the range of returns."""
    if discount == 1:
        raise InputError(
            "the horizon 'inf' needs a discount below 1, since the sum of rewards may otherwise have no limit. "
            "The discount here is 1: give another, such as 0.95"
        )
    steps = math.floor(math.log(_TAIL_SHARE) / math.log(discount)) + 1 if discount else 1
    if steps > MOST_STEPS:
        raise InputError(f"a discount of {discount} needs episodes of {steps:,} steps, and the limit is {MOST_STEPS:,}")
    return steps


def require_model_task(task: Task, needed_by: str) -> ModelTask:
    """``task``, if it is of this setting. Otherwise it raises an ``InputError`` that names ``needed_by``."""
    if not isinstance(task, ModelTask):
        raise InputError(f"{needed_by} is for multi-environment POMDPs, and {task.name} is not one")
    return task
