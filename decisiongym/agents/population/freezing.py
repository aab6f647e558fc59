"""From a network that the PPO trains to one that a pool stores."""

import numpy as np

from decisiongym.agents.ppo.agent import PolicyAgent
from decisiongym.core.network import Network

FREEZABLE = {"network": "mlp", "recurrent": False, "keep_memory": False, "wrap": (), "backend": "auto", "device": "cpu"}
"""The settings under which a PPO's actor has the shape of a ``Network``."""


def freeze(agent: PolicyAgent, number: int = 0) -> Network:
    """Return the actor of the agent's network with this number. The agent must have the ``FREEZABLE`` settings.

    The standardising of observations is folded into the first layer, which leaves out its clipping of far outliers.
    """
    policy = agent.policy
    weights = policy.networks[number].weights
    moments = policy.observation_moments
    first_matrix = weights["actor.first.weight"].T * moments.scale[:, None]
    first_matrix = first_matrix.astype(np.float16).astype(np.float64)  # So that the bias makes up for the rounding.
    logits = policy.actions.width
    parts = [
        weights["actor.first.bias"] - moments.mean @ first_matrix,
        first_matrix,
        weights["actor.second.bias"],
        weights["actor.second.weight"].T,
        weights["actor.last.bias"][:logits],
        weights["actor.last.weight"][:logits].T,
    ]
    vector = np.concatenate([part.ravel() for part in parts]).astype(np.float16)
    return Network(agent.observation, agent.settings.width, agent.settings.action_bins, vector)
