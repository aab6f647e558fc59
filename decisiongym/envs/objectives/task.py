"""What the two tasks share: a model, which is a preset's or the user's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, cast

import numpy as np
from gymnasium import spaces
from pydantic import Field
from typing_extensions import TypeVar

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.options import option
from decisiongym.core.task import Task, TaskOptions
from decisiongym.envs.common.tabular.limits import MOST_STEPS
from decisiongym.envs.objectives.model import Model
from decisiongym.envs.objectives.presets import PRESETS, Board, Preset, preset
from decisiongym.envs.objectives.rules import ObjectivesParams

Horizon = Annotated[int, Field(ge=1, le=MOST_STEPS)]
ModelSource = str | Model | Mapping[str, Any]
"""A preset's name, a model, or a model's record."""

_OWN_DISCOUNT = 0.99
_OWN_HORIZON = 100


@dataclass(frozen=True)
class VectorOptions(TaskOptions):
    """The options of both tasks."""

    vector_reward: bool = option(False, "Whether to return the rewards as a vector, as MO-Gymnasium does.")


OptionsT = TypeVar("OptionsT", bound=VectorOptions, default=VectorOptions, covariant=True)


class VectorTask(Task[OptionsT]):
    """A task on a tabular model with a reward vector. A subclass calls ``adopt`` in ``prepare``."""

    Options: ClassVar[type[VectorOptions]] = VectorOptions
    info_fields = ("vector_reward",)
    frames_per_second = 4

    model: Model
    board: Board
    """Where the view draws the states."""

    @property
    def params(self) -> ObjectivesParams:
        """The parameters of its rules, for an agent that samples inside a compiled loop of its own."""
        return cast(ObjectivesParams, self.rules.params)

    def open_model(self, source: ModelSource) -> Preset:
        """The preset that the option ``model`` names, or the user's model with the defaults for such."""
        if isinstance(source, str):
            if source.lower() not in PRESETS:
                raise InputError(f"{unknown_name('preset', source, PRESETS)}; or a Model")
            return preset(source.lower())
        model = Model.from_record(source) if isinstance(source, Mapping) else source
        if not isinstance(model, Model):
            raise InputError(f"model is a preset's name or a decisiongym.envs.objectives.Model, not {source!r:.60}")
        self.loaded["model"] = model
        return Preset(model, _OWN_DISCOUNT, _OWN_HORIZON, Board(places=()))

    def adopt(self, chosen: Preset) -> None:
        """Take the model and its board, and set the spaces that follow from them."""
        self.model = chosen.model
        self.board = chosen.board
        self.action_space = spaces.Discrete(self.model.action_count)
        if self.options.vector_reward:
            low, high = self.model.reward_bounds()
            self.reward_space = spaces.Box(low, np.where(high > low, high, low + 1), dtype=np.float64)
