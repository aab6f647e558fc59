"""Multi-objective MDPs and Markov decision contests: their model, and what can be computed from it."""

from decisiongym.envs.objectives.attribution import Attribution, attribute
from decisiongym.envs.objectives.coverage import coverage_set
from decisiongym.envs.objectives.model import Model

__all__ = ["Attribution", "Model", "attribute", "coverage_set"]
