"""Repeated finite games, harmonic ones above all."""
