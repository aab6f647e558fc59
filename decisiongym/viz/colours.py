"""The colours of every frame. Those of the roles mean the same in every environment."""

Colour = tuple[int, ...]
"""Red, green and blue from 0 to 255, and then an opacity if it is translucent."""

# After Okabe and Ito's colours for colour-blind readers.
BLUE: Colour = (0, 114, 178)
ORANGE: Colour = (230, 140, 0)
GREEN: Colour = (0, 148, 105)
RED: Colour = (204, 68, 38)

AGENT = BLUE
"""The user's seats, and what they do."""
SECOND_AGENT: Colour = (86, 180, 233)
"""The second seat, where a task has two and both are the user's."""
PARTNER = ORANGE
ADVERSARY = RED
"""Whoever plays against the user, and what goes wrong."""
GOAL = GREEN
"""What the user is after, and what goes right."""
BELIEF: Colour = (132, 94, 194)
"""A probability of something hidden."""

WHITE: Colour = (255, 255, 255)
FAINT: Colour = (229, 231, 235)
MUTED: Colour = (108, 115, 128)
INK: Colour = (33, 37, 46)
FLOOR: Colour = (247, 243, 234)
WALL: Colour = (74, 80, 94)
STEEL: Colour = (176, 184, 196)
WOOD: Colour = (214, 184, 146)
SHADOW: Colour = (*INK, 40)


def blend(low: Colour, high: Colour, share: float) -> Colour:
    """Return the colour that lies ``share`` of the way from one opaque colour to another."""
    share = min(max(share, 0), 1)
    return tuple(round(start + (end - start) * share) for start, end in zip(low, high, strict=True))


def lighter(colour: Colour, share: float) -> Colour:
    """Return the colour with this share of white."""
    return blend(colour, WHITE, share)


def darker(colour: Colour, share: float) -> Colour:
    """Return the colour with this share of ink."""
    return blend(colour, INK, share)


def translucent(colour: Colour, opacity: float) -> Colour:
    """Return the colour with an opacity from 0 to 1."""
    return (*colour[:3], round(255 * opacity))
