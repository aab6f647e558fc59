"""Naming and loading an agent, and fitting other libraries' agents to our protocol."""
