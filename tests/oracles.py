"""Independent answers for small multi-environment POMDPs. They share no code with the package."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from decisiongym.envs.mepomdp import Model


class Dense(NamedTuple):
    """A model with A actions, S states, Z observations and k starts, in the arrays of the textbooks.

    They are T[a, s, s'], O[a, s', z], R[a, s, s', z] and starts[k, s].
    """

    T: np.ndarray
    O: np.ndarray  # noqa: E741
    R: np.ndarray
    starts: np.ndarray

    def model(self, **names):
        return Model(*self, **names)


def random_dense(seed, states=None, actions=None, symbols=None, starts=None):
    """A small model with zeros among the probabilities, and for odd seeds whole rewards, which make ties."""
    rng = np.random.default_rng(seed)
    S = states or rng.integers(2, 5)
    A = actions or rng.integers(2, 4)
    Z = symbols or rng.integers(1, 3)
    k = starts or rng.integers(1, 5)

    def rows(*shape):
        weights = rng.random(shape) * (rng.random(shape) < 0.6)
        np.put_along_axis(weights, rng.integers(shape[-1], size=(*shape[:-1], 1)), 1.0, axis=-1)
        return weights / weights.sum(axis=-1, keepdims=True)

    rewards = rng.integers(-2, 3, (A, S, 1, 1)) if seed % 2 else rng.normal(size=(A, S, S, Z))
    return Dense(rows(A, S, S), rows(A, S, Z), np.broadcast_to(rewards, (A, S, S, Z)), rows(k, S))


def dense_of(model):
    """The arrays of a model, with reward 0 where an outcome is impossible."""
    A = len(model.actions)
    S = len(model.states)
    Z = len(model.observations)
    T = model.transitions.toarray().reshape(A, S, S)
    O = model.emissions.toarray().reshape(A, S, Z)  # noqa: E741
    R = np.zeros((A, S, S, Z))
    at = model.outcomes()
    if at.observation is None:
        R[at.action, at.state, at.next_state] = model.rewards[:, None]
    else:
        R[at.action, at.state, at.next_state, at.observation] = model.rewards
    return Dense(T, O, R * (O[:, None] > 0), model.starts.toarray())


def all_payoffs(dense, horizon, discount):
    """The return of every deterministic policy tree from every start, as (trees, k)."""
    T, O, R, starts = dense  # noqa: E741
    immediate = np.einsum("ast,ato,asto->as", T, O, R)
    values = immediate
    for _ in range(horizon - 1):
        values = np.array(
            [
                immediate[a] + discount * T[a] @ (O[a] * np.transpose(subtrees)).sum(axis=1)
                for a in range(len(T))
                for subtrees in itertools.product(values, repeat=O.shape[2])
            ]
        )
    return values @ starts.T


def game_value(payoffs):
    """By the adversary's LP: the least v that no policy beats against some weights."""
    trees, k = payoffs.shape
    result = linprog(
        c=np.append(np.zeros(k), 1),
        A_ub=np.hstack([payoffs, -np.ones((trees, 1))]),
        b_ub=np.zeros(trees),
        A_eq=[np.append(np.ones(k), 0)],
        b_eq=[1],
        bounds=[(0, None)] * k + [(None, None)],
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    assert result.success
    return result.fun


def posterior(dense, history):
    """P(start, state | history) under a uniform prior."""
    joint = dense.starts
    for action, symbol in history:
        joint = joint @ dense.T[action] * dense.O[action, :, symbol]
    return joint / joint.sum()
