"""Tabular models: sparse tables of transitions, observations and rewards, and the kernels that sample them."""
