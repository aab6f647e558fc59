"""Which item a free mover fetches and where it takes hold, or where it waits. Prices are lengths of walk."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from decisiongym.agents.moving_out.planner.grid import SPOTS
from decisiongym.agents.moving_out.planner.hauls import Haul, plan_haul
from decisiongym.agents.moving_out.planner.state import ME, PARTNER, X, Y
from decisiongym.agents.moving_out.planner.survey import Point, Survey
from decisiongym.envs.moving_out.shapes import MIDDLE
from decisiongym.envs.moving_out.state import MOVER_RADIUS, NOTHING

LEAST_GAIN = 0.12
"""A carry that delivers nothing must bring the item this much nearer to a goal."""
_LEAST_EXTRA_GAIN = 0.05  # And this much nearer than a job that ranks higher.

_LOYALTY = 0.4  # The least discount on the item that it is already fetching.
_TAKEN_PRICE = 2.5  # For a small item that the partner will reach first.
_SIDE_PRICE = 0.35  # For going round an item against the style.
_LOPSIDED_PRICE = 0.6  # For two holders that do not stand opposite each other.
_TRIED_PRICE = 3.0  # For spots near those of a haul that failed.
_TRIES_ALONE = 3
_TRIES_TOGETHER = 6

_PASSING_ROOM = 0.45  # How far from the partner's route it likes to park.
_IN_THE_WAY_PRICE = 12.0
_PARKING_IN_GOAL_PRICE = 1.0

_SPOT_NUMBERS = np.arange(SPOTS)
_SPOTS_APART = np.abs((_SPOT_NUMBERS[:, None] - _SPOT_NUMBERS + SPOTS // 2) % SPOTS - SPOTS // 2)
"""How many spots lie from one to another, the shorter way round."""


class Job(NamedTuple):
    """The index of an item's body, and the direction to grasp it from."""

    item: int
    spot: int


def guess_partner_target(survey: Survey) -> int:
    """The item that the partner holds, or seems to be going for. It is ``NOTHING`` if it can reach none."""
    if survey.held[PARTNER] != NOTHING:
        return survey.held[PARTNER]
    partner = survey.bodies[PARTNER]
    target = NOTHING
    least_cost = math.inf
    for index in survey.remaining:
        dx = survey.bodies[index].x - partner.x
        dy = survey.bodies[index].y - partner.y
        facing = (dy * math.cos(partner.angle) - dx * math.sin(partner.angle)) / math.hypot(dx, dy)
        cost = survey.cost_to_grasp(PARTNER, index) - facing * (0.15 + survey.partner_speed)
        if cost < least_cost:
            target = index
            least_cost = cost
    return target


def _item_price(survey: Survey, index: int, is_partner_target: bool) -> float:
    """How unattractive an item is to fetch."""
    style = survey.style
    my_walk = survey.cost_to_grasp(ME, index)
    partner_walk = survey.cost_to_grasp(PARTNER, index)
    if survey.is_small(index):
        price = my_walk
        if is_partner_target and partner_walk < my_walk:
            price += _TAKEN_PRICE
    elif index == survey.held[PARTNER]:
        price = my_walk - 1 - 5 * style.helpfulness
    else:
        # Both seats reckon the same meeting time, so that they tend to pick the same item.
        partner_arrival = min(partner_walk, 3.0)
        if survey.held[PARTNER] != NOTHING:
            partner_arrival += survey.to_goal(survey.position(PARTNER)) + 0.5
        price = max(my_walk, partner_arrival) + 0.6 - 1.2 * style.helpfulness
        if is_partner_target:
            price -= 1 - style.lead
    return price - 0.5 * style.order * survey.to_goal(survey.position(index))


def _rank_items(survey: Survey, current: int, shunned: list[int], draw: float) -> list[int]:
    """The items that this mover could fetch, best first."""
    partner_target = guess_partner_target(survey)
    prices = {}
    for index in survey.remaining:
        is_taken = index == survey.held[PARTNER] and survey.is_small(index)
        if is_taken or index in shunned or survey.cost_to_grasp(ME, index) == math.inf:
            continue
        prices[index] = _item_price(survey, index, index == partner_target)
        if index == current:
            prices[index] -= _LOYALTY * (1 + 3 * draw)
    return sorted(prices, key=lambda index: prices[index])


def _spot_prices(survey: Survey, index: int) -> np.ndarray:
    """This mover's price for each spot of an item: the walk, less a discount on the side that its style prefers."""
    item = survey.position(index)
    spot_x, spot_y = (survey.spots.places[index] - item).T
    mover_x, mover_y = np.subtract(survey.position(ME), item)
    sine = (mover_x * spot_y - mover_y * spot_x) / (np.hypot(spot_x, spot_y) * math.hypot(mover_x, mover_y))
    return survey.spots.walk_costs[ME, index] - _SIDE_PRICE * survey.style.side * sine


def _hauls_alone(survey: Survey, index: int) -> Iterator[tuple[int, Haul]]:
    """A few spots of an item, best first, each with the haul of one holder from there."""
    prices = _spot_prices(survey, index)
    for _ in range(_TRIES_ALONE):
        spot = int(prices.argmin())
        if prices[spot] == math.inf:
            return
        yield spot, plan_haul(survey, index, [survey.spots.places[index, spot]])
        prices[_SPOTS_APART[spot] <= 2] = math.inf


def _hauls_together(survey: Survey, index: int) -> Iterator[tuple[int, Haul]]:
    """This mover's spots in a few pairs, best first, each with the haul of both holders from there."""
    places = survey.spots.places[index]
    partner_holds = survey.held[PARTNER] == index
    if partner_holds:
        partner_places = np.array([survey.position(PARTNER)])
        partner_prices = np.zeros(1)
        partner_spot = np.hypot(*(places - partner_places).T).argmin()
        apart = _SPOTS_APART[:, [partner_spot]]
    else:
        partner_places = places
        partner_prices = survey.spots.walk_costs[PARTNER, index]
        apart = _SPOTS_APART

    # As [this mover's spot, the partner's]. Opposite spots make the narrowest assembly.
    prices = (_spot_prices(survey, index)[:, None] + partner_prices) / 2 + _LOPSIDED_PRICE * (1 - apart / (SPOTS / 2))
    spans = np.hypot(places[:, X, None] - partner_places[:, X], places[:, Y, None] - partner_places[:, Y])
    prices[spans < 2 * MOVER_RADIUS + 0.015] = math.inf

    for _ in range(_TRIES_TOGETHER):
        spot, other = divmod(int(prices.argmin()), len(partner_places))
        if prices[spot, other] == math.inf:
            return
        yield spot, plan_haul(survey, index, [places[spot], partner_places[other]])
        prices[spot, other] = math.inf
        if partner_holds:
            prices[_SPOTS_APART[spot] <= 1] += _TRIED_PRICE
        else:
            alike = (_SPOTS_APART[spot] <= 2)[:, None] & (_SPOTS_APART[other] <= 2)
            prices[alike | alike.T] += _TRIED_PRICE


def _dragging_job(survey: Survey, index: int) -> Job | None:
    """The job of dragging a middle item out, to where a second mover has room, if that falls to this mover."""
    if survey.bodies[index].size != MIDDLE or survey.held[PARTNER] == index:
        return None
    if survey.cost_to_grasp(ME, index) > 1.6 * survey.cost_to_grasp(PARTNER, index) + 0.2:
        return None
    for spot, haul in _hauls_alone(survey, index):
        if haul.gain > LEAST_GAIN:
            return Job(index, spot)
    return None


def choose_job(survey: Survey, current: Job | None, shunned: list[int], draw: float) -> Job | None:
    """The best item that can be delivered, or else the one that can be brought nearest, or else None.

    Args:
        survey: The scene.
        current: The job that it is on. While that ranks first and can be reached, it is kept without a search.
        shunned: The items to leave alone.
        draw: A uniform draw, which sets how loyal it is to the current job.
    """
    fallback = None
    gain_to_beat = LEAST_GAIN
    for index in _rank_items(survey, current.item if current else NOTHING, shunned, draw):
        if current and index == current.item and survey.spots.walk_costs[ME, index, current.spot] < math.inf:
            return current
        hauls = _hauls_alone(survey, index) if survey.is_small(index) else _hauls_together(survey, index)
        for spot, haul in hauls:
            if haul.delivers:
                return Job(index, spot)
            if haul.gain > gain_to_beat:
                fallback = Job(index, spot)
                gain_to_beat = haul.gain + _LEAST_EXTRA_GAIN
        if fallback is None:
            dragging = _dragging_job(survey, index)
            if dragging is not None:
                return dragging
    return fallback


def _partner_route(survey: Survey) -> np.ndarray:
    """Points (x, y) along the route that the partner is likely to take."""
    points = [survey.position(PARTNER)]
    target = guess_partner_target(survey)
    if target != NOTHING:
        points.append(survey.position(target))
        if survey.held[PARTNER] == NOTHING:
            spot = survey.spots.walk_costs[PARTNER, target].argmin()
            destination = survey.spots.places[target, spot]
        else:
            floor = survey.floor
            node = np.argmin(survey.walk_costs[PARTNER] + 3 * floor.to_goal)
            destination = floor.x.flat[node], floor.y.flat[node]
        points += survey.route(PARTNER, destination)[::3, [X, Y]].tolist()
    return np.array(points)


def choose_parking(survey: Survey) -> Point:
    """A place near by, off the route that the partner is likely to take."""
    floor = survey.floor
    price = survey.walk_costs[ME] + np.where(floor.goal_room > -MOVER_RADIUS, _PARKING_IN_GOAL_PRICE, 0.0)
    reachable = np.flatnonzero(price < math.inf)
    if len(reachable) == 0:
        return survey.position(ME)
    x = floor.x.flat[reachable]
    y = floor.y.flat[reachable]
    route = _partner_route(survey)
    squared_distances = (x - route[:, X, None]) ** 2 + (y - route[:, Y, None]) ** 2
    from_route = np.sqrt(squared_distances.min(axis=0))
    best = np.argmin(price.flat[reachable] + _IN_THE_WAY_PRICE * (_PASSING_ROOM - from_route).clip(0))
    return x[best], y[best]
