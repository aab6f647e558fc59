"""Random causal models for property tests."""

import numpy as np

from decisiongym.envs.causal import LinearModel, random_model


def random_linear_model(seed, confounding=0.3):
    """Random weights on the graph of ``random_model``, with its hidden causes."""
    discrete = random_model(seed=seed, confounding=confounding, edge_probability=0.5)
    rng = np.random.default_rng(seed)
    weights = {name: {parent: rng.uniform(-1, 1) for parent in row} for name, row in discrete.parents.items()}
    intercepts = {name: rng.normal() for name in weights}
    return LinearModel(weights, intercepts, {name: rng.uniform(0.3, 1) for name in weights}, discrete.hidden)
