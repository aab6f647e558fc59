"""Ad-hoc teamwork: the bit game, predator-prey, level-based foraging and combat."""
