"""What each soup pays and how long it cooks, from the keys of a layout."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.options import checked
from decisiongym.envs.kitchen.codes import ITEM_CODES, POT_SIZE, RECIPES, soup

LONGEST_COOKING = 254
"""In ticks. The time left must fit a byte of the lossless encoding, and a bound of 255 would mean an image to SB3."""

# One amount for every soup, a list with one for each order, or one for each onion and each tomato.
_VALUE_KEYS = ("delivery_reward", "recipe_values", "onion_value", "tomato_value")
_TIME_KEYS = ("cook_time", "recipe_times", "onion_time", "tomato_time")
_SIZE_KEYS = ("num_items_for_soup", "max_num_ingredients")
MENU_KEYS = ("start_all_orders", "start_bonus_orders", "order_bonus", *_VALUE_KEYS, *_TIME_KEYS, *_SIZE_KEYS)

_USUAL_AMOUNT, _USUAL_BONUS = 20, 2
_INGREDIENTS = ("onion", "tomato")


def read_menu(table: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Values and cooking times by item code. A soup that is not on order pays 0; with no orders, all are."""
    for key in _SIZE_KEYS:
        if table.get(key, POT_SIZE) != POT_SIZE:
            raise InputError(f"{key} = {table[key]!r:.60}: a pot holds {POT_SIZE} ingredients")
    orders, bonus = _orders(table, "start_all_orders"), _orders(table, "start_bonus_orders")
    if orders and not set(bonus) <= set(orders):
        raise InputError("start_bonus_orders has a soup that is not among start_all_orders")
    values = _amounts(table, _VALUE_KEYS, float, orders) * np.isin(np.arange(ITEM_CODES), orders or list(RECIPES))
    values[bonus] *= checked(float, table.get("order_bonus", _USUAL_BONUS), "order_bonus")
    times = _amounts(table, _TIME_KEYS, Annotated[int, Field(ge=1, le=LONGEST_COOKING)], orders)
    if times.max() > LONGEST_COOKING:
        raise InputError(f"a soup cooks for {times.max():.0f} ticks, and the limit is {LONGEST_COOKING}")
    return values, times.astype(np.int64)


def read_soup(ingredients: Any) -> int:
    """The item code of a list of ingredients' names."""
    names = [name.lower() for name in checked(list[str], ingredients, "ingredients")]
    for name in names:
        if name not in _INGREDIENTS:
            raise InputError(unknown_name("ingredient", name, _INGREDIENTS))
    if not 1 <= len(names) <= POT_SIZE:
        raise InputError(f"a soup has 1 to {POT_SIZE} ingredients, not {len(names)}")
    return soup(names.count("onion"), names.count("tomato"))


def _orders(table: Mapping[str, Any], key: str) -> list[int]:
    orders = checked(list[dict[str, Any]] | None, table.get(key), key) or []
    try:
        soups = [read_soup(order.get("ingredients")) for order in orders]
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
    if len(set(soups)) < len(soups):
        raise InputError(f"{key} lists a soup twice")
    return soups


def _amounts(table: Mapping[str, Any], keys: tuple[str, ...], kind: Any, orders: list[int]) -> np.ndarray:
    for_all, by_order, per_onion, per_tomato = keys
    given = [key for key in keys if table.get(key) is not None]
    amounts = np.zeros(ITEM_CODES)
    amounts[list(RECIPES)] = checked(kind, table[for_all], for_all) if for_all in given else _USUAL_AMOUNT
    if given == [by_order]:
        listed = checked(list[kind], table[by_order], by_order)
        if len(listed) != len(orders):
            raise InputError(f"{by_order} has {len(listed)} entries, but start_all_orders has {len(orders)}")
        amounts[orders] = listed
    elif given == [per_onion, per_tomato]:
        amounts[list(RECIPES)] = np.array(list(RECIPES.values())) @ [checked(kind, table[key], key) for key in given]
    elif given not in ([], [for_all]):
        raise InputError(
            f"the layout sets {' and '.join(given)}: give {for_all}, or {by_order}, "
            f"or both {per_onion} and {per_tomato}"
        )
    return amounts
