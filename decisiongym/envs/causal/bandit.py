"""``CausalBandit-v0``."""

import functools
import itertools
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from pydantic import SkipValidation

from decisiongym.core.errors import InputError, listed, unknown_name
from decisiongym.core.io.text import locate
from decisiongym.core.options import option
from decisiongym.core.task import Form, Rules, View
from decisiongym.envs.causal import rules
from decisiongym.envs.causal.elimination import eliminate
from decisiongym.envs.causal.model import Model
from decisiongym.envs.causal.presets import PRESETS, preset
from decisiongym.envs.causal.reader import read_model
from decisiongym.envs.causal.rewards import Paying, parse_floors, parse_payoffs, parse_weights
from decisiongym.envs.causal.sets import each_set, intervention_sets, manipulable_in
from decisiongym.envs.common import hull
from decisiongym.envs.common.bandit import MOST_ARMS, BanditOptions, BanditTask

ModelSource = str | os.PathLike | Model | Mapping[str, Any]
"""A preset's name, the path of a BIF file, a model, or a model's record."""


@dataclass(frozen=True)
class CausalOptions(BanditOptions):
    """The task checks the options marked ``SkipValidation`` itself, since its messages can name the model's parts."""

    model: SkipValidation[ModelSource] = option(
        "mixture", f"The causal model: a BIF file, a `Model`, or one of the presets {', '.join(PRESETS)}."
    )
    rewards: SkipValidation[Mapping[str, Paying] | None] = option(
        None,
        "The reward variables, each with the state that pays 1, a list of such, or a table of values by state. "
        "None: the preset's own.",
    )
    manipulable: SkipValidation[Iterable[str] | None] = option(
        None, "The variables that arms may set. None: every observed one but the rewards."
    )
    hidden: SkipValidation[Iterable[str]] = option((), "The variables that are not observed.")
    arms: str = option("ppomis", "Which intervention sets make the arms: `ppomis`, `joint-territory`, `mis` or `all`.")
    weights: SkipValidation[Sequence[float] | Mapping[str, float] | None] = option(
        None, "Each reward's weight in the scalar reward, as a list or by variable. None: equal ones that sum to 1."
    )
    vector_reward: bool = option(False, "Whether to return the rewards as a vector, as MO-Gymnasium does.")
    constraints: SkipValidation[Mapping[str, float] | None] = option(
        None, "Floors on the later rewards' means, by variable. The aim is then to maximise the first reward."
    )


class CausalBandit(BanditTask[CausalOptions]):
    """Intervene in a causal model with several rewards.

    Observation:
        The form `sample` has the last round's `arm` (the number of arms before the first round), its `rewards`,
        and the states of the observed `variables`, in the order of `task.graph.nodes`. The privileged `state` has
        all of the model's variables, the hidden ones included.

    Actions:
        Action i plays `task.arms[i]`, which sets some manipulable variables to given states. The empty arm, where
        there is one, only observes. The other variables are then sampled from the model.

    Reward:
        The weighted sum of what the reward variables' states pay. With `vector_reward=True`, the vector of them.

    Ending:
        The episode terminates after `rounds` pulls. It is one whole run of a bandit algorithm.

    Verified:
        Exact means are tested against the truncated product on random models and against pgmpy on public networks,
        and each arm's samples by a χ² test. The intervention sets equal the output of Lee and Bareinboim's code
        for one reward. Gaps and constrained optima are tested against SciPy's LP solver.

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

        self._payoffs = parse_payoffs(self._model, preset_rewards if options.rewards is None else options.rewards)
        self.reward_names = tuple(self._payoffs)
        self.reward_range = np.array([(payoff.min(), payoff.max()) for payoff in self._payoffs.values()]).T
        self.weights = parse_weights(self.reward_names, options.weights)
        self.floors = parse_floors(self.reward_names, options.constraints)

        self._check_not_hidden(options.manipulable)
        self.manipulable = manipulable_in(self.graph, self.reward_names, options.manipulable)
        self.sets = self._find_sets(options.arms.lower())
        """The intervention sets, smallest first. ``arms`` goes through each one's states."""
        self.arms = [
            dict(zip(members, states, strict=True))
            for members in self.sets
            for states in itertools.product(*(self._model.states[name] for name in members))
        ]

        self.horizon = options.rounds
        self.action_space = spaces.Discrete(len(self.arms))
        if options.vector_reward:
            self.reward_space = self._rewards_box()
        if options.constraints:
            self._check_floors()

    def _load_model(self, source: ModelSource) -> tuple[Model, Mapping[str, Paying] | None]:
        """The model, and its rewards if it is a preset."""
        if isinstance(source, str):
            if source.lower() in PRESETS:
                return preset(source.lower())
            looks_like_path = any(mark in source for mark in (".", "/", os.sep))
            if not looks_like_path and not os.path.exists(locate(source)):
                raise InputError(f"{unknown_name('preset', source, PRESETS)}; or the path of a BIF file")

        if isinstance(source, str | os.PathLike):
            model = read_model(source)
        elif isinstance(source, Mapping):
            model = Model.from_record(source)
        elif isinstance(source, Model):
            model = source
        else:
            raise InputError(f"model is a BIF file, a Model or a preset's name, not {source!r:.60}")
        self.loaded["model"] = model
        return model, None

    def _check_not_hidden(self, manipulable: Iterable[str] | None) -> None:
        if isinstance(manipulable, list | tuple):
            hidden = [name for name in manipulable if name in self._model.hidden]
            if hidden:
                raise InputError(f"a hidden variable cannot be manipulable: {listed(hidden)}")

    def _find_sets(self, kind: str) -> list[tuple[str, ...]]:
        """The intervention sets of one kind, by size and then in the order of the graph's nodes."""
        sizes = {name: len(self._model.states[name]) for name in self.manipulable}
        if kind == "all":  # Each variable is set to one of its states or left alone.
            _check_arm_count(kind, math.prod(size + 1 for size in sizes.values()))

        arm_count = 0
        sets = []
        for members in each_set(self.graph, self.reward_names, self.manipulable, kind):
            arm_count += math.prod(sizes[name] for name in members)
            _check_arm_count(kind, arm_count)
            sets.append(sorted(self.graph.names.index(name) for name in members))
        sets.sort(key=lambda indices: (len(indices), indices))
        return [tuple(self.graph.nodes[index] for index in indices) for indices in sets]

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
    def model(self) -> Model:
        """The causal model."""
        self.check_revealed("model")
        return self._model

    def compute_means(self) -> np.ndarray:
        return np.concatenate([self._means_of_set(members) for members in self.sets])

    def _means_of_set(self, members: Sequence[str]) -> np.ndarray:
        """The means of the arms that set these variables, as (arms, rewards)."""
        columns = []
        for name, payoff in self._payoffs.items():
            distributions = eliminate(self._model.parents, self._model.tables, name, free=members)
            columns.append((distributions @ payoff).ravel())
        return np.stack(columns, axis=1)

    def arm_name(self, arm: int) -> str:
        assignments = ", ".join(f"{name}={state}" for name, state in self.arms[arm].items())
        return f"do({assignments})" if assignments else "observe"

    def arms_of_kind(self, kind: str) -> np.ndarray:
        wanted = intervention_sets(self.graph, self.reward_names, self.manipulable, kind.lower())
        offered = {frozenset(members) for members in self.sets}
        if not wanted <= offered:
            raise InputError(
                f"the task's arms ({self.options.arms}) lack some of the kind {kind!r}: give it arms='all'"
            )
        return np.array([index for index, arm in enumerate(self.arms) if frozenset(arm) in wanted], np.int64)

    @functools.cached_property
    def rules(self) -> Rules:
        return rules.rules_of(
            self._model, self.arms, self._payoffs, self.weights, self.horizon, self.options.vector_reward
        )

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        return {
            "sample": Form(self._space_showing(self.graph.nodes), rules.observe_sample),
            "state": Form(self._space_showing(self._model.variables), rules.observe_state, privileged=True),
        }

    def _space_showing(self, variables: Sequence[str]) -> spaces.Dict:
        return spaces.Dict(
            arm=spaces.Discrete(len(self.arms) + 1),
            rewards=self._rewards_box(),
            variables=spaces.MultiDiscrete([len(self._model.states[name]) for name in variables]),
        )

    def _rewards_box(self) -> spaces.Box:
        low, high = self.reward_bounds()
        return spaces.Box(low, high, dtype=np.float64)

    def view(self) -> View:
        from decisiongym.envs.causal.views import CausalView

        return CausalView(self.revealed(), self._model, self.manipulable)


def _check_arm_count(kind: str, count: int) -> None:
    """Refuse too many arms. Only for the kind ``all`` is their whole number known in advance."""
    if count <= MOST_ARMS:
        return
    amount = f"{count:,} arms" if kind == "all" else f"{count:,} arms or more"
    advice = "List fewer variables as manipulable"
    if kind != "ppomis":
        advice += ", or use arms=ppomis"
    raise InputError(f"arms={kind!r} gives {amount}; the limit is {MOST_ARMS:,}. {advice}")
