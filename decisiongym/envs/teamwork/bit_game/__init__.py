"""The bit game: three seats each pick a bit."""

from decisiongym.envs.teamwork.bit_game.task import BitGame as BitGame
