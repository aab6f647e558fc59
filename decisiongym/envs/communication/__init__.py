"""Communication under a budget: seats on a graph choose how far to listen before they act."""
