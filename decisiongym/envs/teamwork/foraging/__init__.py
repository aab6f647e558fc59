"""Level-based foraging."""

from decisiongym.envs.teamwork.foraging.task import Foraging as Foraging
