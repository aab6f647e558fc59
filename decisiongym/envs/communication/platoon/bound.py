"""A bound on the platoon's reward: what one planner earns that gives every car any acceleration within the limits.

Gaps and speeds are linear in the accelerations u, which are (cars, steps). So the planner minimises a convex cost
f(u) = uᵀHu + 2gᵀu + c over a box. For any prices y, the least of f(u) + 2yᵀu over all u, less the most of 2yᵀu in the
box, is no more than that minimum. ADMM finds good prices, and the bound holds however far it got.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.numerics import one_blas_thread
from decisiongym.envs.communication.platoon.rules import (
    ACCELERATION_WEIGHT,
    MOST_ACCELERATION,
    STEP_SECONDS,
    STEPS,
    TARGET_GAP,
    TARGET_SPEED,
    TOP_SPEED,
    first_gap,
    lead_speed,
)

_ROUNDS = 300
_STIFFNESS = 3.0  # ADMM's ρ.


class _Responses(NamedTuple):
    """How the platoon answers to accelerations."""

    speed: np.ndarray
    """(steps, steps): the speed that a car has gained after each step, for an acceleration in each step."""
    distance: np.ndarray
    """The same for the distance that it has gained."""
    gap: np.ndarray
    """(cars, cars): how each gap changes with the distance of each car."""


class _Solvers(NamedTuple):
    """Multiplications by H⁻¹, and by (H + ρI)⁻¹."""

    plain: Callable[[np.ndarray], np.ndarray]
    stiffened: Callable[[np.ndarray], np.ndarray]


@functools.cache
def reward_bounds(cars: int, slows_down: bool, factors: tuple[float, ...]) -> tuple[float, ...]:
    """Return a bound on the mean reward for a step of the world, for an episode with each of the factors."""
    with one_blas_thread():
        speed = STEP_SECONDS * np.tri(STEPS)
        distance = STEP_SECONDS * (np.cumsum(speed, axis=0) - speed / 2)
        responses = _Responses(speed, distance, gap=np.eye(cars, k=-1) - np.eye(cars))
        solvers = _Solvers(_solver(responses, 0.0), _solver(responses, _STIFFNESS))
        return tuple(_reward_bound(responses, solvers, slows_down, factor) for factor in factors)


def _reward_bound(responses: _Responses, solvers: _Solvers, slows_down: bool, factor: float) -> float:
    slope, constant = _cost_of_coasting(responses, slows_down, factor)
    high = np.full_like(slope, MOST_ACCELERATION)
    low = -high
    least = _dual_value(slope, low, high, solvers)
    # Cars that start too fast are cut to the top speed at once. The planner may take that start too, if it is better.
    drop = (TOP_SPEED - lead_speed(slows_down, factor, 0)) / STEP_SECONDS
    if drop < -MOST_ACCELERATION:
        low[:, 0] = drop
        high[:, 0] = drop
        least = min(least, _dual_value(slope, low, high, solvers))
    return -(constant + least) / STEPS


def _cost_of_coasting(responses: _Responses, slows_down: bool, factor: float) -> tuple[np.ndarray, float]:
    """Return g and c, which are half the slope of the cost and its value where no car accelerates."""
    cars = len(responses.gap)
    lead = np.array([lead_speed(slows_down, factor, time) for time in range(STEPS + 1)])
    speed_errors = np.full((cars, STEPS), lead[0] - TARGET_SPEED)
    gap_errors = np.array([np.full(STEPS, first_gap(slows_down, factor, car) - TARGET_GAP) for car in range(cars)])
    gap_errors[0] += STEP_SECONDS * np.cumsum((lead[:-1] + lead[1:]) / 2 - lead[0])
    slope = speed_errors @ responses.speed + responses.gap.T @ gap_errors @ responses.distance
    return slope, float(np.square(speed_errors).sum() + np.square(gap_errors).sum())


def _solver(responses: _Responses, stiffness: float) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function b ↦ (H + stiffness·I)⁻¹b. One basis of the cars and one of the steps make H diagonal."""
    from scipy.linalg import eigh

    own_cost = responses.speed.T @ responses.speed + (ACCELERATION_WEIGHT + stiffness) * np.eye(STEPS)
    car_values, car_basis = eigh(responses.gap.T @ responses.gap)
    step_values, step_basis = eigh(responses.distance.T @ responses.distance, own_cost)
    diagonal = 1 + np.outer(car_values, step_values)
    return lambda right: car_basis @ (car_basis.T @ right @ step_basis / diagonal) @ step_basis.T


def _dual_value(slope: np.ndarray, low: np.ndarray, high: np.ndarray, solvers: _Solvers) -> float:
    """Return a value that uᵀHu + 2gᵀu is never below, for u between the limits."""
    allowed = np.zeros_like(slope)
    prices = np.zeros_like(slope)
    for _ in range(_ROUNDS):
        wanted = solvers.stiffened(_STIFFNESS * allowed - prices - slope)
        allowed = np.clip(wanted + prices / _STIFFNESS, low, high)
        prices += _STIFFNESS * (wanted - allowed)
    priced_slope = slope + prices
    most_paid = np.maximum(prices * low, prices * high).sum()
    return float(-np.vdot(priced_slope, solvers.plain(priced_slope)) - 2 * most_paid)
