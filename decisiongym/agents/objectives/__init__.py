"""The agents of multi-objective MDPs and contests."""
