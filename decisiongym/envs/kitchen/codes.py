"""The numbers that stand for tiles, items, actions and events."""

COOKS = 2

# Tiles. A grid writes each as the letter at its place in TILE_LETTERS.
FLOOR, COUNTER, POT, ONIONS, TOMATOES, DISHES, SERVING = range(7)
TILE_LETTERS = " XPOTDS"

# Actions. The first four are moves, and also stand for the direction that a cook faces.
NORTH, SOUTH, EAST, WEST, STAY, INTERACT = range(6)
ACTION_COUNT = INTERACT + 1
DIRECTIONS = ((0, -1), (0, 1), (1, 0), (-1, 0))
"""The step that each move takes, as (x, y) with y pointing down."""
DIRECTION_COUNT = len(DIRECTIONS)

# Items. A soup is SOUP + PER_ONION·onions + tomatoes, in a pot as on a dish. An empty pot holds NOTHING.
NOTHING, ONION, TOMATO, DISH = range(4)
SOUP = 16
PER_ONION = 4
ITEM_CODES = 32
"""Every item's code is below this."""

POT_SIZE = 3
"""The ingredients that fill a pot."""
IDLE = -1
"""The tick of a pot that has not been started."""

EVENTS = (
    "onion_pickup",
    "tomato_pickup",
    "dish_pickup",
    "useful_dish",
    "potting",
    "soup_pickup",
    "delivery",
    "counter_drop",
    "counter_pickup",
    "stay",
)
"""What is counted for each cook, in the order of the counts in ``info["events"]``."""
(
    ONION_PICKUP,
    TOMATO_PICKUP,
    DISH_PICKUP,
    USEFUL_DISH,
    POTTING,
    SOUP_PICKUP,
    DELIVERY,
    COUNTER_DROP,
    COUNTER_PICKUP,
    STAYING,
) = range(len(EVENTS))


def soup(onions: int, tomatoes: int) -> int:
    """Return the item code of the soup with these ingredients."""
    return SOUP + PER_ONION * onions + tomatoes


RECIPES = {
    soup(onions, size - onions): (onions, size - onions)
    for size in range(1, POT_SIZE + 1)
    for onions in range(size + 1)
}
"""The onions and tomatoes of every possible soup, by its item code."""
FULL_SOUPS = [code for code, ingredients in RECIPES.items() if sum(ingredients) == POT_SIZE]
"""The soups that fill a pot. Automatic cooking makes no others."""
