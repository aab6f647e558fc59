"""Training partners, and the methods that first train a population and then learn beside it."""
