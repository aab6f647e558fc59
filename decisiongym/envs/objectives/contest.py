"""``Contest-v0``."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike
from pydantic import SkipValidation

from decisiongym.core.errors import InputError
from decisiongym.core.lookup import make_task
from decisiongym.core.options import Probability, option
from decisiongym.core.task import Form, Rules, Task, View
from decisiongym.envs.common.arrays import finite_array
from decisiongym.envs.objectives import rules
from decisiongym.envs.objectives.long_run import LongRun
from decisiongym.envs.objectives.presets import PRESETS, ZONES_MARGIN
from decisiongym.envs.objectives.task import Horizon, ModelSource, VectorOptions, VectorTask

_SKEW_TOLERANCE = 1e-9  # As a share of the largest margin.


@dataclass(frozen=True)
class ContestOptions(VectorOptions):
    """The options of ``Contest-v0``."""

    observation: str = option("index", "The observation form. Both `index` and `state` are the state's index.")
    model: SkipValidation[ModelSource] = option(
        "zones", f"A `Model`, whose rewards are the features, or one of the presets {', '.join(PRESETS)}."
    )
    margin: SkipValidation[ArrayLike | None] = option(
        None, "Λ, a skew-symmetric (m, m) array: how far each feature beats each other. Only `zones` has its own."
    )
    restart: Probability = option(0.05, "The chance that a step ends the episode.")
    horizon: Horizon = option(1000, "The number of steps after which an episode is truncated.")
    rival: tuple[float, ...] | None = option(
        None, "J′, the mean features of the rival against whom the reward is paid. None: those of random play."
    )


class Contest(VectorTask[ContestOptions]):
    """A Markov decision contest, in which a policy should beat or tie every other one.

    Observation:
        `Discrete(S)`: the state's index.

    Actions:
        `Discrete(A)`. In `zones` they are up, down, left and right.

    Reward:
        The margin rᵀΛJ′ of the step's features r over the `rival`. With `vector_reward=True`, the features, which
        `info["vector_reward"]` always holds. The score is not the return, but minus the exploitability.

    Ending:
        Each step ends the episode with the chance `restart`, and the model may end it too. It is truncated after
        `horizon` steps.

    Verified:
        The optimum and the exploitability are tested against the game between all deterministic policies of small
        random contests, and against stored solutions from nashpy.

    Departures:
        Only the paper's abstract was available, so the formulas are our reading of it, and `zones` is ours.
    """

    setting = "contests"

    def prepare(self) -> None:
        self.adopt(self.open_model(self.options.model))
        self.horizon = self.options.horizon
        self.margin = self._checked_margin()
        """Λ. A policy with the outcome J beats one with the outcome J′ by JᵀΛJ′."""
        self.long_run = LongRun(self.model, self.options.restart)
        """The chain across restarts, which gives occupancies and best policies."""
        given = self.options.rival
        self.rival = self.long_run.outcome(self.long_run.uniform_policy) if given is None else np.array(given, float)
        """J′, the outcome against which the reward is paid."""
        if len(self.rival) != len(self.margin):
            raise InputError(f"rival has {len(self.rival)} numbers, but the model has {len(self.margin)} features")

    def _checked_margin(self) -> np.ndarray:
        count = len(self.model.objectives)
        if self.options.margin is None:
            if str(self.options.model).lower() != "zones":
                raise InputError(f"this model needs a margin: a skew-symmetric array of shape ({count}, {count})")
            return np.array(ZONES_MARGIN)
        margin = finite_array(self.options.margin, "margin")
        if margin.shape != (count, count):
            raise InputError(f"margin has the shape {margin.shape}, but the model has {count} features")
        errors = np.abs(margin + margin.T)
        if errors.max() > _SKEW_TOLERANCE * np.abs(margin).max():
            row, column = np.unravel_index(errors.argmax(), errors.shape)
            raise InputError(
                f"margin is not skew-symmetric: margin[{row}][{column}] is {margin[row, column]:g}, "
                f"and margin[{column}][{row}] is {margin[column, row]:g}, but they must sum to 0"
            )
        self.loaded["margin"] = margin
        return margin

    def outcome(self, policy: ArrayLike) -> np.ndarray:
        """Compute J, the long-run mean of a stationary policy's features in a step, across restarts.

        Args:
            policy: The probability of each action in each state, as (S, A).

        Raises:
            InputError: It has another shape, or a row is no distribution.
        """
        table = finite_array(policy, "policy")
        shape = (self.model.state_count, self.model.action_count)
        if table.shape != shape or table.min() < 0 or not np.allclose(table.sum(axis=1), 1):
            raise InputError(f"a policy is an array of shape {shape}, with a distribution in each row")
        return self.long_run.outcome(table)

    def best_response(self, outcome: ArrayLike) -> np.ndarray:
        """Find a deterministic policy, as (S, A), with the greatest margin over an outcome.

        Raises:
            InputError: The outcome is not one number for each feature.
        """
        features = finite_array(outcome, "an outcome")
        if features.shape != (len(self.margin),):
            raise InputError(f"an outcome has the shape ({len(self.margin)},), not {features.shape}")
        return self.long_run.best_policy(self.margin @ features)

    def exploitability(self, outcome: ArrayLike) -> float:
        """Compute the ``best_response``'s margin over an outcome. It is 0 for an optimal policy's."""
        response = self.long_run.outcome(self.best_response(outcome))
        return float(response @ self.margin @ np.asarray(outcome))

    @functools.cached_property
    def rules(self) -> Rules:
        return rules.rules_of(self.model, self.margin @ self.rival, self.options.restart, self.options.vector_reward)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        space = spaces.Discrete(self.model.state_count)
        return {"index": Form(space, rules.observe_state), "state": Form(space, rules.observe_state, privileged=True)}

    def view(self) -> View:
        from decisiongym.envs.objectives.view import ContestView

        return ContestView(self.model, self.board, self.horizon)


def require_contest(task: Task | str, needed_by: str) -> Contest:
    """The task, if it is a contest. Otherwise it raises an ``InputError`` that names ``needed_by``."""
    task = make_task(task)
    if not isinstance(task, Contest):
        raise InputError(f"{needed_by} is for decisiongym/Contest-v0, and not for {task.name}")
    return task
