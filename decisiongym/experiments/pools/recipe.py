"""How a pool is made."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from decisiongym.core.limits import PositiveSteps, SmallCount
from decisiongym.core.options import Natural, option, parse
from decisiongym.core.team import TeamTask

Method = Literal["self-play", "event-rewards", "mep", "brdiv"]


@dataclass(frozen=True)
class PoolRecipe:
    """The settings of ``decisiongym pool``. A benchmark gives its own defaults, as it would for an agent ``pool``."""

    method: Method = option("event-rewards", "How the candidates are trained.")
    candidates: SmallCount = option(48, "How many partners are trained. Those that fail a test are dropped.")
    seed: Natural = option(0, "The seed of the whole pool.")
    steps: PositiveSteps = option(2_000_000, "The budget of each candidate.")
    group: SmallCount = option(3, "How many candidates `mep` and `brdiv` train together.")
    candidate_settings: dict[str, Any] | None = option(None, "Settings of the PPO that trains the candidates.")
    least_return: float | None = option(
        None,
        "What a candidate must earn with its own teammate, in every seating. "
        "None: a quarter of the way from random play to the best candidate.",
    )
    test: SmallCount = option(10, "Members of the test split, if enough candidates pass.")
    validation: SmallCount = option(6, "Members of the validation split, likewise.")
    train: SmallCount = option(48, "The most members of the training split, checkpoints included.")
    learner_steps: PositiveSteps = option(12_000_000, "The budget of the learner that trains on the training split.")
    learner_settings: dict[str, Any] | None = option(None, "Settings of that learner's PPO.")
    response_steps: PositiveSteps = option(1_000_000, "The budget of each response that is trained afresh.")
    tuning_steps: PositiveSteps = option(1_200_000, "How long the learner is tuned beside each held-out member.")
    tuning_settings: dict[str, Any] | None = option(None, "Settings of the PPO that differ in that tuning.")
    scripted: str | None = option(None, "A scripted agent that is tried as a response too.")


def recipe_for(task: TeamTask, given: Mapping[str, Any]) -> PoolRecipe:
    """Return the recipe with the task's defaults and then the user's values, or raise an ``InputError``."""
    return parse(PoolRecipe, {**task.agent_defaults("pool"), **given}, "pool")


def recipe_values(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values as they were given, or raise an ``InputError`` if one is no part of a recipe."""
    parse(PoolRecipe, given, "pool")
    return dict(given)
