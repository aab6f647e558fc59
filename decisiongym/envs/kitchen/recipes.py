"""What each soup pays and how long it cooks, from the keys of a layout."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.options import checked
from decisiongym.envs.kitchen.codes import ITEM_CODES, POT_SIZE, RECIPES, soup

LONGEST_COOKING = 254
"""In ticks. The time left must fit a byte of the lossless encoding, and a bound of 255 would mean an image to SB3."""

LARGEST_REWARD = 10**15
"""In either sign. Such a value stays finite in single precision, with a bonus as large."""

Reward = Annotated[float, Field(ge=-LARGEST_REWARD, le=LARGEST_REWARD)]
_Ticks = Annotated[int, Field(ge=1, le=LONGEST_COOKING)]


class _AmountKeys(NamedTuple):
    """The keys with which a layout may set the soups' values, or their cooking times."""

    for_all: str
    by_order: str
    per_onion: str
    per_tomato: str


_VALUE_KEYS = _AmountKeys("delivery_reward", "recipe_values", "onion_value", "tomato_value")
_TIME_KEYS = _AmountKeys("cook_time", "recipe_times", "onion_time", "tomato_time")
_SIZE_KEYS = ("num_items_for_soup", "max_num_ingredients")
_ORDER_KEYS = ("start_all_orders", "start_bonus_orders", "order_bonus", "start_order_list")
MENU_KEYS = (*_ORDER_KEYS, *_VALUE_KEYS, *_TIME_KEYS, *_SIZE_KEYS)

_DEFAULT_AMOUNT = 20  # Both a soup's value and its ticks.
_DEFAULT_BONUS = 2
_INGREDIENTS = ("onion", "tomato")


class Menu(NamedTuple):
    """What each soup pays and how many ticks it cooks, by item code."""

    values: np.ndarray
    times: np.ndarray


def read_menu(table: Mapping[str, Any]) -> Menu:
    """Return the menu that a layout's table sets. A soup that is not on order pays 0; with no orders, all pay.

    Raises:
        InputError: The orders, values or times are wrong or contradict each other.
    """
    for key in _SIZE_KEYS:
        if table.get(key, POT_SIZE) != POT_SIZE:
            raise InputError(f"{key} = {table[key]!r:.60}: a pot holds {POT_SIZE} ingredients")
    if table.get("start_order_list") is not None:
        raise InputError(
            f"start_order_list = {table['start_order_list']!r:.60} is a queue of orders that ends the game, but here "
            "orders stand for ever: write None for any soup, or list the soups that pay in start_all_orders"
        )
    orders = _read_orders(table, "start_all_orders")
    bonus_orders = _read_orders(table, "start_bonus_orders")
    if orders and not set(bonus_orders) <= set(orders):
        raise InputError("start_bonus_orders has a soup that is not among start_all_orders")

    is_on_order = np.isin(np.arange(ITEM_CODES), orders or list(RECIPES))
    values = _read_amounts(table, _VALUE_KEYS, Reward, orders) * is_on_order
    values[bonus_orders] *= checked(Reward, table.get("order_bonus", _DEFAULT_BONUS), "order_bonus")

    times = _read_amounts(table, _TIME_KEYS, _Ticks, orders)
    if times.max() > LONGEST_COOKING:
        raise InputError(f"a soup cooks for {times.max():.0f} ticks, and the limit is {LONGEST_COOKING}")
    return Menu(values, times.astype(np.int64))


def read_soup(ingredients: Any) -> int:
    """Return the item code of the soup that a list of ingredients' names makes.

    Raises:
        InputError: A name is unknown, or the list would not fit a pot.
    """
    names = [name.lower() for name in checked(list[str], ingredients, "ingredients")]
    for name in names:
        if name not in _INGREDIENTS:
            raise InputError(unknown_name("ingredient", name, _INGREDIENTS))
    if not 1 <= len(names) <= POT_SIZE:
        raise InputError(f"a soup has 1 to {POT_SIZE} ingredients, not {len(names)}")
    return soup(names.count("onion"), names.count("tomato"))


def _read_orders(table: Mapping[str, Any], key: str) -> list[int]:
    orders = checked(list[dict[str, Any]] | None, table.get(key), key) or []
    try:
        soups = [read_soup(order.get("ingredients")) for order in orders]
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
    if len(set(soups)) < len(soups):
        raise InputError(f"{key} lists a soup twice")
    return soups


def _read_amounts(table: Mapping[str, Any], keys: _AmountKeys, annotation: Any, orders: list[int]) -> np.ndarray:
    """Return a value or a time for each item code. ``annotation`` is the type that each given amount must have."""
    given = [key for key in keys if table.get(key) is not None]
    soups = list(RECIPES)
    amounts = np.zeros(ITEM_CODES)
    amounts[soups] = _DEFAULT_AMOUNT
    if given == [keys.for_all]:
        amounts[soups] = checked(annotation, table[keys.for_all], keys.for_all)
    elif given == [keys.by_order]:
        listed = checked(list[annotation], table[keys.by_order], keys.by_order)
        if len(listed) != len(orders):
            raise InputError(f"{keys.by_order} has {len(listed)} entries, but start_all_orders has {len(orders)}")
        amounts[orders] = listed
    elif given == [keys.per_onion, keys.per_tomato]:
        per_ingredient = [checked(annotation, table[key], key) for key in given]
        amounts[soups] = np.array(list(RECIPES.values())) @ per_ingredient
    elif given:
        raise InputError(
            f"the layout sets {' and '.join(given)}: give {keys.for_all}, or {keys.by_order}, "
            f"or both {keys.per_onion} and {keys.per_tomato}"
        )
    return amounts
