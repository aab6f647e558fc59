"""Multi-objective causal bandits: graphs, models and their files, and the sets worth intervening on."""

from decisiongym.envs.causal.generator import random_model
from decisiongym.envs.causal.graph import CausalGraph
from decisiongym.envs.causal.linear import LinearModel
from decisiongym.envs.causal.model import Model
from decisiongym.envs.causal.reader import read_model
from decisiongym.envs.causal.sets import intervention_sets
from decisiongym.envs.causal.writer import write_model

__all__ = ["CausalGraph", "LinearModel", "Model", "intervention_sets", "random_model", "read_model", "write_model"]
