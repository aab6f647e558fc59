"""Agents for Moving Out."""
