"""Where each number stands in an observation."""

from decisiongym.envs.moving_out.shapes import SHAPES, SIZES
from decisiongym.envs.moving_out.state import MOST_GOALS, MOST_ITEMS, MOST_WALLS

# A mover's block and an item's slot both begin with the pose.
X = 0
Y = 1
COS = 2
SIN = 3

# The rest of a mover's block.
HOLDING = 4  # 1 if it holds an item, and -1 if not.
VX = 5
VY = 6
SPIN = 7
MOVER_WIDTH = 8

# The rest of an item's slot.
SHAPE = 4  # The first column of a one-hot code, as is ``SIZE``.
SIZE = SHAPE + len(SHAPES)
SCALE = SIZE + len(SIZES)  # 0 in an unused slot.
MASS = SCALE + 1
HELD_BY_SELF = SCALE + 2
HELD_BY_PARTNER = SCALE + 3
DELIVERED = SCALE + 4
OFFSET_X = SCALE + 5  # From the observing mover to the item.
OFFSET_Y = SCALE + 6
ITEM_WIDTH = SCALE + 7

BOX_WIDTH = 4  # A wall or a goal is (left, bottom, right, top).

# Where the parts of the ``scene`` form begin. The observing mover's own block comes first.
PARTNER = MOVER_WIDTH
PARTNER_OFFSET = 2 * MOVER_WIDTH
AT_HAND = PARTNER_OFFSET + 2  # Whether a grasp would find an item.
ITEMS = AT_HAND + 1
WALLS = ITEMS + MOST_ITEMS * ITEM_WIDTH
GOALS = WALLS + MOST_WALLS * BOX_WIDTH
ARENA = GOALS + MOST_GOALS * BOX_WIDTH  # Half the width, and half the height.
SCENE_WIDTH = ARENA + 2

# The ``original`` form has the two movers' blocks, and then slots that end before the scale.
ORIGINAL_ITEMS = 2 * MOVER_WIDTH
ORIGINAL_ITEM_WIDTH = SCALE
ORIGINAL_SLOTS = 7
ORIGINAL_WIDTH = ORIGINAL_ITEMS + ORIGINAL_SLOTS * ORIGINAL_ITEM_WIDTH
