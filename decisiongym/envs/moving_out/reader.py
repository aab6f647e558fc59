"""Reading maps in the original's JSON format."""

import difflib
import itertools
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.io.text import FilePath, locate, read_json, to_number
from decisiongym.core.names import table_of
from decisiongym.envs.moving_out.maps import USUAL_ARENA, Box, Item, Map, Pose
from decisiongym.envs.moving_out.overlaps import overlap, solid_of, solid_of_wall
from decisiongym.envs.moving_out.presets import PRESETS
from decisiongym.envs.moving_out.shapes import SHAPES, SIZES, USUAL_MASS, USUAL_SCALE
from decisiongym.envs.moving_out.state import GOAL_MARGIN, MOST_GOALS, MOST_ITEMS, MOST_WALLS, MOVER_RADIUS

_LIMIT_BYTES = 2**20
_MOST_OVERLAP = 0.01
_LEAST_BOX_SIDE = 1e-4

_Limits = tuple[float, float]
_HALF_SIZE_LIMITS = (0.3, 3.0)
_SCALE_LIMITS = (0.02, 0.5)
_MASS_LIMITS = (0.001, 50.0)
_COORDINATE_LIMITS = (-50.0, 50.0)
_ANGLE_LIMITS = (-1e6, 1e6)

_MOVER_KEYS = {f"robot_{number}_{part}" for number in (1, 2) for part in ("pos", "angle", "hold")}
_MAP_KEYS = {"arena_size", "walls", "items", "target_areas", "target_color"} | _MOVER_KEYS
_ITEM_KEYS = {"pos", "angle", "shape", "size", "mass", "shape_scale", "color", "hold", "id"}


def read_map(source: FilePath | Mapping[str, Any] | Map) -> Map:
    """Read and check a map of Moving Out.

    Args:
        source: A built-in map's name, the path of a JSON file in the original's format, such a file's content, or
            a ``Map`` to check.

    Returns:
        The map.

    Raises:
        InputError: The name is unknown, the file cannot be read, a value is missing or beyond its limits, bodies
            overlap, or there is nothing to carry.
    """
    if isinstance(source, str) and source.lower() in PRESETS:
        return PRESETS[source.lower()]
    name, content = _name_and_content(source)
    try:
        return _parse_map(content)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _name_and_content(source: object) -> tuple[str, object]:
    """What to call a map in messages, and its JSON content."""
    if isinstance(source, Map):
        return "map", source.to_record()
    if isinstance(source, Mapping):
        return "map", source
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a map is a name, a JSON file or a table, not {source!r:.60}")
    path = locate(source)
    if not path.suffix and not path.exists():
        raise InputError(f"{unknown_name('map', os.fspath(source), PRESETS)}; or a JSON file")
    return str(path), read_json(source, _LIMIT_BYTES)


def _parse_map(content: object) -> Map:
    table = _parse_table(content, "a map", _MAP_KEYS, needed=("robot_1_pos", "robot_2_pos"))
    movers = (_parse_mover(table, "robot_1"), _parse_mover(table, "robot_2"))
    items = _parse_items(table.get("items", {}))
    walls = _parse_boxes(table.get("walls", []), "wall")
    goals = _parse_boxes(table.get("target_areas", []), "target area")
    if not goals:
        raise InputError("there is no goal: target_areas is empty or missing")
    if not items:
        raise InputError("there is no item to carry")
    _check_count("items", len(items), MOST_ITEMS)
    _check_count("walls", len(walls), MOST_WALLS)
    _check_count("goals", len(goals), MOST_GOALS)
    arena = _parse_pair(table.get("arena_size", USUAL_ARENA), "arena_size", _HALF_SIZE_LIMITS)
    _check_bodies(arena, movers, items, walls)
    _check_goals(arena, items, goals)
    return Map(arena, movers, tuple(items.values()), tuple(walls.values()), tuple(goals.values()))


def _parse_table(value: object, name: str, known: set[str], needed: Sequence[str]) -> dict[str, object]:
    """A JSON object with its keys in lower case, and without its nulls.

    Other tools add keys of their own, so an unknown key is refused only if it looks like a misspelling.
    """
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must be a JSON object, not {value!r:.40}")
    pairs = [(str(key).strip().lower(), entry) for key, entry in value.items() if entry is not None]
    table = table_of(pairs, f"key of {name}")
    for key in sorted(table.keys() - known):
        similar = difflib.get_close_matches(key, known - table.keys(), n=1, cutoff=0.8)
        if similar:
            raise InputError(f"{name} has the unknown key {key!r}. Did you mean {similar[0]!r}?")
    for key in needed:
        if key not in table:
            raise InputError(f"{name} has no {key!r}")
    return table


def _parse_number(value: object, name: str, limits: _Limits) -> float:
    number = to_number(str(value))
    if number is None:
        raise InputError(f"{name} must be a number, not {value!r:.40}")
    low, high = limits
    if not low <= number <= high:
        raise InputError(f"{name} is {number:g}, outside {low:g} to {high:g}")
    return number


def _parse_pair(value: object, name: str, limits: _Limits = _COORDINATE_LIMITS) -> tuple[float, float]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise InputError(f"{name} must be [x, y], not {value!r:.40}")
    return _parse_number(value[0], name, limits), _parse_number(value[1], name, limits)


def _parse_word(value: object, kind: str, known: Sequence[str], name: str) -> str:
    word = str(value).strip().lower()
    if word not in known:
        raise InputError(f"{name}: {unknown_name(kind, value, known)}")
    return word


def _parse_mover(table: Mapping[str, object], robot: str) -> Pose:
    x, y = _parse_pair(table[f"{robot}_pos"], f"{robot}_pos")
    angle = _parse_number(table.get(f"{robot}_angle", 0), f"{robot}_angle", _ANGLE_LIMITS)
    return Pose(x, y, angle)


def _numeric_order(key: object) -> tuple[float, str]:
    """Sorts keys by their numbers, and any that are no numbers last."""
    number = to_number(str(key))
    return (math.inf if number is None else number), str(key)


def _parse_items(entries: object) -> dict[str, Item]:
    """The items by their names in messages. They are ordered by number, since a tool may reorder JSON's keys."""
    if isinstance(entries, list | tuple):
        entries = dict(enumerate(entries))
    if not isinstance(entries, Mapping):
        raise InputError(f"items must be a JSON object, not {entries!r:.40}")
    by_key = table_of([(str(key), entry) for key, entry in entries.items() if entry is not None], "item")
    return {f"item {key}": _parse_item(by_key[key], f"item {key}") for key in sorted(by_key, key=_numeric_order)}


def _parse_item(entry: object, name: str) -> Item:
    table = _parse_table(entry, name, _ITEM_KEYS, needed=("pos", "shape", "size"))
    size = _parse_word(table["size"], "size", SIZES, name)
    size_index = SIZES.index(size)
    x, y = _parse_pair(table["pos"], f"{name}: pos")
    angle = _parse_number(table.get("angle", 0), f"{name}: angle", _ANGLE_LIMITS)
    shape = _parse_word(table["shape"], "shape", SHAPES, name)
    scale = _parse_number(table.get("shape_scale", USUAL_SCALE[size_index]), f"{name}: shape_scale", _SCALE_LIMITS)
    mass = _parse_number(table.get("mass", USUAL_MASS[size_index]), f"{name}: mass", _MASS_LIMITS)
    return Item(Pose(x, y, angle), shape, size, scale, mass)


def _parse_boxes(entries: object, kind: str) -> dict[str, Box]:
    """The walls or the goals, by their names in messages."""
    if not isinstance(entries, list | tuple):
        raise InputError(f"the {kind}s must be a list, not {entries!r:.40}")
    boxes = {}
    for index, entry in enumerate(entries):
        if entry not in (None, [], [None]):
            name = f"{kind} {index}"
            boxes[name] = _parse_box(entry, name)
    return boxes


def _parse_box(entry: object, name: str) -> Box:
    if not isinstance(entry, list | tuple) or len(entry) != 2:
        raise InputError(f"{name} must be two corners, [[x, y], [x, y]], not {entry!r:.40}")
    first_x, first_y = _parse_pair(entry[0], name)
    second_x, second_y = _parse_pair(entry[1], name)
    left, right = sorted((first_x, second_x))
    bottom, top = sorted((first_y, second_y))
    if right - left < _LEAST_BOX_SIDE and top - bottom < _LEAST_BOX_SIDE:
        raise InputError(f"{name} has both corners at one point")
    return Box(left, bottom, right, top)


def _check_count(kind: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"{count:,} {kind} are more than the limit of {limit}")


def _overhang(box: Box, around: Box) -> float:
    """How far a box sticks out of another. It is negative if the box lies inside."""
    return max(around.left - box.left, around.bottom - box.bottom, box.right - around.right, box.top - around.top)


def _check_bodies(
    arena: tuple[float, float], movers: Sequence[Pose], items: Mapping[str, Item], walls: Mapping[str, Box]
) -> None:
    """Refuse a mover or an item that overlaps the border, a wall, or another mover or item."""
    bodies = {f"robot_{number}": solid_of("circle", MOVER_RADIUS, pose) for number, pose in enumerate(movers, 1)}
    bodies |= {name: solid_of(item.shape, item.scale, item.pose) for name, item in items.items()}

    half_width, half_height = arena
    border = Box(-half_width, -half_height, half_width, half_height)
    for name, body in bodies.items():
        depth = _overhang(body.bounds(), border)
        if depth > _MOST_OVERLAP:
            raise InputError(f"{name} reaches {depth:.3f} beyond the arena's border")

    solids = bodies | {name: solid_of_wall(wall) for name, wall in walls.items()}
    for first, second in itertools.combinations(solids, 2):
        if first in walls:
            continue  # Then both are walls, which may overlap.
        depth = overlap(solids[first], solids[second])
        if depth > _MOST_OVERLAP + 1e-9:
            raise InputError(f"{first} and {second} overlap by {depth:.3f}, more than {_MOST_OVERLAP}")


def _check_goals(arena: tuple[float, float], items: Mapping[str, Item], goals: Mapping[str, Box]) -> None:
    """Refuse a goal outside the arena, and a map whose items are all delivered at the start."""
    half_width, half_height = arena
    for name, goal in goals.items():
        if max(goal.left, -goal.right) >= half_width or max(goal.bottom, -goal.top) >= half_height:
            raise InputError(f"{name} lies outside the arena")

    def is_delivered(item: Item) -> bool:
        bounds = solid_of(item.shape, item.scale, item.pose).bounds()
        return any(_overhang(bounds, goal) <= GOAL_MARGIN for goal in goals.values())

    if all(is_delivered(item) for item in items.values()):
        raise InputError("every item starts in a goal, so there is nothing to carry")
