"""Making a pool of trained partners: candidates, their tests, the splits, the best responses, and a report."""
