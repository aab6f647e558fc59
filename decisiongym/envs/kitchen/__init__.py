"""The kitchen of Overcooked-AI, and the games that people played in it."""

from decisiongym.envs.kitchen.codes import EVENTS
from decisiongym.envs.kitchen.games import human_demonstrations, read_games

__all__ = ["EVENTS", "human_demonstrations", "read_games"]
