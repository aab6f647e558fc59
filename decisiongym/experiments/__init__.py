"""Training agents, running comparisons of them, and reporting the results."""
