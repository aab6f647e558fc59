"""Wrappers of multi-environment POMDPs."""
