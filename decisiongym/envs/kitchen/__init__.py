"""The kitchen of Overcooked-AI, and the games that people played in it."""

from decisiongym.envs.kitchen.codes import EVENTS

__all__ = ["EVENTS"]
