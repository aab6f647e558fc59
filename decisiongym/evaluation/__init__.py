"""Scoring agents: Evaluations, cross-play, rendered rollouts and statistics."""
