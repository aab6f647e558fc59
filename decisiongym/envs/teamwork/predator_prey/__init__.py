"""Predator-prey: three predators chase a faster prey."""

from decisiongym.envs.teamwork.predator_prey.task import PredatorPrey as PredatorPrey
from decisiongym.envs.teamwork.predator_prey.task import PredatorPreyV1 as PredatorPreyV1
