"""POAM's model of the teammates (Wang et al. 2024). It is trained apart from the policy, under either back end."""

import numpy as np

from decisiongym.agents.ppo.actions import Actions, DiscreteActions
from decisiongym.agents.ppo.compiled.layers import RELU_GAIN, Dense, dense_weights
from decisiongym.agents.ppo.compiled.towers import Stack, build_tower, tower_weights
from decisiongym.agents.ppo.minibatches import chunks_of
from decisiongym.agents.ppo.optimiser import Optimiser
from decisiongym.agents.ppo.rollout import Rollout, by_row
from decisiongym.agents.ppo.weights import Weights
from decisiongym.core.jit.kernels import compiled


class TeammateModel:
    """A GRU embeds a seat's own history, and a perceptron predicts from that what each teammate sees and does."""

    def __init__(
        self,
        features: int,
        actions: Actions,
        seats: int,
        embedding: int,
        width: int,
        uses_muon: bool,
        rng: np.random.Generator,
    ) -> None:
        self.embedding = embedding
        self._features = features
        self._actions = actions
        self._others = np.array([[other for other in range(seats) if other != seat] for seat in range(seats)])
        step_width = features + actions.width
        initial = tower_weights("encoder", "gru", step_width, embedding, embedding, rng)
        initial |= dense_weights("decoder.0", embedding, width, RELU_GAIN, rng)
        initial |= dense_weights("decoder.2", width, (seats - 1) * step_width, 0.5, rng)
        hidden = [name for name, array in initial.items() if array.ndim == 2 and not name.startswith("decoder.2")]
        self.weights = Weights(initial, hidden)
        self.optimiser = Optimiser(self.weights, uses_muon)
        self._encoder = build_tower(self.weights, "encoder", "gru")
        self._decoder = Stack([Dense(self.weights, "decoder.0", True), Dense(self.weights, "decoder.2", False)])

    def embed(self, inputs: np.ndarray, memory: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The embedding of each row, within ±1. The next call overwrites it."""
        outputs = self._encoder.forward(inputs, memory, starts)
        return np.tanh(outputs, out=outputs)

    def set_gradient(self, rollout: Rollout, rows: np.ndarray) -> None:
        """Of the mean squared error of the observations, plus the mean cross-entropy or squared error of the actions.

        ``rows`` is (steps, lanes, seats): all steps and seats of some lanes.
        """
        self.weights.gradient[...] = 0
        actions = self._actions
        is_discrete = isinstance(actions, DiscreteActions)
        predictions = rows.size * self._others.shape[1]
        observation_weight = np.float32(2 / self._features / predictions)
        action_weight = np.float32((1 if is_discrete else 2 / actions.width) / predictions)
        for chunk, first_rows in chunks_of(rows):
            inputs = by_row(rollout.encoder_inputs).take(chunk, axis=0)
            starts = by_row(rollout.starts).take(chunk)
            memory = rollout.memory.encoder.take(first_rows, axis=0)
            embedding = self.embed(inputs, memory, starts)
            outputs = self._decoder.forward(embedding, memory, starts)
            guesses = outputs.reshape(-1, inputs.shape[1])
            guessed_actions = np.ascontiguousarray(guesses[:, self._features :])
            if isinstance(actions, DiscreteActions):
                guessed_actions = actions.expected_features(guessed_actions)
            done = actions.features(by_row(rollout.actions).take(chunk, axis=0))
            _to_slopes(guesses, guessed_actions, inputs, done, self._others, observation_weight, action_weight)
            slopes = self._decoder.backward(outputs)
            slopes *= 1 - embedding * embedding
            self._encoder.backward(slopes)
        self._encoder.first.finish_backward()

    def weights_changed(self) -> None:
        """Bring the layers' copies of them up to date."""
        self._encoder.weights_changed()
        self._decoder.weights_changed()


@compiled
def _to_slopes(
    guesses: np.ndarray,
    guessed_actions: np.ndarray,
    inputs: np.ndarray,
    done: np.ndarray,
    others: np.ndarray,
    observation_weight: np.float32,
    action_weight: np.float32,
) -> None:
    """Overwrite each guess with its weighted error. That is the slope of a squared error and of a cross-entropy."""
    seats, teammates = others.shape
    features = guesses.shape[1] - done.shape[1]
    for first in range(0, len(inputs), seats):
        for seat in range(seats):
            for teammate in range(teammates):
                guess = (first + seat) * teammates + teammate
                truth = first + others[seat, teammate]
                for column in range(features):
                    guesses[guess, column] = observation_weight * (guesses[guess, column] - inputs[truth, column])
                for column in range(done.shape[1]):
                    error = guessed_actions[guess, column] - done[truth, column]
                    guesses[guess, features + column] = action_weight * error
