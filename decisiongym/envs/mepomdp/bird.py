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

_REWARD_PER_LEVEL = 5.0
_COST_OF_ACTING = 5.0


@dataclass(frozen=True)
class BirdOptions(ModelOptions):
    """The options of ``Bird-v0``."""

    horizon: Horizon = option(8, HORIZON_DOC)
    levels: Annotated[int, Field(ge=2, le=200)] = option(3, "The number of levels that the population can be at.")
    actions: Annotated[int, Field(ge=2, le=50)] = option(3, "The number of actions. The first waits, at no cost.")
    experts: Annotated[int, Field(ge=1, le=100)] = option(3, "The number of experts, whose models are the starts.")
    model_seed: Natural = option(0, "The seed that draws the actions' effects, and each expert's view of them.")


def bird(options: BirdOptions) -> Model:
    """The union of the experts' models."""
    stream = new_streams(derive_keys(options.model_seed, "bird", 1))
    effects = _draw_effects(stream, options.levels, options.actions)
    orders: list[list[int]] = []
    experts = []
    for _ in range(options.experts):
        order = _draw_order(stream, options.actions, orders)
        orders.append(order)
        chance_of_high = np.sort(uniforms(stream, options.levels)[0])
        chance_of_high[0] = 0
        chance_of_high[-1] = 1
        experts.append(_expert_model(effects[order], chance_of_high))
    return Model.union(experts, [f"expert-{index}" for index in range(options.experts)])


def _draw_effects(stream: np.ndarray, levels: int, count: int) -> np.ndarray:
    """Random transition matrices, in each of which the population goes down a level, stays, or goes up a level."""
    # Gaps between sorted uniform draws are uniform over the distributions on (down, stay, up).
    cuts = np.sort(uniforms(stream, 2 * count).reshape(count, 2))
    chances = np.diff(cuts, prepend=0, append=1)
    level = np.arange(levels)
    transitions = np.zeros((count, levels, levels))
    for change, chance in zip((-1, 0, 1), chances.T, strict=True):
        transitions[:, level, np.clip(level + change, 0, levels - 1)] += chance[:, None]
    return transitions


def _draw_order(stream: np.ndarray, actions: int, taken: list[list[int]]) -> list[int]:
    """Which effect an expert gives each action. Experts repeat one another only once every order is taken."""
    while True:
        order = np.argsort(uniforms(stream, actions)[0]).tolist()
        if order not in taken or len(taken) >= math.factorial(actions):
            return order


def _expert_model(transitions: np.ndarray, chance_of_high: np.ndarray) -> Model:
    actions, levels, _ = transitions.shape
    emissions = np.stack([1 - chance_of_high, chance_of_high], axis=1)
    costs = _COST_OF_ACTING * (np.arange(actions) > 0)
    return Model(
        transitions,
        np.tile(emissions, (actions, 1, 1)),
        rewards=_REWARD_PER_LEVEL * np.arange(levels) - costs[:, None],
        initial_states=[0],
        states=[f"level-{level}" for level in range(levels)],
        actions=["wait", *(f"measure-{action}" for action in range(1, actions))],
        observations=["low", "high"],
    )


class Bird(ModelTask[BirdOptions]):
    """Raise a population without knowing which expert is right.

    Observation:
        `Discrete(3)`: low, high, or 2 before the first action. It is certain at the lowest and the highest level.
        Between them each expert has its own chance of high, which rises with the level. The privileged form `state`
        is the expert and the level.

    Actions:
        `Discrete(actions)`: wait, or take one of the measures. Each action has a distribution over going down a
        level, staying and going up. The experts assign those distributions to the actions in different orders, and
        an adversary picks which expert is right.

    Reward:
        Each step pays 5 times the level before the action, less 5 for any action but waiting. The population starts
        at level 0.

    Ending:
        An episode terminates after `horizon` actions.

    Verified:
        Tests check the model's arrays: the experts permute the same effects, and the observations and rewards are
        as stated here.

    Departures:
        The problem is from Bovy et al. (arXiv 2510.23744). The random draws are our own, so values do not compare
        with the paper's.
    """

    Options = BirdOptions

    def build_model(self) -> Model:
        return bird(self.options)

    def view(self) -> View:
        from decisiongym.envs.mepomdp.views.bird import BirdView

        return BirdView(self.model, self.horizon, self.discount, self.options.levels)
