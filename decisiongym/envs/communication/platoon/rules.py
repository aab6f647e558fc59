"""The rules of the platoon of Chu et al. (2020), in metres and seconds. Car 0 follows the lead vehicle."""

import math
from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, stored
from decisiongym.core.streams import uniform
from decisiongym.envs.communication.protocol import (
    ACT,
    LISTEN,
    Channel,
    CommunicationLane,
    close_decision,
    listen,
    open_channel,
)

STEPS = 600
STEP_SECONDS = 0.1
TARGET_GAP = 20.0
TARGET_SPEED = 15.0
TOP_SPEED = 30.0
MOST_ACCELERATION = 2.5
ACCELERATION_WEIGHT = 0.1
"""Of the squared acceleration in the reward. The squared errors of the gap and the speed have the weight 1."""
CRASH_GAP = 1.0
CRASH_CHARGE = 1000.0
"""For each car, and for each step that is left."""
LEAST_FACTOR = 1.5
GREATEST_FACTOR = 2.5

# An action's two bits switch the gains on.
GAP_GAIN_BIT = 1
SPEED_GAIN_BIT = 2
BOTH_GAINS = GAP_GAIN_BIT | SPEED_GAIN_BIT
_GAIN = 0.5

_STANDSTILL_GAP = 5.0
_FREE_GAP = 35.0
_SLOWING_STEPS = 299
_SPEED_DIFFERENCE_SCALE = 5.0
_NOT_ARRANGED = 0.0


class PlatoonLane(CommunicationLane):
    """The state of one platoon."""

    time: int = stored(np.int64)
    """The steps of the world so far."""
    factor: float = stored(np.float64)
    """How far from the targets the episode began."""
    arranged_factor: float = stored(np.float64)
    """The factor that a reset option asks for, or 0."""
    gaps: np.ndarray = stored(np.float64, 1)
    """From each car to the one in front."""
    speeds: np.ndarray = stored(np.float64, 1)
    accelerations: np.ndarray = stored(np.float64, 1)


class PlatoonParams(NamedTuple):
    """The line of cars, and its scenario."""

    channel: Channel
    slows_down: bool
    hold: int
    crash_limit: float


@kernel
def first_gap(slows_down: bool, factor: float, car: int) -> float:
    """Return a car's gap at the start."""
    return TARGET_GAP * factor if car == 0 and not slows_down else TARGET_GAP


@kernel
def lead_speed(slows_down: bool, factor: float, time: int) -> float:
    """Return the lead vehicle's speed after this many steps. Every car starts at the speed that it has at first."""
    if not slows_down:
        return TARGET_SPEED
    return TARGET_SPEED * (1 + (factor - 1) * max(1 - time / _SLOWING_STEPS, 0.0))


@kernel
def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def _speed_for_gap(gap: float) -> float:
    """The optimal velocity model: 0 at a short gap, rising along half a cosine to the top speed."""
    openness = _clip((gap - _STANDSTILL_GAP) / (_FREE_GAP - _STANDSTILL_GAP), 0.0, 1.0)
    return TOP_SPEED / 2 * (1 - math.cos(math.pi * openness))


@kernel
def _write_features(params: PlatoonParams, lane: PlatoonLane) -> None:
    speed_ahead = lead_speed(params.slows_down, lane.factor, lane.time)
    for car in range(len(lane.gaps)):
        speed = lane.speeds[car]
        gap = lane.gaps[car]
        next_gap = gap + STEP_SECONDS * (speed_ahead - speed)
        features = lane.features[car]
        features[0] = (speed - TARGET_SPEED) / TARGET_SPEED
        features[1] = _clip((speed_ahead - speed) / _SPEED_DIFFERENCE_SCALE, -2.0, 2.0)
        features[2] = _clip((_speed_for_gap(gap) - speed) / _SPEED_DIFFERENCE_SCALE, -2.0, 2.0)
        features[3] = (next_gap - TARGET_GAP) / TARGET_GAP
        features[4] = lane.accelerations[car] / MOST_ACCELERATION
        speed_ahead = speed


@kernel
def reset(params: PlatoonParams, lane: PlatoonLane) -> None:
    """Line the cars up."""
    open_channel(params.channel, lane)
    drawn_factor = LEAST_FACTOR + (GREATEST_FACTOR - LEAST_FACTOR) * uniform(lane)
    lane.factor = drawn_factor if lane.arranged_factor == _NOT_ARRANGED else lane.arranged_factor
    lane.arranged_factor = _NOT_ARRANGED
    lane.time = 0
    for car in range(len(lane.gaps)):
        lane.gaps[car] = first_gap(params.slows_down, lane.factor, car)
        lane.speeds[car] = lead_speed(params.slows_down, lane.factor, 0)
        lane.accelerations[car] = 0.0
    _write_features(params, lane)


@kernel
def _drive(params: PlatoonParams, lane: PlatoonLane, actions: np.ndarray) -> None:
    """Move every car through one step of the world."""
    speed_ahead = lead_speed(params.slows_down, lane.factor, lane.time)
    lane.time += 1
    next_speed_ahead = lead_speed(params.slows_down, lane.factor, lane.time)
    for car in range(len(actions)):
        speed = lane.speeds[car]
        wanted = 0.0
        if actions[car] & GAP_GAIN_BIT:
            wanted += _GAIN * (_speed_for_gap(lane.gaps[car]) - speed)
        if actions[car] & SPEED_GAIN_BIT:
            wanted += _GAIN * (speed_ahead - speed)
        change = STEP_SECONDS * _clip(wanted, -MOST_ACCELERATION, MOST_ACCELERATION)
        next_speed = _clip(speed + change, 0.0, TOP_SPEED)
        lane.gaps[car] += STEP_SECONDS / 2 * (speed_ahead + next_speed_ahead - speed - next_speed)
        lane.speeds[car] = next_speed
        lane.accelerations[car] = (next_speed - speed) / STEP_SECONDS
        speed_ahead = speed
        next_speed_ahead = next_speed


@kernel
def _has_crashed(lane: PlatoonLane) -> bool:
    smallest_gap = math.inf
    for gap in lane.gaps:
        smallest_gap = min(smallest_gap, gap)
    return smallest_gap < CRASH_GAP


@kernel
def _squared_errors(lane: PlatoonLane) -> float:
    total = 0.0
    for car in range(len(lane.gaps)):
        total += (lane.gaps[car] - TARGET_GAP) ** 2
        total += (lane.speeds[car] - TARGET_SPEED) ** 2
        total += ACCELERATION_WEIGHT * lane.accelerations[car] ** 2
    return total


@kernel
def step(params: PlatoonParams, lane: PlatoonLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Drive with these gains for the length of a decision, or until a crash."""
    reward = 0.0
    status = RUNNING
    for _ in range(min(params.hold, STEPS - lane.time)):
        _drive(params, lane, actions)
        if _has_crashed(lane):
            steps_left = STEPS - lane.time + 1
            reward -= min(CRASH_CHARGE * len(actions) * steps_left, params.crash_limit)
            status = TERMINATED
            break
        reward -= _squared_errors(lane)
    _write_features(params, lane)
    close_decision(params.channel, lane, reward, rewards)
    return status


@kernel
def adaptive_step(params: PlatoonParams, lane: PlatoonLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Listen or act, whichever is due."""
    if lane.phase == LISTEN:
        listen(params.channel, lane, actions[:, LISTEN])
        return RUNNING
    return step(params, lane, actions[:, ACT], rewards)
