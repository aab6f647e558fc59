"""Combat: a squad fights scripted enemies, by the rules of JaxMARL's SMAX."""
