"""Which item a free mover fetches and where it takes hold, or where it waits."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from decisiongym.agents.moving_out.planner.grid import SPOTS
from decisiongym.agents.moving_out.planner.survey import ME, PARTNER, Haul, Point, Survey
from decisiongym.envs.moving_out.shapes import MIDDLE
from decisiongym.envs.moving_out.state import MOVER_RADIUS, NOTHING

LEAST_GAIN = 0.12
"""A carry that delivers nothing must bring the item this much nearer to a goal."""

# Prices are lengths of walk.
_LOYALTY, _TAKEN_PRICE, _SIDE_PRICE, _LOPSIDED_PRICE, _TRIED_PRICE = 0.4, 2.5, 0.35, 0.6, 3.0
_TRIES_ALONE, _TRIES_TOGETHER = 3, 6
_PASSING_ROOM, _IN_THE_WAY_PRICE, _GOAL_PRICE = 0.45, 12.0, 1.0

_APART = np.abs((np.arange(SPOTS)[:, None] - np.arange(SPOTS) + SPOTS // 2) % SPOTS - SPOTS // 2)


class Job(NamedTuple):
    item: int
    spot: int


def guess_target(survey: Survey) -> int:
    """The item that the partner holds, or seems to be going for."""
    if survey.held[PARTNER] != NOTHING:
        return survey.held[PARTNER]
    (x, y), (vx, vy), partner = survey.at(PARTNER), survey.partner_velocity, survey.bodies[PARTNER]
    best, least = NOTHING, math.inf
    for index in survey.remaining:
        dx, dy = survey.bodies[index].x - x, survey.bodies[index].y - y
        facing = (dy * math.cos(partner.angle) - dx * math.sin(partner.angle)) / math.hypot(dx, dy)
        cost = survey.spots[1][PARTNER, index].min() - facing * (0.15 + math.hypot(vx, vy))
        if cost < least:
            best, least = index, cost
    return best


def _rank_items(survey: Survey, current: int, shunned: list[int], luck: float) -> list[int]:
    style, theirs, prices = survey.style, guess_target(survey), {}
    for index in survey.remaining:
        mine, others = survey.spots[1][:, index].min(axis=1).tolist()
        held = index == survey.held[PARTNER]
        if mine == math.inf or index in shunned or (held and survey.is_small(index)):
            continue
        if survey.is_small(index):
            price = mine + _TAKEN_PRICE * (index == theirs and others < mine)
        elif held:
            price = mine - 1 - 5 * style.helpfulness
        else:
            # Both seats reckon the same meeting time, so that they tend to pick the same item.
            busy = survey.to_goal(survey.at(PARTNER)) + 0.5 if survey.held[PARTNER] != NOTHING else 0.0
            price = max(mine, min(others, 3.0) + busy) + 0.6 - 1.2 * style.helpfulness
            price -= (1 - style.lead) * (index == theirs)
        prices[index] = (
            price
            - 0.5 * style.order * survey.to_goal(survey.at(index))
            - (_LOYALTY * (1 + 3 * luck) * (index == current))
        )
    return sorted(prices, key=prices.__getitem__)


def _spot_prices(survey: Survey, index: int) -> np.ndarray:
    places, costs = survey.spots
    around, toward = places[index] - survey.at(index), np.subtract(survey.at(ME), survey.at(index))
    sine = (toward[0] * around[:, 1] - toward[1] * around[:, 0]) / (np.hypot(*around.T) * math.hypot(*toward))
    return costs[ME, index] - _SIDE_PRICE * survey.style.side * sine


def _hauls_alone(survey: Survey, index: int) -> Iterator[tuple[int, Haul]]:
    prices = _spot_prices(survey, index)
    for _ in range(_TRIES_ALONE):
        if prices[spot := int(prices.argmin())] == math.inf:
            return
        yield spot, survey.haul(index, [survey.spots[0][index, spot]])
        prices[_APART[spot] <= 2] = math.inf


def _hauls_together(survey: Survey, index: int) -> Iterator[tuple[int, Haul]]:
    """Pairs of places, best first. Opposite ones make the narrowest assembly."""
    places, mine = survey.spots[0][index], _spot_prices(survey, index)
    theirs, their_places, apart = survey.spots[1][PARTNER, index], places, _APART
    if survey.held[PARTNER] == index:
        theirs, their_places = np.zeros(1), np.array([survey.at(PARTNER)])
        apart = _APART[:, [np.hypot(*(places - their_places).T).argmin()]]
    spans = np.hypot(places[:, :1] - their_places[:, 0], places[:, 1:] - their_places[:, 1])
    prices = (mine[:, None] + theirs) / 2 + _LOPSIDED_PRICE * (1 - apart / (SPOTS / 2))
    prices[spans < 2 * MOVER_RADIUS + 0.015] = math.inf
    for _ in range(_TRIES_TOGETHER):
        spot, other = divmod(int(prices.argmin()), len(theirs))
        if prices[spot, other] == math.inf:
            return
        yield spot, survey.haul(index, [places[spot], their_places[other]])
        prices[spot, other] = math.inf
        if len(theirs) == 1:
            prices[_APART[spot] <= 1] += _TRIED_PRICE
        else:
            alike = (_APART[spot] <= 2)[:, None] & (_APART[other] <= 2)
            prices[alike | alike.T] += _TRIED_PRICE


def choose_job(survey: Survey, current: Job | None, shunned: list[int], luck: float) -> Job | None:
    """The best item that can be delivered, or else the one that can be brought nearest. ``current`` is trusted."""
    fallback, most = None, LEAST_GAIN
    for index in _rank_items(survey, current.item if current else NOTHING, shunned, luck):
        if current and index == current.item and survey.spots[1][ME, index, current.spot] < math.inf:
            return current
        for spot, haul in (_hauls_alone if survey.is_small(index) else _hauls_together)(survey, index):
            if haul.delivers:
                return Job(index, spot)
            if haul.gain > most + 0.05 * (fallback is not None):
                fallback, most = Job(index, spot), haul.gain
        if survey.bodies[index].size == MIDDLE and survey.held[PARTNER] != index and fallback is None:
            walks = survey.spots[1][:, index].min(axis=1)
            for spot, haul in _hauls_alone(survey, index) if walks[ME] <= 1.6 * walks[PARTNER] + 0.2 else ():
                if haul.gain > LEAST_GAIN:  # It can be dragged out, to where a second mover has room.
                    return Job(index, spot)
    return fallback


def choose_parking(survey: Survey) -> Point:
    """A place out of the way that the partner is likely to take."""
    floor, theirs, walks = survey.floor, guess_target(survey), survey.walks
    points = [survey.at(PARTNER)]
    if theirs != NOTHING:
        points.append(survey.at(theirs))
        if survey.held[PARTNER] == NOTHING:
            goal = survey.spots[0][theirs, survey.spots[1][PARTNER, theirs].argmin()]
        else:
            node = np.argmin(walks[PARTNER] + 3 * floor.to_goal)
            goal = floor.x.flat[node], floor.y.flat[node]
        points += survey.route(PARTNER, goal)[::3, :2].tolist()
    price = walks[ME] + _GOAL_PRICE * (floor.goal_room > -MOVER_RADIUS)
    nodes = np.flatnonzero(price < math.inf)
    if not len(nodes):
        return survey.at(ME)
    x, y = floor.x.flat[nodes], floor.y.flat[nodes]
    way = np.array(points)
    away = np.sqrt(((x - way[:, :1]) ** 2 + (y - way[:, 1:]) ** 2).min(axis=0))
    best = np.argmin(price.flat[nodes] + _IN_THE_WAY_PRICE * (_PASSING_ROOM - away).clip(0))
    return x[best], y[best]
