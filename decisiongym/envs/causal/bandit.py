"""``CausalBandit-v0``."""

import functools
import itertools
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from decisiongym.core.errors import InputError, listed, unknown_name
from decisiongym.core.io.text import locate
from decisiongym.core.names import Names
from decisiongym.core.options import NonNegative, checked, option
from decisiongym.core.task import Form, Rules, View
from decisiongym.envs.causal import rules
from decisiongym.envs.causal.elimination import eliminate
from decisiongym.envs.causal.model import Model
from decisiongym.envs.causal.presets import PRESETS, preset
from decisiongym.envs.causal.reader import read_model
from decisiongym.envs.causal.sets import each_set, manipulable_in
from decisiongym.envs.causal.task import MOST_ARMS, MOST_REWARDS, BanditOptions, BanditTask
from decisiongym.envs.common import hull


@dataclass(frozen=True)
class CausalOptions(BanditOptions):
    model: Any = option("mixture", f"A BIF file, a `Model`, or a preset: {', '.join(PRESETS)}.")
    rewards: Any = option(None, "By variable: the state that pays 1, a list of such, or a table of values by state.")
    manipulable: Any = option(None, "The variables that arms may set. None: every observed one but the rewards.")
    hidden: Any = option((), "Variables that are not observed.")
    arms: str = option("ppomis", "Which sets are arms: `ppomis`, `joint-territory`, `mis` or `all`.")
    weights: Any = option(None, "Of the rewards in the scalar reward, as a list or by variable. None: 1/m each.")
    vector_reward: bool = option(False, "Return the rewards as a vector, as MO-Gymnasium does.")
    constraints: Any = option(None, "Floors on later rewards' means, by variable. The first is then to be maximised.")


class CausalBandit(BanditTask):
    """Intervene in a causal model with several rewards."""

    Options = CausalOptions
    setting = "causal"

    def prepare(self) -> None:
        options = self.options
        model, own_rewards = self._load(options.model)
        self._model = model = model.hiding(options.hidden or ())
        self.graph = model.graph
        self._values = _reward_values(model, own_rewards if options.rewards is None else options.rewards)
        self.reward_names = tuple(self._values)
        self.reward_range = np.array([(own.min(), own.max()) for own in self._values.values()]).T
        self.weights = self._weights(options.weights)
        self.floors = self._by_reward(options.constraints or {}, "constraints", float, -np.inf)
        self.manipulable = manipulable_in(self.graph, list(self._values), self._observed(options.manipulable))
        self.sets = self._sets(options.arms.lower())
        """The intervention sets, smallest first. ``arms`` goes through each one's states."""
        self.arms = [
            dict(zip(members, states, strict=True))
            for members in self.sets
            for states in itertools.product(*(model.states[name] for name in members))
        ]
        self.horizon, self.action_space = options.rounds, spaces.Discrete(len(self.arms))
        if options.vector_reward:
            self.reward_space = spaces.Box(*self.reward_bounds(), dtype=np.float64)
        if options.constraints:
            self._check_floors()

    def _load(self, source: Any) -> tuple[Model, Any]:
        if isinstance(source, str) and source.lower() in PRESETS:
            return preset(source.lower())
        if isinstance(source, str) and not {".", "/", os.sep} & set(source) and not os.path.exists(locate(source)):
            raise InputError(f"{unknown_name('preset', source, PRESETS)}; or the path of a BIF file")
        if isinstance(source, str | os.PathLike):
            source = read_model(source)
        elif isinstance(source, Mapping):
            source = Model.from_record(source)
        elif not isinstance(source, Model):
            raise InputError(f"model is a BIF file, a Model or a preset's name, not {source!r:.60}")
        self.loaded["model"] = source
        return source, None

    def _observed(self, names: Any) -> Any:
        if isinstance(names, list | tuple) and (unseen := [name for name in names if name in self._model.hidden]):
            raise InputError(f"a hidden variable cannot be manipulable: {listed(unseen)}")
        return names

    def _by_reward(self, given: Any, what: str, annotation: Any, absent: float) -> np.ndarray:
        if not isinstance(given, Mapping):
            raise InputError(f"{what} is a table of numbers by reward, not {given!r:.60}")
        names, values = Names("reward", self.reward_names, False), np.full(len(self.reward_names), absent)
        for name, value in given.items():
            values[names.index(name)] = checked(annotation, value, f"{what}: {name}")
        return values

    def _weights(self, given: Any) -> np.ndarray:
        count = len(self.reward_names)
        if isinstance(given, list | tuple | np.ndarray):
            if len(given) != count:
                raise InputError(f"there are {len(given)} weights, for {count} rewards")
            given = dict(zip(self.reward_names, given, strict=True))
        weights = np.full(count, 1 / count) if given is None else self._by_reward(given, "weights", NonNegative, 0.0)
        if not weights.any():
            raise InputError("weights: at least one must be above 0")
        return weights

    def _sets(self, kind: str) -> list[tuple[str, ...]]:
        sizes = {name: len(self._model.states[name]) for name in self.manipulable}
        count, found = math.prod(size + 1 for size in sizes.values()) if kind == "all" else 0, []
        for members in each_set(self.graph, self.reward_names, self.manipulable, kind):
            count += (kind != "all") * math.prod(sizes[name] for name in members)
            if count > MOST_ARMS:
                raise InputError(
                    f"arms={kind!r} gives {count:,} arms{' or more' * (kind != 'all')}; the limit is {MOST_ARMS:,}. "
                    f"List fewer variables as manipulable{', or use arms=ppomis' * (kind != 'ppomis')}"
                )
            found.append(sorted(map(self.graph.names.index, members)))
        return [
            tuple(self.graph.nodes[node] for node in members)
            for members in sorted(found, key=lambda one: (len(one), one))
        ]

    def _check_floors(self) -> None:
        if np.isfinite(self.floors[0]):
            raise InputError(
                f"constraints: {self.reward_names[0]} is the first reward, which is maximised. Reorder the rewards"
            )
        if hull.constrained_optimum(self.means, self.floors) is None:
            best = listed(
                f"{name} {most:.4g}" for name, most in zip(self.reward_names, self.means.max(axis=0), strict=True)
            )
            raise InputError(f"constraints: no mixture of arms meets these floors. The greatest means are {best}")

    @property
    def model(self) -> Model:
        """The causal model."""
        self.check_revealed("model")
        return self._model

    def compute_means(self) -> np.ndarray:
        parents, tables = self._model.parents, self._model.tables
        by_set = [
            np.stack(
                [(eliminate(parents, tables, name, members) @ own).ravel() for name, own in self._values.items()],
                axis=1,
            )
            for members in self.sets
        ]
        return np.concatenate(by_set)

    def arm_name(self, arm: int) -> str:
        settings = ", ".join(f"{name}={state}" for name, state in self.arms[arm].items())
        return f"do({settings})" if settings else "observe"

    @functools.cached_property
    def rules(self) -> Rules:
        return rules.rules_of(
            self._model, self.arms, self._values, self.weights, self.horizon, self.options.vector_reward
        )

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        def space(variables: Any) -> spaces.Dict:
            return spaces.Dict(
                arm=spaces.Discrete(len(self.arms) + 1),
                rewards=spaces.Box(*self.reward_bounds(), dtype=np.float64),
                variables=spaces.MultiDiscrete([len(self._model.states[name]) for name in variables]),
            )

        return {
            "sample": Form(space(self.graph.nodes), rules.observe_sample),
            "state": Form(space(self._model.variables), rules.observe_state, privileged=True),
        }

    def view(self) -> View:
        from decisiongym.envs.causal.views import CausalView

        return CausalView(self.revealed())


def _reward_values(model: Model, rewards: Any) -> dict[str, np.ndarray]:
    """What each state of each reward variable pays."""
    if not isinstance(rewards, Mapping) or not 1 <= len(rewards) <= MOST_REWARDS:
        example = {(last := model.order[-1]): model.states[last][0]}
        raise InputError(
            f"rewards must name 1 to {MOST_REWARDS} variables, each with the state that pays, as in {example}"
        )
    values = {}
    for given, paying in rewards.items():
        if (name := model.variable(given)) in model.hidden or name in values:
            raise InputError(f"the reward {name} is {'named twice' if name in values else 'hidden'}")
        if not isinstance(paying, Mapping):
            paying = dict.fromkeys(paying if isinstance(paying, list | tuple | set) else [paying], 1.0)
        if not paying:
            raise InputError(f"the reward {name} has no state that pays")
        values[name] = np.zeros(len(model.states[name]))
        for state, value in paying.items():
            values[name][model.state_index(name, state)] = checked(float, value, f"the reward for {name}={state}")
    return values
