"""Sensors on a ring, which guess a hidden bit."""
