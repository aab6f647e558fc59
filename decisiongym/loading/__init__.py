"""Loading an agent however it is named, and adapting outside agents. ``core/agent_source.py`` has the names."""
