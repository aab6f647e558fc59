"""Reading Moving Out's maps."""

import copy
import gzip
import json

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.envs.moving_out import MODES, read_map
from decisiongym.envs.moving_out.maps import Box, Item, Map, Pose
from decisiongym.envs.moving_out.overlaps import overlap, solid_of
from decisiongym.envs.moving_out.shapes import SHAPES
from scripts.speed.pymunk_moving_out import PymunkMovingOut
from tests.public_data import DATA, needs_data

STAR = {"pos": [0.5, 0.5], "angle": 0.2, "shape": "star", "size": "middle", "mass": 0.4, "shape_scale": 0.1}
CLEAN = {
    "arena_size": [1.2, 1.0],
    "robot_1_pos": [-0.5, 0],
    "robot_1_angle": 1.57,
    "robot_2_pos": [0.5, 0],
    "robot_2_angle": 0,
    "walls": [[[0.1, -1.0], [-0.1, -0.2]], [None]],
    "items": {"0": None, "2": STAR | {"color": "red", "hold": True}, "10": STAR | {"pos": [-0.5, 0.5]}},
    "target_areas": [[[-1.2, -0.6], [-0.6, -1.0]]],
}
EXPECTED = Map(
    (1.2, 1.0),
    (Pose(-0.5, 0, 1.57), Pose(0.5, 0, 0)),
    tuple(Item(Pose(x, 0.5, 0.2), "star", "middle", 0.1, 0.4) for x in (0.5, -0.5)),
    (Box(-0.1, -1.0, 0.1, -0.2),),
    (Box(-1.2, -1.0, -0.6, -0.6),),
)
TEXT = json.dumps(CLEAN, indent=2)


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        json.dumps(CLEAN, sort_keys=True),
        json.dumps(CLEAN | {"items": list(CLEAN["items"].values()), "comment": "mine"}),
        TEXT.replace("star", "Star").replace("0.4", '"0.4"').replace("walls", "Walls"),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        gzip.compress(TEXT.encode()),
    ],
    ids=["clean", "sorted", "listed", "retyped", "windows", "utf-16", "gzip"],
)
def test_a_map_saved_another_way_reads_like_a_clean_one(write, content):
    assert read_map(write(content, "room.JSON")) == EXPECTED


@pytest.mark.parametrize(
    ("top", "item", "cause"),
    [
        ({}, {"shape": "sqare"}, "item 2: unknown shape 'sqare'. Did you mean 'square'"),
        ({}, {"size": "huge"}, "unknown size 'huge'"),
        ({}, {"pos": [-0.5, 0.5]}, "item 2 and item 10 overlap by"),
        ({}, {"shape": "circle", "pos": [0.5, 0.205]}, "robot_2 and item 2 overlap by 0.015"),
        ({}, {"pos": [0, -0.6], "shape_scale": 0.03}, "item 2 and wall 0 overlap"),
        ({"walls": [[[0, 0.5], [1, 0.5]]]}, {"shape": "square"}, "item 2 and wall 0 overlap"),
        ({}, {"pos": [0.5, 0.95]}, "item 2 reaches .* beyond the arena"),
        ({}, {"mass": 0}, "mass is 0, outside"),
        ({}, {"angle": float("nan")}, "angle must be a number"),
        ({}, {"pos": [1]}, r"pos must be \[x, y\]"),
        ({"target_areas": []}, {}, "no goal"),
        ({"target_areas": None}, {}, "no goal"),
        ({"target_areas": [[[2, 2], [3, 3]]]}, {}, "target area 0 lies outside"),
        ({"target_areas": [[[-1, 0], [1, 1]]]}, {}, "nothing to carry"),
        ({"items": {"0": None}}, {}, "no item"),
        ({"robot_2_pos": None}, {}, "has no 'robot_2_pos'"),
        ({"walls": None, "wals": []}, {}, "Did you mean 'walls'"),
        ({"walls": [[[0, -1], [0, -0.9]]] * 9}, {}, "9 walls are more than the limit of 8"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(write, top, item, cause):
    content = copy.deepcopy(CLEAN)
    content["items"]["2"] |= item
    with pytest.raises(dg.InputError, match=f"bad.json: .*{cause}"):
        dg.make_task("decisiongym/MovingOut-v0", map=write(json.dumps(content | top), "bad.json"))


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [('"10"', '"2"', "2"), ('"mass"', '"angle"', "angle"), ('"robot_2_angle"', '"Robot_1_Angle"', "robot_1_angle")],
)
def test_a_repeated_key_is_refused_by_name(write, old, new, key):
    with pytest.raises(dg.InputError, match=rf"room\.json: the key .*'{key}' is given twice"):
        read_map(write(TEXT.replace(old, new), "room.json"))


def test_a_wrong_name_suggests_the_nearest():
    with pytest.raises(dg.InputError, match="Did you mean 'sofa'"):
        read_map("sofas")


def test_the_built_in_maps_pass_the_readers_checks():
    assert [len(names) for names in MODES.values()] == [4, 4, 4]
    for name in (name for names in MODES.values() for name in names):
        assert read_map(read_map(name).to_record()) == read_map(name)


def test_a_saved_agent_needs_the_map_file_no_more(write, tmp_path):
    path = write(TEXT, "room.json")
    dg.make_agent("planner", dg.make_task("decisiongym/MovingOut-v0", map=path)).save(tmp_path / "agent.zip")
    path.unlink()
    assert dg.load_agent(tmp_path / "agent.zip").task.map == EXPECTED


def test_overlaps_of_convex_shapes_are_pymunks():
    generator = np.random.default_rng(0)
    convex = [shape for shape in SHAPES if shape != "star"]
    touching = 0
    for _ in range(100):
        poses = [Pose(0, 0, generator.uniform(0, 7)), Pose(generator.uniform(0.1, 0.25), 0, generator.uniform(0, 7))]
        items = tuple(Item(pose, generator.choice(convex), "small", 0.1, 0.1) for pose in poses)
        movers = (Pose(-1, -1, 0), Pose(1, 1, 0))
        expected = PymunkMovingOut(Map((1.2, 1.2), movers, items, (), ())).deepest_overlap([*movers, *poses])
        assert overlap(*(solid_of(item.shape, 0.1, item.pose) for item in items)) == pytest.approx(expected, abs=1e-6)
        touching += expected > 0
    assert touching > 30


@needs_data
def test_the_originals_maps_load_as_they_are():
    paths = sorted((DATA / "moving-out").glob("*_*.json"))
    assert len(paths) == 12
    for path in paths:
        content = json.loads(path.read_text())
        found = read_map(path)
        positions = [entry["pos"] for entry in content["items"].values() if entry]
        assert [[item.pose.x, item.pose.y] for item in found.items] == positions
        assert len(found.walls) == sum(wall != [None] for wall in content["walls"])
