"""Multi-environment POMDPs: models, Cassandra's file format, and the presets."""

from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.reader import read_model
from decisiongym.envs.mepomdp.rocks import rock_sample
from decisiongym.envs.mepomdp.writer import write_model

__all__ = ["Model", "read_model", "rock_sample", "write_model"]
