"""``MultiObjective-v0``."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from pydantic import Field, SkipValidation

from decisiongym.core.errors import InputError
from decisiongym.core.lookup import make_task
from decisiongym.core.options import Probability, option
from decisiongym.core.probabilities import row_scales
from decisiongym.core.task import Form, Rules, Task, View
from decisiongym.envs.common.arrays import finite_array
from decisiongym.envs.objectives import rules
from decisiongym.envs.objectives.model import MOST_OBJECTIVES
from decisiongym.envs.objectives.planning import Planner, conflict_among
from decisiongym.envs.objectives.presets import GRID_SIZE, PRESETS, goals
from decisiongym.envs.objectives.task import Horizon, ModelSource, VectorOptions, VectorTask

SCORED_WEIGHTS = 64
_WEIGHT_DECIMALS = 4

Coordinate = Annotated[int, Field(ge=0, lt=GRID_SIZE)]
Cells = Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(min_length=1, max_length=MOST_OBJECTIVES)]


@dataclass(frozen=True)
class MultiObjectiveOptions(VectorOptions):
    """The options of ``MultiObjective-v0``."""

    observation: str = option(
        "weighted", "The observation form: `weighted` is the state and the weights, and `state` adds the steps taken."
    )
    model: SkipValidation[ModelSource] = option("deep-sea", f"A `Model`, or one of the presets {', '.join(PRESETS)}.")
    weights: tuple[float, ...] | None = option(
        None, "Each objective's weight. They sum to 1. None: each reset draws them uniformly from the simplex."
    )
    discount: Probability | None = option(
        None, "The discount that scores and planners use. None: the preset's, or 0.99 for a `Model`."
    )
    horizon: Horizon | None = option(
        None, "The number of steps after which an episode is truncated. None: the preset's, or 100 for a `Model`."
    )
    cells: Cells | None = option(None, "For `goals`: each objective's row and column, from 0 to 4. None: the corners.")


class MultiObjective(VectorTask[MultiObjectiveOptions]):
    """A tabular MDP with several objectives, whose weights change from episode to episode.

    Observation:
        A `Dict` of the `state`'s index and the episode's `weights`. The form `state` adds the `steps` taken.

    Actions:
        `Discrete(A)`. On the grids they are up, down, left and right, and in the tree left and right.

    Reward:
        The weighted sum w·r, undiscounted. With `vector_reward=True`, the vector r, which `info["vector_reward"]`
        always holds.

    Ending:
        An episode terminates when the model ends it, and is truncated after `horizon` steps.

    Verified:
        The four presets from MO-Gymnasium are stepped beside its environments, and their optima equal those of its
        Pareto fronts. Planning is tested against every deterministic policy of small random models.

    Departures:
        The state is one index, where MO-Gymnasium gives coordinates. In `goals`, the cells and the random moves are
        our choice.
    """

    setting = "objectives"

    def prepare(self) -> None:
        options = self.options
        chosen = self.open_model(options.model)
        if options.cells is not None:
            if str(options.model).lower() != "goals":
                raise InputError("cells is an option of the preset 'goals' only")
            chosen = goals(options.cells)
        self.adopt(chosen)
        self.discount = chosen.discount if options.discount is None else options.discount
        """The discount that scores and planners use. The rewards of ``step`` are not discounted."""
        self.horizon = options.horizon or chosen.horizon
        self.weights = None if options.weights is None else self._checked_weights(options.weights)
        """The weights of every episode, or None if each reset draws its own."""

    def _checked_weights(self, given: object, lanes: int | None = None) -> np.ndarray:
        """One point of the simplex, or one for each of ``lanes``."""
        count = len(self.model.objectives)
        weights = finite_array(given, "weights")
        if weights.shape not in ((count,), (lanes, count)):
            raise InputError(f"weights have the shape {weights.shape}, but the model has {count} objectives")
        if weights.min() < 0:
            raise InputError(f"a weight is {weights.min():g}, and none may be negative")
        rows = weights.reshape(-1, count)
        rows /= row_scales(rows.sum(axis=1), lambda _: "a vector of weights")[:, None]
        return weights

    def arrange(self, states: np.ndarray, chosen: np.ndarray, options: Mapping[str, Any]) -> None:
        if options.get("weights") is None:
            return
        weights = self._checked_weights(options["weights"], len(chosen))
        states["weights"][chosen] = np.broadcast_to(weights, states["weights"].shape)[chosen]
        states["weights_given"][chosen] = 1

    @functools.cached_property
    def rules(self) -> Rules:
        return rules.rules_of(self.model, self.weights, 0.0, self.options.vector_reward)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        state = spaces.Discrete(self.model.state_count)
        weights = spaces.Box(0, 1, (len(self.model.objectives),))
        steps = spaces.Box(0, self.horizon, (1,))
        return {
            "weighted": Form(spaces.Dict(state=state, weights=weights), rules.observe_with_weights),
            "state": Form(
                spaces.Dict(state=state, steps=steps, weights=weights), rules.observe_with_steps, privileged=True
            ),
        }

    @functools.cached_property
    def planner(self) -> Planner:
        """Solves the model for given weights, and gives a policy's exact returns."""
        return Planner.of(self.model, self.discount, self.horizon)

    @functools.cached_property
    def scored_weights(self) -> np.ndarray:
        """The weights that a score averages over: the fixed ones as the only row, or else 64 frozen draws."""
        if self.weights is not None:
            return self.weights[None]
        draws = np.random.default_rng(0).dirichlet(np.ones(len(self.model.objectives)), SCORED_WEIGHTS)
        weights = draws.round(_WEIGHT_DECIMALS)
        weights[:, -1] = np.maximum(1 - weights[:, :-1].sum(axis=1), 0)
        return weights / weights.sum(axis=1, keepdims=True)

    @functools.cached_property
    def conflict(self) -> float:
        """Γ, from 0 to m − 1: how far the time-averaged state distributions of the objectives' own optima differ."""
        objectives = range(len(self.model.objectives))
        visits = [self.planner.optimal_flows(objective).mean(axis=0).sum(axis=1) for objective in objectives]
        return conflict_among(np.array(visits))

    def view(self) -> View:
        from decisiongym.envs.objectives.view import UtilityView

        return UtilityView(self.model, self.board, self.horizon, self.discount)


def require_multi_objective(task: Task | str, needed_by: str) -> MultiObjective:
    """The task, if it is a multi-objective MDP. Otherwise it raises an ``InputError`` that names ``needed_by``."""
    task = make_task(task)
    if not isinstance(task, MultiObjective):
        raise InputError(f"{needed_by} is for decisiongym/MultiObjective-v0, and not for {task.name}")
    return task
