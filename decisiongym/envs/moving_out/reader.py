"""Reading maps in the original's JSON format."""

import difflib
import itertools
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.io.text import FilePath, locate, read_json, to_number
from decisiongym.envs.moving_out.maps import Box, Item, Map, Pose
from decisiongym.envs.moving_out.overlaps import overlap, solid_of, solid_of_wall
from decisiongym.envs.moving_out.presets import PRESETS
from decisiongym.envs.moving_out.shapes import SHAPES, SIZES, USUAL_MASS, USUAL_SCALE
from decisiongym.envs.moving_out.state import GOAL_MARGIN, MOST_GOALS, MOST_ITEMS, MOST_WALLS, MOVER_RADIUS

_LIMIT_BYTES = 2**20
_MOST_OVERLAP = 0.01
_HALF_SIZES, _SCALES, _MASSES, _COORDINATES = (0.3, 3.0), (0.02, 0.5), (0.001, 50.0), (-50.0, 50.0)
_KEYS = {"arena_size", "walls", "items", "target_areas", "target_color"} | {
    f"robot_{number}_{part}" for number in (1, 2) for part in ("pos", "angle", "hold")
}
_ITEM_KEYS = {"pos", "angle", "shape", "size", "mass", "shape_scale", "color", "hold", "id"}


def read_map(source: FilePath | Mapping[str, Any] | Map) -> Map:
    """A checked map, from a built-in name, a JSON file in the original's format, or such a file's content."""
    if isinstance(source, str) and source.lower() in PRESETS:
        return PRESETS[source.lower()]
    if isinstance(source, Map | Mapping):
        name, content = "map", source.to_record() if isinstance(source, Map) else source
    elif not isinstance(source, str | os.PathLike):
        raise InputError(f"a map is a name, a JSON file or a table, not {source!r:.60}")
    elif not (path := locate(source)).suffix and not path.exists():
        raise InputError(f"{unknown_name('map', os.fspath(source), PRESETS)}; or a JSON file")
    else:
        name, content = str(path), read_json(source, _LIMIT_BYTES)
    try:
        return _parse(content)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _parse(content: Any) -> Map:
    table = _table(content, "a map", _KEYS, ("robot_1_pos", "robot_2_pos"))
    first, second = (
        Pose(*_pair(table[f"{robot}_pos"], f"{robot}_pos"), _number(table.get(f"{robot}_angle", 0), f"{robot}_angle"))
        for robot in ("robot_1", "robot_2")
    )
    items = {f"item {key}": _item(entry, f"item {key}") for key, entry in _entries(table.get("items", {}))}
    walls, goals = _boxes(table.get("walls", []), "wall"), _boxes(table.get("target_areas", []), "target area")
    if not goals:
        raise InputError("there is no goal: target_areas is empty or missing")
    if not items:
        raise InputError("there is no item to carry")
    for kind, found, most in (("items", items, MOST_ITEMS), ("walls", walls, MOST_WALLS), ("goals", goals, MOST_GOALS)):
        if len(found) > most:
            raise InputError(f"{len(found):,} {kind} are more than the limit of {most}")
    arena = _pair(table.get("arena_size", (1.2, 1.2)), "arena_size", _HALF_SIZES)
    result = Map(arena, (first, second), tuple(items.values()), tuple(walls.values()), tuple(goals.values()))
    _check_layout(result, list(items), list(walls), list(goals))
    return result


def _table(value: Any, name: str, known: set[str], needed: Sequence[str]) -> dict[str, Any]:
    """Without nulls. Other tools add keys of their own, so one is refused only if it looks like a slip."""
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must be a JSON object, not {value!r:.40}")
    table = {str(key).strip().lower(): entry for key, entry in value.items() if entry is not None}
    for key in sorted(table.keys() - known):
        if meant := difflib.get_close_matches(key, known - table.keys(), n=1, cutoff=0.8):
            raise InputError(f"{name} has the unknown key {key!r}. Did you mean {meant[0]!r}?")
    for key in needed:
        if key not in table:
            raise InputError(f"{name} has no {key!r}")
    return table


def _number(value: Any, name: str, limits: tuple[float, float] = (-1e6, 1e6)) -> float:
    number = to_number(str(value))
    if number is None:
        raise InputError(f"{name} must be a number, not {value!r:.40}")
    if not limits[0] <= number <= limits[1]:
        raise InputError(f"{name} is {number:g}, outside {limits[0]:g} to {limits[1]:g}")
    return number


def _pair(value: Any, name: str, limits: tuple[float, float] = _COORDINATES) -> tuple[float, float]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise InputError(f"{name} must be [x, y], not {value!r:.40}")
    return _number(value[0], name, limits), _number(value[1], name, limits)


def _word(value: Any, kind: str, known: Sequence[str], name: str) -> str:
    if (word := str(value).strip().lower()) not in known:
        raise InputError(f"{name}: {unknown_name(kind, value, known)}")
    return word


def _entries(items: Any) -> list[tuple[Any, Any]]:
    """In the order of their numbers, since a tool that saves JSON may reorder keys."""
    if not isinstance(items, Mapping | list | tuple):
        raise InputError(f"items must be a JSON object, not {items!r:.40}")
    pairs = items.items() if isinstance(items, Mapping) else enumerate(items)
    present = [(key, entry) for key, entry in pairs if entry is not None]
    return sorted(present, key=lambda pair: (math.inf if (n := to_number(str(pair[0]))) is None else n, str(pair[0])))


def _item(entry: Any, name: str) -> Item:
    table = _table(entry, name, _ITEM_KEYS, ("pos", "shape", "size"))
    size = _word(table["size"], "size", SIZES, name)
    return Item(
        Pose(*_pair(table["pos"], f"{name}: pos"), _number(table.get("angle", 0), f"{name}: angle")),
        _word(table["shape"], "shape", SHAPES, name),
        size,
        _number(table.get("shape_scale", USUAL_SCALE[SIZES.index(size)]), f"{name}: shape_scale", _SCALES),
        _number(table.get("mass", USUAL_MASS[SIZES.index(size)]), f"{name}: mass", _MASSES),
    )


def _boxes(entries: Any, kind: str) -> dict[str, Box]:
    if not isinstance(entries, list | tuple):
        raise InputError(f"the {kind}s must be a list, not {entries!r:.40}")
    boxes = {}
    for index, entry in enumerate(entries):
        name = f"{kind} {index}"
        if entry in (None, [], [None]):
            continue
        if not isinstance(entry, list | tuple) or len(entry) != 2:
            raise InputError(f"{name} must be two corners, [[x, y], [x, y]], not {entry!r:.40}")
        (left, right), (bottom, top) = map(sorted, zip(*(_pair(corner, name) for corner in entry), strict=True))
        if right - left < 1e-4 and top - bottom < 1e-4:
            raise InputError(f"{name} has both corners at one point")
        boxes[name] = Box(left, bottom, right, top)
    return boxes


def _check_layout(layout: Map, items: list[str], walls: list[str], goals: list[str]) -> None:
    bodies = {f"robot_{n}": solid_of("circle", MOVER_RADIUS, pose) for n, pose in enumerate(layout.movers, 1)}
    bodies |= {name: solid_of(it.shape, it.scale, it.pose) for name, it in zip(items, layout.items, strict=True)}
    solids = bodies | {name: solid_of_wall(wall) for name, wall in zip(walls, layout.walls, strict=True)}
    half_width, half_height = layout.arena

    def beyond(box: Box, around: Box) -> float:
        return max(around.left - box.left, around.bottom - box.bottom, box.right - around.right, box.top - around.top)

    for name, body in bodies.items():
        if (depth := beyond(body.bounds(), Box(-half_width, -half_height, half_width, half_height))) > _MOST_OVERLAP:
            raise InputError(f"{name} reaches {depth:.3f} beyond the arena's border")
    for first, second in itertools.combinations(solids, 2):
        if first in bodies and (depth := overlap(solids[first], solids[second])) > _MOST_OVERLAP + 1e-9:
            raise InputError(f"{first} and {second} overlap by {depth:.3f}, more than {_MOST_OVERLAP}")
    for name, goal in zip(goals, layout.goals, strict=True):
        if max(goal.left, -goal.right) >= half_width or max(goal.bottom, -goal.top) >= half_height:
            raise InputError(f"{name} lies outside the arena")
    if all(any(beyond(bodies[name].bounds(), goal) <= GOAL_MARGIN for goal in layout.goals) for name in items):
        raise InputError("every item starts in a goal, so there is nothing to carry")
