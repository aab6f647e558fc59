"""All that the PPO learns, and one step of it: from observations to the action's distribution and the value."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from decisiongym.agents.ppo.actions import Actions
from decisiongym.agents.ppo.compiled.teammates import TeammateModel
from decisiongym.agents.ppo.moments import Moments
from decisiongym.agents.ppo.networks import ActorCritic
from decisiongym.agents.ppo.rollout import NetworkMemory
from decisiongym.core.errors import InputError


class Policy:
    """Running moments, one network for all seats or one for each, and for POAM a model of the teammates.

    Args:
        ignores_constants: Whether a feature that has never varied is standardised to 0.
        drops_constants: Whether such features are then left out of the inputs, which changes only the speed.
    """

    def __init__(
        self,
        actions: Actions,
        features: int,
        state_features: int,
        networks: Sequence[ActorCritic],
        teammates: TeammateModel | None,
        ignores_constants: bool,
        drops_constants: bool,
    ) -> None:
        self.actions = actions
        self.networks = networks
        self.teammates = teammates
        self.features = features
        self.state_features = state_features
        """How many a central critic sees beside the actor's inputs."""
        self.embedding = 0 if teammates is None else teammates.embedding
        self.observation_moments = Moments((features,), ignores_constants)
        self.state_moments = Moments((state_features,), ignores_constants)
        self.return_moments = Moments()
        self._drops_constants = drops_constants
        self._columns = np.zeros(0, np.int64)
        self._choose_inputs()

    def _choose_inputs(self) -> None:
        """Settle which features the inputs hold."""
        observed = self.observation_moments.heeded | (not self._drops_constants)
        observed[0] = True  # BLAS takes no empty matrix.
        states = self.state_moments.heeded | (not self._drops_constants)
        self._observed_features = np.flatnonzero(observed)
        self._state_features = np.flatnonzero(states)
        self.actor_inputs = len(self._observed_features) + self.embedding
        self.critic_inputs = self.actor_inputs + len(self._state_features)
        columns = np.flatnonzero(np.concatenate([observed, np.ones(self.embedding, bool), states]))
        if not np.array_equal(columns, self._columns):
            self._columns = columns
            for network in self.networks:
                for tower in network.compiled_towers:
                    tower.first.select(columns)

    def new_memory(self, rows: int) -> NetworkMemory:
        """As at the start of an episode."""
        network = self.networks[0]
        widths = (
            network.actor.memory_width,
            self.embedding,
            self.actions.width if self.teammates else 0,
            network.critic.memory_width if network.critic else 0,
        )
        return NetworkMemory(*(np.zeros((rows, width), np.float32) for width in widths))

    def check_memory(self, memory: NetworkMemory) -> None:
        """Refuse another agent's memory, which the kernels would read out of bounds."""
        for given, width in ((memory.actor, self.networks[0].actor.memory_width), (memory.encoder, self.embedding)):
            if given.shape[1:] != (width,) or given.dtype != np.float32:
                raise InputError("state is not what this agent's initial_state or predict gave")

    def encode(
        self,
        observations: np.ndarray,
        memory: NetworkMemory,
        starts: np.ndarray,
        inputs: np.ndarray,
        encoder_inputs: np.ndarray,
    ) -> None:
        """Write the actor's ``inputs``, and for POAM those of the encoder, whose memory moves on."""
        self.observation_moments.standardise(observations, self._observed_features, inputs)
        if self.teammates is not None:
            features = self.features
            encoder_inputs[:, :features] = inputs[:, :features]
            np.multiply(memory.last_action, ~starts[:, None], out=encoder_inputs[:, features:])
            embedding = self.teammates.embed(encoder_inputs, memory.encoder, starts)
            inputs[:, features : features + self.embedding] = embedding

    def encode_states(self, states: np.ndarray, inputs: np.ndarray) -> None:
        """Write the further ``inputs`` of a central critic."""
        self.state_moments.standardise(states, self._state_features, inputs, self.actor_inputs)

    def outputs(self, inputs: np.ndarray, memory: np.ndarray, starts: np.ndarray, seats: np.ndarray) -> np.ndarray:
        """The actor's outputs for each row, whose ``memory`` moves on. The next call may overwrite them."""
        return self._forward("actor", inputs, memory, starts, seats)

    def values(
        self, outputs: np.ndarray, inputs: np.ndarray, memory: np.ndarray, starts: np.ndarray, seats: np.ndarray
    ) -> np.ndarray:
        """The last of the actor's ``outputs``, or else the critic's, whose ``memory`` moves on."""
        if self.networks[0].critic is not None:
            outputs = self._forward("critic", inputs, memory, starts, seats)
        return outputs[:, -1]

    def _forward(
        self, tower: str, inputs: np.ndarray, memory: np.ndarray, starts: np.ndarray, seats: np.ndarray
    ) -> np.ndarray:
        if len(self.networks) == 1:
            return getattr(self.networks[0], tower).forward(inputs, memory, starts)
        network = self.networks[0]
        width = network.architecture.actor_outputs(self.actions) if tower == "actor" else 1
        outputs = np.zeros((len(inputs), width), np.float32)
        for seat, network in enumerate(self.networks):
            rows = (seats == seat).nonzero()[0]
            if len(rows) == len(inputs):
                return getattr(network, tower).forward(inputs, memory, starts)
            if len(rows):
                remembered = memory.take(rows, axis=0)
                outputs[rows] = getattr(network, tower).forward(inputs.take(rows, axis=0), remembered, starts[rows])
                if memory.size:
                    memory[rows] = remembered
        return outputs

    def sample(
        self, outputs: np.ndarray, noise: np.ndarray, seats: np.ndarray, actions: np.ndarray, log_probs: np.ndarray
    ) -> None:
        """Write an action for each row, and its log-probability."""
        if len(self.networks) == 1 or not self.networks[0].log_deviations.size:
            self.actions.sample(outputs, self.networks[0].log_deviations, noise, actions, log_probs)
            return
        for seat, network in enumerate(self.networks):
            rows = np.flatnonzero(seats == seat)
            drawn = actions[rows], log_probs[rows]
            self.actions.sample(outputs[rows], network.log_deviations, noise[rows], *drawn)
            actions[rows], log_probs[rows] = drawn

    def _trained(self) -> list[ActorCritic | TeammateModel]:
        return [model for model in (*self.networks, self.teammates) if model is not None]

    def optimiser_state(self) -> dict[str, dict[str, np.ndarray]]:
        """The optimisers' moments, by the number of each weight."""
        moments = [weight for model in self._trained() for weight in model.optimiser.state()]
        return {str(number): weight for number, weight in enumerate(moments)}

    def load_optimiser_state(self, state: Mapping[str, dict[str, np.ndarray]]) -> None:
        """Take back what ``optimiser_state`` gave. Before the first update it may be empty."""
        numbers = itertools.count()
        for model in self._trained() if state else ():
            model.optimiser.load_state([state[str(next(numbers))] for _ in model.weights.names])

    def _moments(self) -> dict[str, Moments]:
        return {"features": self.observation_moments, "states": self.state_moments, "returns": self.return_moments}

    def update_moments(self) -> None:
        """Standardise from now on by the observations that were noted too."""
        self.observation_moments.update()
        self.state_moments.update()
        self._choose_inputs()

    def arrays(self) -> dict[str, np.ndarray]:
        """All that was learned, by the names under which it is saved. They are not copies."""
        named: dict[str, np.ndarray] = {}
        for prefix, moments in self._moments().items():
            named |= {f"{prefix}.{name}": array for name, array in moments.arrays().items()}
        for seat, network in enumerate(self.networks):
            prefix = f"seat_{seat}." if len(self.networks) > 1 else ""
            named |= {prefix + name: array for name, array in network.arrays().items()}
        if self.teammates is not None:
            named |= {name: self.teammates.weights[name] for name in self.teammates.weights.names}
        return named

    def load(self, stored: Mapping[str, np.ndarray]) -> None:
        """Take back what ``arrays`` gave."""
        arrays = self.arrays()
        for name in sorted(arrays.keys() | stored.keys()):
            if name not in arrays or name not in stored or np.shape(stored[name]) != arrays[name].shape:
                raise InputError(f"its weights do not fit its network, first at {name}")
        for name, array in arrays.items():
            array[...] = stored[name]
        for moments in self._moments().values():
            moments.load(moments.arrays())
        for network in self.networks:
            if network.module is not None:
                network.module.pull(buffers=True)
        self._choose_inputs()
        for model in self._trained():
            model.weights_changed()

    def is_finite(self) -> bool:
        """Whether all weights and moments are."""
        arrays = [model.weights.vector for model in self._trained()]
        arrays += [moments.variance for moments in self._moments().values()]
        return all(np.isfinite(array).all() for array in arrays)
