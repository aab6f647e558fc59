"""Predator-prey: three predators chase a faster prey."""

from decisiongym.envs.teamwork.predator_prey.task import PredatorPrey as PredatorPrey
