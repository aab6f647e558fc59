"""The exact mean and spread of each reward under a causal bandit's arms."""

from collections.abc import Mapping, Sequence

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.envs.causal.arms import Arm, indices_by_set
from decisiongym.envs.causal.elimination import eliminate
from decisiongym.envs.causal.linear import LARGEST_VALUE, LinearModel
from decisiongym.envs.causal.model import Model
from decisiongym.envs.causal.rewards import Payoffs

_ENTRIES_FOR_ONE_ELIMINATION = 1000  # Roughly what NumPy handles in the time that planning an elimination takes.


def discrete_means(model: Model, arms: Sequence[Arm], payoffs: Payoffs) -> np.ndarray:
    """The mean rewards, as (arms, rewards)."""
    means = np.zeros((len(arms), len(payoffs)))
    for members, indices in indices_by_set(arms).items():
        states = [{name: model.state_index(name, arms[index][name]) for name in members} for index in indices]
        for column, (reward, payoff) in enumerate(payoffs.items()):
            means[indices, column] = _means_of_one_set(model, states, reward, payoff)
    return means


def _means_of_one_set(model: Model, arms: Sequence[Mapping[str, int]], reward: str, payoff: np.ndarray) -> list[float]:
    """One elimination serves all states of the set, unless the arms are few among very many."""
    members = list(arms[0])
    combinations = np.prod([len(model.states[name]) for name in members], dtype=float)
    if combinations > _ENTRIES_FOR_ONE_ELIMINATION * len(arms):
        return [eliminate(model.parents, model.tables, reward, fixed=arm) @ payoff for arm in arms]
    means = eliminate(model.parents, model.tables, reward, free=members) @ payoff
    return [means[tuple(arm.values())] for arm in arms]


def linear_moments(model: LinearModel, arms: Sequence[Arm], payoffs: Payoffs) -> tuple[np.ndarray, np.ndarray]:
    """The rewards' means and their standard deviations, each as (arms, rewards).

    Raises:
        InputError: They are too large to compute with.
    """
    means = np.zeros((len(arms), len(payoffs)))
    deviations = np.zeros_like(means)
    for members, indices in indices_by_set(arms).items():
        at_zero = dict.fromkeys(members, 0.0)
        values = np.array([[arms[index][name] for name in members] for index in indices], float)
        for column, (reward, (factor,)) in enumerate(payoffs.items()):
            effects = model.effects(reward, members)
            slopes = np.array([effects.get(name, 0.0) for name in members])
            with np.errstate(all="ignore"):
                means[indices, column] = factor * (model.mean(reward, at_zero) + values @ slopes)
                deviations[indices, column] = abs(factor) * model.variance(reward, at_zero) ** 0.5
    if not (np.abs([means, deviations]) < LARGEST_VALUE).all():
        raise InputError(f"a reward's mean or deviation passes {LARGEST_VALUE:g}: rescale the model or the values")
    return means, deviations
