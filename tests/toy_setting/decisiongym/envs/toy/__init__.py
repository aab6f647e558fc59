"""A button that pays."""

from decisiongym.envs.toy.task import Toy

__all__ = ["Toy"]
