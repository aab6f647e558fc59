"""The numbers that stand for tiles, items, actions and events."""

FLOOR, COUNTER, POT, ONIONS, TOMATOES, DISHES, SERVING = range(7)
TILE_LETTERS = " XPOTDS"

NORTH, SOUTH, EAST, WEST, STAY, INTERACT = range(6)
DIRECTIONS = ((0, -1), (0, 1), (1, 0), (-1, 0))
"""Of the four moves, as (x, y) with y pointing down."""

NOTHING, ONION, TOMATO, DISH = range(4)
# A soup is SOUP + 4·onions + tomatoes, in a pot as on a dish. An empty pot holds NOTHING.
SOUP, PER_ONION, ITEM_CODES = 16, 4, 32
POT_SIZE = 3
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
    """The item with these ingredients."""
    return SOUP + PER_ONION * onions + tomatoes


RECIPES = {
    soup(onions, size - onions): (onions, size - onions)
    for size in range(1, POT_SIZE + 1)
    for onions in range(size + 1)
}
"""The onions and tomatoes of every possible soup."""
