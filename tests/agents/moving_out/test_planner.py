"""The scripted planner."""

import numpy as np

import decisiongym as dg
from decisiongym.envs.moving_out import MODES
from tests.public_data import DATA, needs_data

ID = "decisiongym/MovingOut-v0"
BUILT_IN_MAPS = [name for names in MODES.values() for name in names]


def completion(source, episodes, **options):
    task = dg.make_task(ID, map=source, **options)
    return dg.evaluate(dg.make_agent("planner", task), task, episodes=episodes)["score"]


def test_two_planners_clear_the_built_in_maps():
    assert np.mean([completion(name, 2, num_controlled=2) for name in BUILT_IN_MAPS]) >= 0.95


def test_a_planner_works_with_held_out_styles_and_attributes():
    assert np.mean([completion(names[0], 4, randomise=True) for names in MODES.values()]) >= 0.85


@needs_data
def test_two_planners_clear_the_originals_maps():
    assert np.mean([completion(path, 2, num_controlled=2) for path in (DATA / "moving-out").glob("*_*.json")]) >= 0.85


def test_a_planner_takes_its_map_from_the_observation_and_plays_the_discrete_form():
    planner = dg.make_agent("planner", dg.make_task(ID, map="hatch", action="discrete"))
    assert dg.evaluate(planner, dg.make_task(ID, map="corner", action="discrete"), episodes=4)["score"] == 1


def test_the_splits_styles_lie_apart_on_every_axis():
    pools = dg.make_task(ID).default_partners()
    for axis in pools["train"][0].keys() - {"name", "label"}:
        values = [[style[axis] for style in pools[split]] for split in ("train", "validation", "test")]
        low, middle, high = values if values[0][0] < values[2][0] else values[::-1]
        assert max(low) < min(middle) <= max(middle) < min(high), axis
