"""Shared learners, then a folder of agents for each setting."""
