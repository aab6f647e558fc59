"""Reading a causal bandit's options about its rewards: what each state pays, the weights and the floors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.names import Names, table_of
from decisiongym.core.options import NonNegative, checked
from decisiongym.envs.causal.functions import State
from decisiongym.envs.causal.linear import LinearModel
from decisiongym.envs.causal.model import Model
from decisiongym.envs.causal.structure import Value
from decisiongym.envs.common.bandit import MOST_REWARDS

Paying = Value | Sequence[State] | set[State] | Mapping[State, float]
"""The state of a variable that pays 1, several such, or what each state pays; for a continuous variable, a factor."""
Payoffs = dict[str, np.ndarray]
"""By reward variable, what each of its states pays; or for a continuous one, its factor alone."""


def parse_payoffs(model: Model | LinearModel, rewards: Mapping[str, Paying] | None) -> Payoffs:
    """The option ``rewards``, checked against the model."""
    if not isinstance(rewards, Mapping) or not 1 <= len(rewards) <= MOST_REWARDS:
        last = model.order[-1]
        if isinstance(model, LinearModel):
            advice = f"a factor, as in { {last: 1} }"
        else:
            advice = f"the state that pays, as in { {last: model.states[last][0]} }"
        raise InputError(f"rewards must name 1 to {MOST_REWARDS} variables, each with {advice}")
    payoffs: Payoffs = {}
    for given_name, paying in rewards.items():
        name = model.variable(given_name)
        if name in payoffs:
            raise InputError(f"the reward {name} is named twice")
        if name in model.hidden:
            raise InputError(f"the reward {name} is hidden")
        if isinstance(model, LinearModel):
            payoffs[name] = np.array([checked(float, paying, f"the factor of the continuous reward {name}")])
        else:
            payoffs[name] = _payoff_by_state(model, name, paying)
    return payoffs


def _payoff_by_state(model: Model, name: str, paying: Paying) -> np.ndarray:
    by_state: Mapping[Any, float]
    if isinstance(paying, Mapping):
        by_state = paying
    elif isinstance(paying, list | tuple | set):
        by_state = dict.fromkeys(paying, 1.0)
    else:
        by_state = {paying: 1.0}
    if not by_state:
        raise InputError(f"the reward {name} has no state that pays")

    payoff = np.zeros(len(model.states[name]))
    declared = [(model.value(name, state), value) for state, value in by_state.items()]
    for state, value in table_of(declared, f"state of {name}").items():
        payoff[model.state_index(name, state)] = checked(float, value, f"the reward for {name}={state}")
    return payoff


def parse_weights(reward_names: Sequence[str], given: Sequence[float] | Mapping[str, float] | None) -> np.ndarray:
    """The weight of each reward, from a list or a table by name. With None they are equal, and sum to 1."""
    count = len(reward_names)
    if given is None:
        return np.full(count, 1 / count)
    if isinstance(given, list | tuple):
        if len(given) != count:
            raise InputError(f"there are {len(given)} weights, for {count} rewards")
        given = dict(zip(reward_names, given, strict=True))
    weights = _numbers_by_reward(reward_names, given, "weights", NonNegative, default=0.0)
    if not weights.any():
        raise InputError("weights: at least one must be above 0")
    return weights


def parse_floors(reward_names: Sequence[str], given: Mapping[str, float] | None) -> np.ndarray:
    """The floor on each reward's mean, or −∞."""
    return _numbers_by_reward(reward_names, given or {}, "constraints", float, default=-np.inf)


def _numbers_by_reward(
    reward_names: Sequence[str], given: object, option_name: str, number_type: Any, default: float
) -> np.ndarray:
    if not isinstance(given, Mapping):
        raise InputError(f"{option_name} is a table of numbers by reward, not {given!r:.60}")
    names = Names("reward", reward_names, numbered=False)
    numbers = np.full(len(reward_names), default)
    declared = [(reward_names[names.index(name)], value) for name, value in given.items()]
    for name, value in table_of(declared, f"reward in {option_name}").items():
        numbers[names.index(name)] = checked(number_type, value, f"{option_name}: {name}")
    return numbers
