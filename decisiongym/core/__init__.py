"""What every setting shares: tasks, the simulator, the agent protocol and compilation."""
