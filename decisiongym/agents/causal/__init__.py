"""The causal bandits' own agents: one that learns the mechanisms, and those for drawn means."""
