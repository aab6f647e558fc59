"""Playing a batch of lanes with the policy, from one rollout to the next."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym.agents.ppo.actions import apply_masks
from decisiongym.agents.ppo.divergence import DivergedError
from decisiongym.agents.ppo.policy import Policy
from decisiongym.agents.ppo.returns import discounted_sums
from decisiongym.agents.ppo.rollout import NetworkMemory, Rollout
from decisiongym.core.errors import InputError
from decisiongym.core.jit.numerics import aligned_zeros
from decisiongym.core.records import to_json
from decisiongym.core.simulator import STEP, Simulator
from decisiongym.core.spaces import by_row, flatten_rows
from decisiongym.wrappers.partners import partners_in

_MOST_INPUTS = 2**30  # In a rollout: 4 GiB.
_STEPS_BETWEEN_MOMENTS = 8  # Neighbouring steps are much alike, so the running moments see only some.


def feature_rows(space: spaces.Space, batch: np.ndarray) -> np.ndarray:
    """A batch of observations as (rows, features). A ``Box``'s keep their type, and are not copied."""
    if isinstance(space, spaces.Box) and batch.dtype != np.float16:
        return batch.reshape(len(batch), -1)
    return flatten_rows(space, batch)


class Wiring(NamedTuple):
    """How a method connects its policy to a simulator."""

    network_by_seat: np.ndarray
    """(lanes, seats): the network that plays each seat, where the policy has several."""
    critic_view: Callable[[Simulator], np.ndarray]
    """Gives the further features of a central critic."""
    reward_weights: np.ndarray | None
    """The weight of each objective, where rewards are vectors."""
    notes_partners_actions: bool
    """Whether the rollout must hold what the partners really did."""
    keeps_memory: bool
    """Whether memory lasts until the partners are drawn anew."""
    phases: int = 1
    """How many networks take turns in a seat."""
    phase_of: Callable[[np.ndarray], np.ndarray] | None = None
    """Gives each row's phase from its observation, where there are several."""


class Collector:
    """Keeps every seat's view, the partners' too."""

    def __init__(self, policy: Policy, simulator: Simulator, steps: int, wiring: Wiring) -> None:
        self._policy = policy
        self.simulator = simulator
        self._reward_weights = wiring.reward_weights
        self._notes_partners_actions = wiring.notes_partners_actions
        self._critic_view = wiring.critic_view
        self._phases = wiring.phases
        self._phase_of = wiring.phase_of
        self._remembered_partners = partners_in(simulator) if wiring.keeps_memory else None
        lanes = simulator.lanes
        seats = simulator.task.seats
        self._rows = lanes * seats
        self._seats = wiring.network_by_seat.ravel()  # A view, since a method may reseat its networks as it trains.
        self._step_all = np.full(lanes, STEP, np.uint8)
        self._starts = np.ones(self._rows, bool)
        self._memory = policy.new_memory(self._rows)
        self.rollout = self._allocate(steps, lanes, seats)
        self._input_room = self.rollout.inputs.reshape(-1)
        self._spare_encoder_inputs = np.zeros_like(by_row(self.rollout.encoder_inputs[0]))

    def _allocate(self, steps: int, lanes: int, seats: int) -> Rollout:
        policy = self._policy
        shape = (steps, lanes, seats)
        width = policy.features + policy.embedding + policy.state_features
        if steps * self._rows * width > _MOST_INPUTS:
            raise InputError(
                f"a rollout of {steps:,} steps in {lanes:,} lanes would hold {steps * self._rows * width:,} inputs, "
                f"and the limit is {_MOST_INPUTS:,}. Use fewer lanes or n_steps"
            )
        has_masks = self.simulator.task.action_masks(self.simulator.states) is not None
        encoder_width = policy.features + policy.actions.width if policy.teammates else 0
        return Rollout(
            inputs=aligned_zeros(*shape, width),
            features=policy.features,
            actions=np.zeros((*shape, policy.actions.components), np.float32),
            masks=np.zeros((*shape, policy.actions.width if has_masks else 0), bool),
            log_probs=np.zeros(shape, np.float32),
            rewards=np.zeros(shape, np.float32),
            values=np.zeros(shape, np.float32),
            next_values=np.zeros(shape, np.float32),
            ended=np.zeros((steps, lanes), bool),
            starts=np.zeros(shape, bool),
            controlled=np.zeros(shape, bool),
            phases=np.zeros(shape, np.int64),
            partner=np.zeros((steps, lanes), np.int64),
            encoder_inputs=np.zeros((*shape, encoder_width), np.float32),
            memory=self._memory,
        )

    def begin(self, seed: int) -> None:
        """Begin an episode in every lane."""
        self._observation = self.simulator.restart(np.ones(self.simulator.lanes, bool), seed).observation

    def collect(self, rng: np.random.Generator, gamma: float) -> tuple[Rollout, float]:
        """The next rollout, and its mean reward before scaling."""
        rollout = self.rollout
        shape = (*rollout.values.shape, self._policy.critic_inputs)
        rollout.inputs = self._input_room[: math.prod(shape)].reshape(shape)
        rollout.memory = self._memory.copy()
        rollout.next_values[...] = 0
        steps = len(rollout.values)
        noise = self._policy.actions.noise(rng, steps, self._rows)
        # Drawn, since a fixed pattern could meet only the same steps of short episodes.
        noted = rng.permutation(steps) % _STEPS_BETWEEN_MOMENTS == 0
        for step in range(steps):
            self._choose(step, noise[step], noted[step])
            self._advance(step)

        going_on = ~rollout.ended[..., None]
        np.copyto(rollout.next_values[:-1], rollout.values[1:], where=going_on[:-1])
        np.copyto(rollout.next_values[-1], self._look_ahead(), where=going_on[-1])
        mean_reward = float(rollout.rewards.mean())
        rollout.reward_scale = self._reward_scale(gamma)
        rollout.rewards *= rollout.reward_scale
        return rollout, mean_reward

    def _encode(self, memory: NetworkMemory, inputs: np.ndarray, encoder_inputs: np.ndarray, note: bool) -> None:
        """Write the networks' inputs for the present observations. With ``note``, the running moments see them."""
        policy = self._policy
        simulator = self.simulator
        observations = feature_rows(simulator.observation_space, by_row(self._observation))
        policy.encode(observations, memory, self._starts, inputs, encoder_inputs)
        if note:
            policy.observation_moments.note(observations)
        if policy.state_features:
            states = self._critic_view(simulator)
            policy.encode_states(states, inputs)
            if note:
                policy.state_moments.note(states)

    def _acting_networks(self) -> np.ndarray:
        """The network whose turn it is in each row."""
        if self._phase_of is None:
            return self._seats
        unfiltered = self.simulator.observe(self.simulator.task.options.observation)
        return self._phases * self._seats + self._phase_of(by_row(unfiltered))

    def _choose(self, step: int, noise: np.ndarray, note: bool) -> None:
        """Note what each seat sees, and sample its action."""
        policy = self._policy
        rollout = self.rollout
        simulator = self.simulator
        memory = self._memory
        inputs = by_row(rollout.inputs[step])
        self._encode(memory, inputs, by_row(rollout.encoder_inputs[step]), note)
        networks = self._acting_networks()
        if self._phases > 1:
            rollout.phases[step].ravel()[:] = networks % self._phases
        outputs = policy.outputs(inputs, memory.actor, self._starts, networks)
        rollout.values[step].ravel()[:] = policy.values(outputs, inputs, memory.critic, self._starts, networks)
        masks = simulator.action_masks()
        if masks is not None:
            rollout.masks[step] = masks
            apply_masks(outputs, by_row(rollout.masks[step]))
        policy.sample(outputs, noise, networks, by_row(rollout.actions[step]), rollout.log_probs[step].ravel())
        rollout.starts[step].ravel()[:] = self._starts
        rollout.controlled[step] = simulator.controlled
        rollout.partner[step] = simulator.partner

    def _advance(self, step: int) -> None:
        """Play the actions, note what came of them, and begin new episodes where some ended."""
        distribution = self._policy.actions
        rollout = self.rollout
        simulator = self.simulator
        actions = by_row(rollout.actions[step])
        played = distribution.to_task(actions)
        if played.dtype.kind == "f" and not np.isfinite(played).all():
            raise DivergedError("an action")
        simulator.load_actions(played.reshape(simulator.actions.shape))
        after = simulator.advance(self._step_all)
        if self._notes_partners_actions:
            theirs = ~rollout.controlled[step].reshape(-1, 1)
            np.copyto(actions, distribution.from_task(simulator.actions), "unsafe", theirs)
        if self._policy.teammates is not None:
            self._memory.last_action[...] = distribution.features(actions)
        rollout.rewards[step] = after.reward if self._reward_weights is None else after.reward @ self._reward_weights

        ended = np.logical_or(after.terminated, after.truncated, out=rollout.ended[step])
        self._observation = after.observation
        self._starts.fill(False)
        if np.count_nonzero(ended):
            if np.count_nonzero(after.truncated):
                np.copyto(rollout.next_values[step], self._look_ahead(), where=after.truncated[:, None])
            self._observation = simulator.restart(ended).observation
            partners = self._remembered_partners
            forgotten = ended if partners is None else ended & partners.just_drawn
            self._starts.reshape(len(ended), -1)[...] = forgotten[:, None]

    def _look_ahead(self) -> np.ndarray:
        """The values of the present observations, as (lanes, seats). No memory moves on."""
        policy = self._policy
        memory = self._memory.copy()
        inputs = np.empty((self._rows, policy.critic_inputs), np.float32)
        self._encode(memory, inputs, self._spare_encoder_inputs, note=False)
        networks = self._acting_networks()
        outputs = policy.outputs(inputs, memory.actor, self._starts, networks)
        values = policy.values(outputs, inputs, memory.critic, self._starts, networks)
        return values.reshape(self.simulator.lanes, -1)

    def _reward_scale(self, gamma: float) -> float:
        """One over the root mean square of the discounted rewards to a rollout's end, over all rollouts so far."""
        moments = self._policy.return_moments
        moments.note(discounted_sums(self.rollout.rewards, self.rollout.ended, gamma).reshape(-1, 1))
        moments.update()
        return float(np.float32(1 / np.sqrt(moments.variance + moments.mean**2 + 1e-8)))

    def state(self) -> dict[str, Any] | None:
        """All that the next rollout depends on. None where an environment or a partner holds more than arrays."""
        try:
            snapshot = to_json(self.simulator.snapshot(), _plain_array)
        except (InputError, TypeError):
            return None
        progress = {
            "observation": self._observation.copy(),
            "starts": self._starts.copy(),
            "memory": self._memory.copy(),
        }
        return progress | {"simulator": snapshot}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from what ``state`` gave."""
        self.simulator.restore(_with_tuples(state["simulator"]))
        self._observation = state["observation"]
        self._starts[...] = state["starts"]
        self._memory = NetworkMemory(*state["memory"])


def _plain_array(array: np.ndarray) -> np.ndarray:
    if array.dtype.hasobject:
        raise InputError("an array of objects cannot be stored")
    return array


def _with_tuples(stored: Any) -> Any:
    """A snapshot as it was before JSON made lists of its tuples."""
    if isinstance(stored, dict):
        return {name: _with_tuples(part) for name, part in stored.items()}
    return tuple(map(_with_tuples, stored)) if isinstance(stored, list) else stored
