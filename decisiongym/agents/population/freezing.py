"""From a network that the PPO trains to one that a pool stores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from decisiongym.agents.ppo.agent import PolicyAgent
from decisiongym.core.network import Network
from decisiongym.core.task import Task

_PLAIN_NETWORK = {
    "network": "mlp",
    "recurrent": False,
    "keep_memory": False,
    "share_parameters": True,
    "wrap": (),
    "backend": "auto",
    "device": "cpu",
}
_DEFAULT_BINS = 9


def freezable(kind: type[PolicyAgent], task: Task, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings, changed so that an agent of this class has an actor of the shape of a ``Network``."""
    changed = {**settings, **_PLAIN_NETWORK}
    if isinstance(task.action_space, spaces.Box) and kind.resolve_settings(task, changed).action_bins is None:
        changed["action_bins"] = _DEFAULT_BINS
    return changed


def freeze(agent: PolicyAgent, number: int = 0) -> Network:
    """Return the actor of the agent's network with this number. The agent must have ``freezable`` settings.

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
