"""Playing a batch of lanes, with every seat's view kept, the partners' too."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from decisiongym.agents.ppo.networks import TeamNetwork
from decisiongym.core.simulator import STEP, Buffers, Simulator
from decisiongym.core.spaces import by_row, flatten_rows


class Memories(NamedTuple):
    """Of each network, as (lanes, seats, width). One that has none has width 0."""

    actor: Tensor
    critic: Tensor
    encoder: Tensor


class Rollout(NamedTuple):
    """Each tensor is (steps, lanes, seats, ...)."""

    inputs: Tensor
    """The actor's: standardised features, then any embedding."""
    states: Tensor
    """What a central critic sees beside them."""
    previous: Tensor
    """The actions before, as features. Only POAM keeps them."""
    starts: Tensor
    controlled: Tensor
    actions: Tensor
    log_likelihoods: Tensor
    values: Tensor
    final_values: Tensor
    """Where a time limit ended the episode, the value of what came next; 0 elsewhere."""
    rewards: Tensor
    ended: Tensor


class Collector:
    """Goes on with its episodes from one rollout to the next."""

    def __init__(self, network: TeamNetwork, simulator: Simulator, seed: int) -> None:
        self._network, self._simulator = network, simulator
        self._shape = lanes, seats = simulator.lanes, simulator.task.seats
        self._after = simulator.restart(np.ones(lanes, bool), seed)
        self._starts = network.tensor(np.ones((1, lanes * seats), bool))
        widths = (network.actor.memory_width, network.critic.memory_width, network.embedding)
        self._memories = Memories(*(network.returns.mean.new_zeros(lanes * seats, width) for width in widths))
        self._previous = network.returns.mean.new_zeros(1, lanes * seats, network.head.width * bool(network.embedding))
        self._seen: list[tuple[Tensor, Tensor]] = []

    @property
    def memories(self) -> Memories:
        """As the next rollout begins with them."""
        return Memories(*(memory.unflatten(0, self._shape) for memory in self._memories))

    def _raw(self, after: Buffers) -> tuple[Tensor, Tensor]:
        """Each seat's features, and the state that a central critic sees."""
        simulator, rows = self._simulator, self._starts.shape[1]
        features = flatten_rows(simulator.observation_space, by_row(after.observation))
        states = np.zeros((rows, 0), np.float32)
        if len(self._network.states.mean):
            states = flatten_rows(simulator.task.forms["state"].space, by_row(simulator.observe("state")))
        return self._network.tensor(features), self._network.tensor(states)

    def _appraise(self, raw: tuple[Tensor, Tensor], starts: Tensor) -> tuple[Tensor, Tensor, Tensor, Memories]:
        network, memories = self._network, self._memories
        inputs, encoder = network.inputs(network.features(raw[0])[None], self._previous, memories.encoder, starts)
        states = network.states(raw[1])[None] if raw[1].numel() else raw[1][None]
        values, critic = network.critic(critic_inputs(inputs, states), memories.critic, starts)
        return inputs, states, values[..., 0], memories._replace(critic=critic, encoder=encoder)

    @torch.no_grad()
    def collect(self, steps: int) -> tuple[Rollout, Tensor]:
        """A rollout, and the values after its last step."""
        network = self._network
        if self._seen:  # Only now, so that the last rollout was learned from as it was standardised.
            for moments, rows in zip((network.features, network.states), zip(*self._seen, strict=True), strict=True):
                if rows[0].numel():
                    moments.update(torch.cat(rows))
        self._seen = []
        columns = zip(*(self._step(keep=step % 4 == 0) for step in range(steps)), strict=True)
        rollout = Rollout(*(torch.cat(column).unflatten(1, self._shape) for column in columns))
        return rollout, self._appraise(self._raw(self._after), self._starts)[2].view(self._shape)

    def _step(self, keep: bool) -> Rollout:
        network, simulator, starts, previous = self._network, self._simulator, self._starts, self._previous
        raw = self._raw(self._after)
        if keep:
            self._seen.append(raw)
        inputs, states, values, memories = self._appraise(raw, starts)
        outputs, actor = network.actor(inputs, memories.actor, starts)
        self._memories = memories._replace(actor=actor)
        actions = network.head.sample(outputs, torch.rand(*starts.shape, network.head.draws, device=starts.device))
        log_likelihoods = network.head.log_prob_entropy(outputs, actions)[0]
        controlled = network.tensor(simulator.controlled.reshape(1, -1).copy())
        simulator.load_actions(network.head.to_task(actions[0].unflatten(0, self._shape)))
        after = simulator.advance(np.full(simulator.lanes, STEP, np.uint8))
        if network.embedding:  # The teammate model needs what the partners really did.
            played = network.tensor(network.head.from_task(simulator.actions)).view_as(actions)
            actions = torch.where(controlled.view(*starts.shape, *[1] * (actions.ndim - 2)), actions, played)
            self._previous = network.head.encode(actions)
        rewards, ended = (
            network.tensor(after.reward.astype(np.float32).reshape(1, -1)),
            after.terminated | after.truncated,
        )
        final_values = torch.zeros_like(values)
        if after.truncated.any():
            final_values = self._appraise(self._raw(after), torch.zeros_like(starts))[2] * self._by_seat(
                after.truncated
            )
        self._after, self._starts = simulator.restart(ended) if ended.any() else after, self._by_seat(ended)
        return Rollout(
            inputs,
            states,
            previous,
            starts,
            controlled,
            actions,
            log_likelihoods,
            values,
            final_values,
            rewards,
            self._starts,
        )

    def _by_seat(self, lanes: np.ndarray) -> Tensor:
        return self._network.tensor(lanes.repeat(self._shape[1])[None])


def critic_inputs(inputs: Tensor, states: Tensor) -> Tensor:
    """The actor's inputs, and the state if there is one."""
    return torch.cat([inputs, states], -1) if states.shape[-1] else inputs
