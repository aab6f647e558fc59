"""``Bird-v0``: protect a population whose response the experts dispute."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from decisiongym.core.options import Natural, option
from decisiongym.core.streams import derive_keys, new_streams, uniforms
from decisiongym.core.task import View
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.task import HORIZON_DOC, Horizon, ModelOptions, ModelTask

_PAY_PER_LEVEL, _COST_OF_ACTING = 5.0, 5.0


@dataclass(frozen=True)
class BirdOptions(ModelOptions):
    horizon: Horizon = option(8, HORIZON_DOC)
    levels: Annotated[int, Field(ge=2, le=200)] = option(3, "Population levels.")
    actions: Annotated[int, Field(ge=2, le=50)] = option(3, "Actions, of which the first does nothing.")
    experts: Annotated[int, Field(ge=1, le=100)] = option(3, "Experts, each an environment.")
    model_seed: Natural = option(0, "Draws the effects, and each expert's view of them.")


def bird(options: BirdOptions) -> Model:
    """The union of the experts' models."""
    levels, actions = options.levels, options.actions
    stream = new_streams(derive_keys(options.model_seed, "bird", 1))
    # Gaps between sorted uniform draws are uniform over the distributions on (down, stay, up).
    effects = np.diff(np.sort(uniforms(stream, 2 * actions).reshape(actions, 2)), prepend=0, append=1)
    level = np.arange(levels)
    transitions = np.zeros((actions, levels, levels))
    for change, chance in zip((-1, 0, 1), effects.T, strict=True):
        transitions[:, level, np.clip(level + change, 0, levels - 1)] += chance[:, None]
    rewards = _PAY_PER_LEVEL * level - _COST_OF_ACTING * (np.arange(actions) > 0)[:, None]
    orders: list[list[int]] = []
    experts: list[Model] = []
    while len(experts) < options.experts:
        order = np.argsort(uniforms(stream, actions)[0]).tolist()
        if order in orders and len(orders) < math.factorial(actions):
            continue  # Experts repeat one another only once every view is taken.
        orders.append(order)
        high = np.sort(uniforms(stream, levels)[0])
        high[[0, -1]] = 0, 1
        experts.append(
            Model(
                transitions[order],
                np.tile(np.stack([1 - high, high], axis=1), (actions, 1, 1)),
                rewards,
                initial_states=[0],
                states=[f"level-{index}" for index in level],
                actions=["wait", *(f"measure-{index}" for index in range(1, actions))],
                observations=["low", "high"],
            )
        )
    return Model.union(experts, [f"expert-{index}" for index in range(options.experts)])


class Bird(ModelTask):
    """Raise a population without knowing which expert is right."""

    Options = BirdOptions

    def build_model(self) -> Model:
        return bird(self.options)

    def view(self) -> View:
        from decisiongym.envs.mepomdp.views.bird import BirdView

        return BirdView(self)
