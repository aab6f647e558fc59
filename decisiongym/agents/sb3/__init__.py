"""Stable-Baselines3's learners as agents. Torch is imported only when one needs its network."""
