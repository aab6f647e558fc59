"""Scripted cooks, and learners that prepare for unknown partners."""

from decisiongym.agents.kitchen.biases import event_reward_partners

__all__ = ["event_reward_partners"]
