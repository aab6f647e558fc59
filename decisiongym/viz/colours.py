"""The colours that every picture shares. Importing them does not load pygame."""

Colour = tuple[int, int, int]

MUTED: Colour = (108, 115, 128)
WHITE: Colour = (255, 255, 255)
BLUE: Colour = (0, 114, 178)
ORANGE: Colour = (230, 140, 0)
GREEN: Colour = (0, 148, 105)
RED: Colour = (204, 68, 38)
