"""Playing a trained partner's network. A whole pool of them acts in one compiled call."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.masked_agent import MaskedAgent
from decisiongym.core.network import Network
from decisiongym.core.spaces import bounds, flatten_rows, shape_of
from decisiongym.core.streams import draw
from decisiongym.core.task import Task

_GROUP = 4  # Inputs whose rows of a matrix are added at once, which spares most of the stores.
_OUTPUT_BLOCK = 8  # The logits are padded to a multiple of this, so that their loop is vectorised whole.
_NO_MASKS = np.zeros((0, 0), bool)


class ActionTable(NamedTuple):
    """What a network's logits stand for."""

    edges: np.ndarray
    """Where each component's logits begin, and at the end how many there are."""
    values: np.ndarray
    """The component's value for each logit."""


class _Workspace(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    logits: np.ndarray
    active: np.ndarray
    """The places of a layer's inputs that are not 0."""
    amounts: np.ndarray
    """Their values."""


def action_table(space: spaces.Space, bins: int | None) -> ActionTable:
    """Return the values that a network chooses among: all those of a discrete space, or ``bins`` of a ``Box``."""
    low, high = bounds(space)
    if isinstance(space, spaces.Box):
        if bins is None or not 2 <= bins <= 1024:
            raise InputError(f"a network with bins = {bins} cannot act in {space}")
        choices = list(np.linspace(low, high, bins, axis=1).astype(space.dtype))
    else:
        choices = [np.arange(first, last + 1) for first, last in zip(low, high, strict=True)]
    edges = np.cumsum([0, *map(len, choices)])
    return ActionTable(edges, np.concatenate(choices))


class FrozenPolicy(MaskedAgent):
    """The agent behind a ``Network``. It remembers nothing, and samples from each lane's own stream.

    On a task with masks, its memory also holds those for its next action.

    Raises:
        InputError: The network does not fit the task's observations and actions.
    """

    def __init__(self, task: Task | str, network: Network) -> None:
        super().__init__(task)
        if network.form not in self.task.forms:
            raise InputError(unknown_name("observation form", network.form, self.task.forms))
        self.network = network
        self.observation = network.form
        self._space = self.observation_space
        self._has_masks = self.task.action_masks(np.zeros(1, self.task.rules.lane)) is not None
        self._actions = action_table(self.action_space, network.bins)
        features = spaces.flatdim(self._space)
        width = network.width
        outputs = len(self._actions.values)
        hidden_size = (1 + features) * width + (1 + width) * width
        if width < 1 or len(network.weights) != hidden_size + (1 + width) * outputs:
            raise InputError(f"its weights do not fit {features} features and {outputs} actions")

        padding = -outputs % _OUTPUT_BLOCK
        last_layer = np.pad(network.weights[hidden_size:].reshape(1 + width, outputs), ((0, 0), (0, padding)))
        self.styles = np.concatenate([network.weights[:hidden_size], last_layer.ravel()]).astype(np.float32)[None]
        """Its weights as the kernel reads them, in an array with one entry."""
        self._sizes = (width, outputs + padding)
        most_inputs = max(features, width) + _GROUP
        self._workspace = _Workspace(
            first=np.zeros(width, np.float32),
            second=np.zeros(width, np.float32),
            logits=np.zeros(outputs + padding, np.float32),
            active=np.zeros(most_inputs, np.uint32),
            amounts=np.zeros(most_inputs, np.float32),
        )

    def initial_state(self, keys: np.ndarray) -> Memory:
        (streams,) = super().initial_state(keys)
        return (streams, np.ones((len(streams), len(self._actions.values)), bool)) if self._has_masks else (streams,)

    def with_masks(self, state: Memory, masks: np.ndarray) -> Memory:
        if not self._has_masks:
            return state
        streams, allowed = state
        if masks.size != allowed.size:
            raise InputError(f"action_masks must have the shape {allowed.shape}, not {masks.shape}")
        return streams, np.array(masks.reshape(allowed.shape), bool, order="C")

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        rows = len(observation)
        actions = np.zeros((rows, *shape_of(self.action_space)), self._actions.values.dtype)
        self._play(self.styles, np.zeros(rows, np.int64), observation, memory, actions, deterministic)
        return actions

    def act_in_styles(
        self,
        styles: np.ndarray,
        style_by_row: np.ndarray,
        observation: np.ndarray,
        memory: Memory,
        episode_start: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        """Play each row with its own network, as ``StyledPolicy`` describes."""
        self._play(styles, style_by_row, observation, memory, actions, False)

    def _play(
        self,
        weights: np.ndarray,
        network_by_row: np.ndarray,
        observation: np.ndarray,
        memory: Memory,
        actions: np.ndarray,
        greedy: bool,
    ) -> None:
        rows = len(actions)
        if not rows:
            return
        is_flat_already = isinstance(self._space, spaces.Box) and observation.dtype != np.float16
        features = observation.reshape(rows, -1) if is_flat_already else flatten_rows(self._space, observation)
        choose = _choosing_loop(*self._sizes)
        out = actions.reshape(rows, -1)
        masks = memory[1] if self._has_masks else _NO_MASKS
        choose(weights, network_by_row, features, masks, memory[0], greedy, *self._actions, *self._workspace, out)
        masks.fill(True)


@kernel
def _list_active(inputs: np.ndarray, relu: bool, active: np.ndarray, amounts: np.ndarray) -> int:
    """List the inputs that count, without branches. Pad the list with zeros to whole groups, and return its length."""
    count = np.uint64(0)
    for place in range(np.uint64(len(inputs))):
        value = np.float32(inputs[place])
        active[count] = place
        amounts[count] = value
        count += np.uint64(value > 0 if relu else value != 0)
    for spare in range(np.uint64(_GROUP)):
        active[count + spare] = 0
        amounts[count + spare] = 0
    return int64(count)


@kernel
def _apply_layer(
    weights: np.ndarray,
    inputs: np.ndarray,
    relu: bool,
    size: int,
    active: np.ndarray,
    amounts: np.ndarray,
    out: np.ndarray,
) -> int:
    """Write the ``size`` outputs of the layer that ``weights`` begins with, and return the number of its weights.

    Most inputs are 0, or are cut off by ``relu``, so only the rows of the others are read.
    """
    units = np.uint64(size)
    matrix = weights[size:]
    for unit in range(units):
        out[unit] = weights[unit]
    count = _list_active(inputs, relu, active, amounts)
    for first in range(np.uint64(0), np.uint64(count), np.uint64(_GROUP)):
        places = active[first:]
        factors = amounts[first:]
        starts = (places[0] * units, places[1] * units, places[2] * units, places[3] * units)
        a, b, c, d = factors[0], factors[1], factors[2], factors[3]
        for unit in range(units):
            first_half = a * matrix[starts[0] + unit] + b * matrix[starts[1] + unit]
            second_half = c * matrix[starts[2] + unit] + d * matrix[starts[3] + unit]
            out[unit] += first_half + second_half
    return (1 + len(inputs)) * size


@kernel
def _pick(logits: np.ndarray, stream: np.ndarray, greedy: bool) -> int:
    """Return the place of the largest logit, or of one drawn from their softmax. The logits are overwritten."""
    best = 0
    for place in range(len(logits)):
        best = place if logits[place] > logits[best] else best
    if greedy:
        return best
    largest = logits[best]
    total = np.float32(0)
    for place in range(len(logits)):
        total += np.exp(logits[place] - largest)
        logits[place] = total
    threshold = draw(stream) * total
    choice = 0
    for place in range(len(logits) - 1):
        choice += logits[place] <= threshold
    return choice


@functools.cache
def _choosing_loop(width: int, outputs: int) -> Callable[..., None]:
    """Return the loop for networks of these sizes. As constants they let the compiler unroll its inner loops."""

    def choose_by_network(
        weights: np.ndarray,
        network_by_row: np.ndarray,
        features: np.ndarray,
        masks: np.ndarray,
        streams: np.ndarray,
        greedy: bool,
        edges: np.ndarray,
        values: np.ndarray,
        first: np.ndarray,
        second: np.ndarray,
        logits: np.ndarray,
        active: np.ndarray,
        amounts: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        for row in range(len(actions)):
            if network_by_row[row] < 0:
                continue
            network = weights[network_by_row[row]]
            used = _apply_layer(network, features[row], False, width, active, amounts, first)
            used += _apply_layer(network[used:], first, True, width, active, amounts, second)
            _apply_layer(network[used:], second, True, outputs, active, amounts, logits)
            for place in range(masks.shape[1]):
                if not masks[row, place]:
                    logits[place] = -np.inf
            for component in range(len(edges) - 1):
                start = edges[component]
                choice = _pick(logits[start : edges[component + 1]], streams[row], greedy)
                actions[row, component] = values[start + choice]

    return compiled(choose_by_network)
