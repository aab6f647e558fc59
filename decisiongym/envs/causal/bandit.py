"""``CausalBandit-v0``."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from pydantic import Field, SkipValidation

from decisiongym.core.errors import InputError, listed, unknown_name
from decisiongym.core.io.text import locate
from decisiongym.core.options import option
from decisiongym.core.records import digest
from decisiongym.core.task import Form, Rules, View
from decisiongym.envs.causal import rules
from decisiongym.envs.causal.arms import (
    Values,
    arms_of_sets,
    indices_by_set,
    parse_picked_arms,
    parse_values,
    sets_of_kind,
)
from decisiongym.envs.causal.discrete_rules import discrete_rules
from decisiongym.envs.causal.linear import LARGEST_VALUE, LinearModel
from decisiongym.envs.causal.linear_rules import linear_rules
from decisiongym.envs.causal.means import discrete_means, linear_moments
from decisiongym.envs.causal.model import Model
from decisiongym.envs.causal.presets import PRESETS, preset
from decisiongym.envs.causal.reader import read_model
from decisiongym.envs.causal.rewards import Paying, parse_floors, parse_payoffs, parse_weights
from decisiongym.envs.causal.sets import intervention_sets, manipulable_in
from decisiongym.envs.causal.structure import Value
from decisiongym.envs.common import hull
from decisiongym.envs.common.bandit import UNBOUNDED_VALUE, BanditOptions, BanditTask

ModelSource = str | os.PathLike | Model | LinearModel | Mapping[str, Any]
"""A preset's name, the path of a model's file, a model, or a model's record."""


@dataclass(frozen=True)
class CausalOptions(BanditOptions):
    """The task checks the options marked ``SkipValidation`` itself, since its messages can name the model's parts."""

    model: SkipValidation[ModelSource] = option(
        "mixture",
        "The causal model: a BIF file, pgmpy's JSON of a linear Gaussian network, a `Model`, a `LinearModel`, "
        f"or one of the presets {', '.join(PRESETS)}.",
    )
    rewards: SkipValidation[Mapping[str, Paying] | None] = option(
        None,
        "The reward variables, each with the state that pays 1, a list of such, or a table of values by state. "
        "A continuous variable has a factor. None: the preset's own.",
    )
    manipulable: SkipValidation[Iterable[str] | None] = option(
        None,
        "The variables that arms may set. None: those that `arms` or `values` names, or else every observed one but "
        "the rewards.",
    )
    hidden: SkipValidation[Iterable[str]] = option((), "The variables that are not observed.")
    arms: SkipValidation[str | Sequence[Mapping[str, Value]] | None] = option(
        None,
        "Which intervention sets make the arms: `ppomis`, `joint-territory`, `mis` or `all`. Or the arms themselves, "
        "as a list of tables. None: `ppomis`, or `mis` if there are `values`.",
    )
    weights: SkipValidation[Sequence[float] | Mapping[str, float] | None] = option(
        None, "Each reward's weight in the scalar reward, as a list or by variable. None: equal ones that sum to 1."
    )
    vector_reward: bool = option(False, "Whether to return the rewards as a vector, as MO-Gymnasium does.")
    constraints: SkipValidation[Mapping[str, float] | None] = option(
        None, "Floors on the later rewards' means, by variable. The aim is then to maximise the first reward."
    )
    values: SkipValidation[Mapping[str, Sequence[Value]] | None] = option(
        None, "By variable, a list of what arms may set it to. A discrete variable without one takes all its states."
    )
    reward_noise: Annotated[float, Field(ge=0, le=LARGEST_VALUE)] = option(
        0.0, "The standard deviation of normal noise that is added to each reward."
    )


class CausalBandit(BanditTask[CausalOptions]):
    """Intervene in a causal model with several rewards.

    Observation:
        The form `sample` has the last round's `arm` (the number of arms before the first round), its `rewards`,
        and the observed `variables`, in the order of `task.graph.nodes`: the indices of their states, or in a linear
        model their values. The privileged `state` has all of the model's variables, the hidden ones included.

    Actions:
        Action i plays `task.arms[i]`, which sets some manipulable variables to given values. The empty arm, where
        there is one, only observes. The other variables are then sampled from the model.

    Reward:
        The weighted sum of what the reward variables pay, each with any `reward_noise`. With `vector_reward=True`,
        the vector of them.

    Ending:
        The episode terminates after `rounds` pulls. It is one whole run of a bandit algorithm.

    Verified:
        Exact means are tested against the truncated product on random models and against pgmpy on public networks,
        and each arm's samples by a χ² test, or in a linear model by their moments. The intervention sets equal the
        output of Lee and Bareinboim's code for one reward. Gaps and constrained optima are tested against SciPy's LP
        solver.

    Departures:
        Only the paper's abstract was available, so the rule that picks the PPOMIS arms is our own derivation. It is
        checked by computation on random models, not proved.
    """

    setting = "causal"

    def prepare(self) -> None:
        options = self.options
        model, preset_rewards = self._load_model(options.model)
        self._model = model.hiding(options.hidden or ())
        self.graph = self._model.graph
        """The graph over the observed variables."""
        self.states = None
        """The states of each observed variable, or None if the variables are continuous."""
        if isinstance(self._model, Model):
            self.states = {name: self._model.states[name] for name in self.graph.nodes}

        self.payoffs = parse_payoffs(self._model, preset_rewards if options.rewards is None else options.rewards)
        """By reward variable, what each of its states pays; or for a continuous one, its factor alone."""
        self.reward_names = tuple(self.payoffs)
        self.weights = parse_weights(self.reward_names, options.weights)
        self.floors = parse_floors(self.reward_names, options.constraints)

        self._prepare_arms()
        self.sets = list(indices_by_set(self.arms))
        """The sets of variables that the arms set. In a family, the smallest come first."""
        self._prepare_spread()

        self.horizon = options.rounds
        self.action_space = spaces.Discrete(len(self.arms))
        if options.vector_reward:
            self.reward_space = self._rewards_box()
        if options.constraints:
            self._check_floors()

    def _load_model(self, source: ModelSource) -> tuple[Model | LinearModel, Mapping[str, Paying] | None]:
        """The model, and its rewards if it is a preset."""
        if isinstance(source, str):
            if source.lower() in PRESETS:
                return preset(source.lower())
            looks_like_path = any(mark in source for mark in (".", "/", os.sep))
            if not looks_like_path and not os.path.exists(locate(source)):
                raise InputError(f"{unknown_name('preset', source, PRESETS)}; or the path of a BIF or JSON file")

        if isinstance(source, str | os.PathLike):
            model = read_model(source)
        elif isinstance(source, Mapping):
            model = LinearModel.from_record(source) if "noise" in source else Model.from_record(source)
        elif isinstance(source, Model | LinearModel):
            model = source
        else:
            raise InputError(
                f"model is a BIF file, a JSON file, a Model, a LinearModel or a preset's name, not {source!r:.60}"
            )
        self.loaded["model"] = model
        return model, None

    def _prepare_arms(self) -> None:
        """Set ``manipulable`` and ``arms``."""
        values = parse_values(self._model, self.options.values)
        if self.options.arms is None:
            self.options = dataclasses.replace(self.options, arms="mis" if values else "ppomis")
        if isinstance(self.options.arms, str):
            self.manipulable = self._checked_manipulable(list(values) or None)
            settable = self._settable_values(values)
            sets = sets_of_kind(self.graph, self.reward_names, settable, self.options.arms.lower())
            self.arms = arms_of_sets(sets, settable)
        else:
            self.arms = parse_picked_arms(self._model, self.options.arms, self.reward_names, values)
            self.manipulable = self._checked_manipulable([*values, *(name for arm in self.arms for name in arm)])

    def _checked_manipulable(self, named: list[str] | None) -> list[str]:
        """The option ``manipulable``, which must hold the variables that other options have ``named``."""
        given = named if self.options.manipulable is None else self.options.manipulable
        if isinstance(given, list | tuple):
            hidden = [name for name in given if name in self._model.hidden]
            if hidden:
                raise InputError(f"a hidden variable cannot be manipulable: {listed(hidden)}")
        manipulable = manipulable_in(self.graph, self.reward_names, given)
        others = sorted(set(named or ()).difference(manipulable))
        if others:
            raise InputError(f"arms or values name a variable that is not manipulable: {listed(others)}")
        return manipulable

    def _settable_values(self, given: Values) -> Values:
        """What each manipulable variable may be set to."""
        values = {**(self.states or {}), **given}
        missing = [name for name in self.manipulable if name not in values]
        if missing:
            raise InputError(
                f"a continuous variable needs the values that arms may set it to, as in "
                f"values={ {missing[0]: [0, 1]} }. They are missing for {listed(missing)}"
            )
        return {name: values[name] for name in self.manipulable}

    def _prepare_spread(self) -> None:
        """Set ``reward_range`` and ``reward_scale``."""
        noise = self.options.reward_noise
        if isinstance(self._model, LinearModel):
            _, deviations = linear_moments(self._model, self.arms, self.payoffs)
            self.reward_scale = np.hypot(deviations.max(axis=0), noise)
        else:
            self.reward_range = np.array([(payoff.min(), payoff.max()) for payoff in self.payoffs.values()]).T
            self.reward_scale = np.hypot(np.ptp(self.reward_range, axis=0) / 2, noise)  # By Hoeffding's lemma.
        if noise > 0 or isinstance(self._model, LinearModel):
            self.reward_range = np.outer([-np.inf, np.inf], np.ones(len(self.payoffs)))

    def _check_floors(self) -> None:
        if np.isfinite(self.floors[0]):
            raise InputError(
                f"constraints: {self.reward_names[0]} is the first reward, which is maximised. Reorder the rewards"
            )
        if hull.constrained_optimum(self.means, self.floors) is None:
            greatest = zip(self.reward_names, self.means.max(axis=0), strict=True)
            shown = listed(f"{name} {mean:.4g}" for name, mean in greatest)
            raise InputError(f"constraints: no mixture of arms meets these floors. The greatest means are {shown}")

    @property
    def model(self) -> Model | LinearModel:
        """The causal model."""
        self.check_revealed("model")
        return self._model

    def compute_means(self) -> np.ndarray:
        if isinstance(self._model, Model):
            return discrete_means(self._model, self.arms, self.payoffs)
        means, _ = linear_moments(self._model, self.arms, self.payoffs)
        return means

    @property
    def reward_labels(self) -> tuple[str, ...]:
        """A continuous reward is shown with its factor, as in −Y or 2·Y."""
        if isinstance(self._model, Model):
            return self.reward_names
        prefixes = {1.0: "", -1.0: "−"}
        return tuple(prefixes.get(factor, f"{factor:g}·") + name for name, (factor,) in self.payoffs.items())

    def arm_name(self, arm: int) -> str:
        assignments = ", ".join(f"{name}={_shown(value)}" for name, value in self.arms[arm].items())
        return f"do({assignments})" if assignments else "observe"

    def arms_of_kind(self, kind: str) -> np.ndarray:
        wanted = intervention_sets(self.graph, self.reward_names, self.manipulable, kind.lower())
        offered = {frozenset(members) for members in self.sets}
        if not wanted <= offered:
            raise InputError(
                f"the task's arms ({self.options.arms!s:.60}) lack some of the kind {kind!r}: give it arms='all'"
            )
        return np.array([index for index, arm in enumerate(self.arms) if frozenset(arm) in wanted], np.int64)

    @functools.cached_property
    def rules(self) -> Rules:
        arguments = (self.arms, self.payoffs, self.weights, self.horizon, self.options.reward_noise)
        if isinstance(self._model, Model):
            return discrete_rules(self._model, *arguments)
        return linear_rules(self._model, *arguments)

    @functools.cached_property
    def rules_digest(self) -> str:
        """It leaves out the last parameter, ``reward_noise``, which the digests in older checkpoints lack."""
        return digest([str(self.rules.lane), self.rules.params[:-1], self.horizon])

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        return {
            "sample": Form(self._space_showing(self.graph.nodes), rules.observe_sample),
            "state": Form(self._space_showing(self._model.variables), rules.observe_state, privileged=True),
        }

    def _space_showing(self, variables: Sequence[str]) -> spaces.Dict:
        shown: spaces.Space
        if isinstance(self._model, Model):
            shown = spaces.MultiDiscrete([len(self._model.states[name]) for name in variables])
        else:
            shown = spaces.Box(-UNBOUNDED_VALUE, UNBOUNDED_VALUE, (len(variables),), np.float64)
        return spaces.Dict(arm=spaces.Discrete(len(self.arms) + 1), rewards=self._rewards_box(), variables=shown)

    def _rewards_box(self) -> spaces.Box:
        low, high = self.reward_bounds()
        return spaces.Box(low, high, dtype=np.float64)

    def view(self) -> View:
        from decisiongym.envs.causal.views import CausalView

        return CausalView(self.revealed(), self._model, self.manipulable)


def _shown(value: Value) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
