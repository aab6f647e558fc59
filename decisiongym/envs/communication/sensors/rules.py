"""The rules of the sensors."""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, stored
from decisiongym.core.streams import below, uniform
from decisiongym.envs.communication.protocol import (
    ACT,
    LISTEN,
    Channel,
    CommunicationLane,
    close_decision,
    listen,
    open_channel,
)


class SensorsLane(CommunicationLane):
    """The state of one ring. A seat's features are its reading, ±1, in the slot of its kind of sensor."""

    bit: int = stored(np.int64)
    """This round's hidden bit."""
    was_right: np.ndarray = stored(np.uint8, 1)
    """1 for each seat that named the last round's bit."""


class SensorsParams(NamedTuple):
    """The ring, and its kinds of sensor."""

    channel: Channel
    accuracies: np.ndarray
    cumulative_shares: np.ndarray


@kernel
def _begin_round(params: SensorsParams, lane: SensorsLane) -> None:
    """Draw the bit, and for each seat a sensor and its reading."""
    seats, kinds = lane.features.shape
    lane.bit = below(lane, 2)
    true_reading = 2 * lane.bit - 1
    for seat in range(seats):
        draw = uniform(lane)
        sensor = 0
        while sensor < kinds - 1 and draw >= params.cumulative_shares[sensor]:
            sensor += 1
        reading = true_reading if uniform(lane) < params.accuracies[sensor] else -true_reading
        for slot in range(kinds):
            lane.features[seat, slot] = reading if slot == sensor else 0


@kernel
def reset(params: SensorsParams, lane: SensorsLane) -> None:
    """Begin the first round."""
    open_channel(params.channel, lane)
    for seat in range(len(lane.was_right)):
        lane.was_right[seat] = 0
    _begin_round(params, lane)


@kernel
def step(params: SensorsParams, lane: SensorsLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Pay the share of the seats that name the bit, and begin the next round."""
    right = 0
    for seat in range(len(actions)):
        lane.was_right[seat] = actions[seat] == lane.bit
        right += actions[seat] == lane.bit
    close_decision(params.channel, lane, right / len(actions), rewards)
    _begin_round(params, lane)
    return RUNNING


@kernel
def adaptive_step(params: SensorsParams, lane: SensorsLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Listen or act, whichever is due."""
    if lane.phase == LISTEN:
        listen(params.channel, lane, actions[:, LISTEN])
        return RUNNING
    return step(params, lane, actions[:, ACT], rewards)
