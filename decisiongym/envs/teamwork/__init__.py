"""Ad-hoc teamwork: the bit game, predator-prey and level-based foraging."""
