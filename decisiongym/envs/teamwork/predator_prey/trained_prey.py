"""The trained prey of ``PredatorPrey-v1``: a small perceptron that acts inside the step kernel.

``scripts/train_prey.py`` made its weights. They are part of the id's rules, so they never change.
"""

import functools
from importlib import resources
from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.lanes import stored
from decisiongym.envs.teamwork.predator_prey import rules
from decisiongym.envs.teamwork.predator_prey.observations import PREY_FEATURES, write_surroundings
from decisiongym.envs.teamwork.predator_prey.world import ACTION_COUNT, PREY, PredatorPreyLane

WIDTH = 64
"""The number of units in each of the two hidden layers."""
WEIGHTS = resources.files(__package__) / "trained_prey.npz"


class PreyNetwork(NamedTuple):
    """The prey's layers. Each is a float32 matrix with a row for each input, and then a row of biases."""

    first: np.ndarray
    second: np.ndarray
    last: np.ndarray


class TrainedPreyLane(PredatorPreyLane):
    """A chase, with room for the activations of the prey's network. None of them outlasts a step."""

    prey_inputs: np.ndarray = stored(np.float32, PREY_FEATURES)
    first_hidden: np.ndarray = stored(np.float32, WIDTH)
    second_hidden: np.ndarray = stored(np.float32, WIDTH)
    prey_logits: np.ndarray = stored(np.float32, ACTION_COUNT)


@functools.cache
def shipped_network() -> PreyNetwork:
    """Read the weights that come with the package."""
    with WEIGHTS.open("rb") as file, np.load(file) as layers:
        return PreyNetwork(**layers)


@kernel
def reset(network: PreyNetwork, lane: TrainedPreyLane) -> None:
    """Scatter the bodies, and clear what is left of the prey's last choice."""
    rules.scatter(lane)
    lane.prey_action = 0
    _clear(lane.prey_inputs)
    _clear(lane.first_hidden)
    _clear(lane.second_hidden)
    _clear(lane.prey_logits)


@kernel
def step(network: PreyNetwork, lane: TrainedPreyLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Play one step, in which the prey takes the action that its network finds most probable."""
    write_surroundings(lane, int64(PREY), lane.prey_inputs)
    _affine(network.first, lane.prey_inputs, lane.first_hidden)
    _rectify(lane.first_hidden)
    _affine(network.second, lane.first_hidden, lane.second_hidden)
    _rectify(lane.second_hidden)
    _affine(network.last, lane.second_hidden, lane.prey_logits)
    lane.prey_action = _argmax(lane.prey_logits)
    return rules.chase(lane, actions, rewards)


@kernel
def _affine(layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """Write ``inputs @ layer[:-1] + layer[-1]``. The sums have a fixed order, so every machine rounds alike."""
    for unit in range(len(outputs)):
        outputs[unit] = layer[len(inputs), unit]
    for index in range(len(inputs)):
        value = inputs[index]
        for unit in range(len(outputs)):
            outputs[unit] += value * layer[index, unit]


@kernel
def _rectify(activations: np.ndarray) -> None:
    for unit in range(len(activations)):
        activations[unit] = max(activations[unit], np.float32(0))


@kernel
def _clear(activations: np.ndarray) -> None:
    for unit in range(len(activations)):
        activations[unit] = 0


@kernel
def _argmax(logits: np.ndarray) -> int:
    best = int64(0)
    for action in range(1, len(logits)):
        if logits[action] > logits[best]:
            best = action
    return best
