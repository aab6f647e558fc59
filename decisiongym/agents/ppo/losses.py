"""What the multi-agent PPO minimises. Tensors are (steps, lanes, seats, ...)."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from decisiongym.agents.ppo import returns
from decisiongym.agents.ppo.networks import TeamNetwork
from decisiongym.agents.ppo.rollouts import Memories, Rollout, critic_inputs


class Credit(NamedTuple):
    """How a method turns the team's rewards into each seat's return."""

    gamma: float
    gae_lambda: float
    terms: int | None = None
    alpha: float = 0.0
    beta: float = 0.0


class Batch(NamedTuple):
    """A rollout with its targets."""

    inputs: Tensor
    states: Tensor
    starts: Tensor
    controlled: Tensor
    actions: Tensor
    log_likelihoods: Tensor
    advantages: Tensor
    returns: Tensor
    team_returns: Tensor
    """G, the target of the sum of the values."""


def with_targets(rollout: Rollout, last_values: Tensor, scale: float, credit: Credit) -> Batch:
    """Rewards are multiplied by ``scale``. Advantages are standardised over the controlled seats."""
    following = torch.cat([rollout.values[1:], last_values[None]])
    tensors = (rollout.rewards * scale, rollout.values, torch.where(rollout.ended, rollout.final_values, following))
    rewards, values, onward = (tensor.cpu().numpy() for tensor in tensors)
    ended, controlled = rollout.ended[..., 0].cpu().numpy(), rollout.controlled.cpu().numpy()
    gamma, decay = credit.gamma, credit.gamma * credit.gae_lambda
    own = returns.shapley_rewards(rewards, values, onward, gamma, credit.alpha) if credit.alpha else rewards
    gains = returns.advantages(own + gamma * onward - values, ended, decay, credit.terms)
    team = values.sum(-1)
    if credit.beta:
        team = team + returns.advantages(rewards[..., 0] + gamma * onward.sum(-1) - team, ended, decay, credit.terms)
    standardised = (gains - gains[controlled].mean()) / (gains[controlled].std() + np.float32(1e-8))
    targets = (torch.as_tensor(array, device=last_values.device) for array in (standardised, values + gains, team))
    return Batch(*(getattr(rollout, name) for name in Batch._fields[:6]), *targets)


def actor_loss(network: TeamNetwork, batch: Batch, memories: Memories, clip: float, entropy_weight: float) -> Tensor:
    """PPO's clipped objective, over the controlled seats alone."""
    rows = batch.controlled.any(0).flatten().nonzero()[:, 0]
    parts = (batch.inputs, batch.starts, batch.controlled, batch.actions, batch.log_likelihoods, batch.advantages)
    everyone = len(rows) == batch.controlled[0].numel()
    inputs, starts, controlled, actions, before, advantages = (
        part.flatten(1, 2) if everyone else part.flatten(1, 2).index_select(1, rows) for part in parts
    )
    outputs, _ = network.actor(inputs, memories.actor.flatten(0, 1)[rows], starts)
    log_likelihoods, entropies = network.head.log_prob_entropy(outputs, actions)
    ratios = (log_likelihoods - before).masked_fill(~controlled, 0).exp()
    gains = torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages)
    return -((gains + entropy_weight * entropies) * controlled).sum() / controlled.sum()


def critic_loss(network: TeamNetwork, batch: Batch, memories: Memories, beta: float) -> Tensor:
    """½(return − V)² over all seats, the partners' too, and β·½(G − ΣV)²."""
    inputs = critic_inputs(batch.inputs, batch.states).flatten(1, 2)
    values = network.critic(inputs, memories.critic.flatten(0, 1), batch.starts.flatten(1, 2))[0].view_as(batch.returns)
    loss = (values - batch.returns).square().mean()
    return (loss + beta * (values.sum(-1) - batch.team_returns).square().mean() if beta else loss) / 2


def teammate_loss(network: TeamNetwork, rollout: Rollout, memories: Memories) -> Tensor:
    """How badly each seat's embedding predicts its teammates' observations and actions."""
    seats, width = rollout.starts.shape[2], len(network.features.mean)
    features = rollout.inputs[..., :width]
    own, previous, starts = (part.flatten(1, 2) for part in (features, rollout.previous, rollout.starts))
    embedding, _ = network.embed(own, previous, memories.encoder.flatten(0, 1), starts)
    guesses = network.decoder(embedding).view(*rollout.starts.shape, seats - 1, -1)
    others = network.tensor([[other for other in range(seats) if other != seat] for seat in range(seats)])
    seen, done = guesses.split([width, network.head.width], -1)
    actions = rollout.actions[:, :, others]
    if actions.is_floating_point():
        surprise = (done - network.head.encode(actions)).square().mean()
    else:
        surprise = -network.head.log_prob_entropy(done, actions)[0].mean()
    return (seen - features[:, :, others]).square().mean() + surprise
