"""The form ``pixels`` shows what the default form does, and hides what that hides."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import decisiongym as dg
from decisiongym.core.jit.kernels import compiled
from decisiongym.core.simulator import STEP
from decisiongym.envs.common import raster
from decisiongym.envs.kitchen import codes
from decisiongym.envs.moving_out import geometry
from decisiongym.envs.moving_out.shapes import SHAPES
from decisiongym.envs.moving_out.state import FIRST_ITEM
from decisiongym.viz.colours import ADVERSARY, AGENT, PARTNER, WHITE

KITCHEN = "decisiongym/Kitchen-v0"
FORAGING = "decisiongym/Foraging-v0"
CHASE = "decisiongym/PredatorPrey-v0"
COMBAT = "decisiongym/Combat-v0"
MOVING = "decisiongym/MovingOut-v0"

# In Python, a body's field ``shape`` would be taken for NumPy's attribute.
place = compiled(geometry.place)
set_angle = compiled(geometry.set_angle)
set_shape = compiled(geometry.set_shape)


def long_kitchen(width):
    return ["XPPOTDS".ljust(width, "X"), "X1" + " " * (width - 4) + "2X", "X" * width]


class Scene:
    """One lane, whose state a test writes to."""

    def __init__(self, env_id, reset_options=None, **options):
        self.simulator = dg.make_simulator(env_id, **options)
        self.simulator.reset(seed=0, options=reset_options)
        self.lane = self.simulator.states.view(np.recarray)[0]
        self.task = self.simulator.task

    def picture(self, seat=0):
        return self.simulator.observe("pixels")[0, seat].copy()

    def pictures_with(self, values, key):
        """Seat 0's picture after each of the values is written to the array and index that ``key`` gives."""
        array, index = key
        before = array[index].copy()
        pictures = []
        for value in values:
            array[index] = value
            pictures.append(self.picture())
        array[index] = before
        return pictures

    def shows(self, array, index, values):
        return are_distinct(self.pictures_with(values, (array, index)))

    def hides(self, array, index, values):
        return len({picture.tobytes() for picture in self.pictures_with(values, (array, index))}) == 1


def are_distinct(pictures):
    return len({picture.tobytes() for picture in pictures}) == len(pictures) > 1


def centre_of(picture, colour):
    """The mean (x, y) of the pixels that have exactly this colour."""
    rows, columns = np.nonzero((picture == colour).all(axis=2))
    return columns.mean() + 0.5, rows.mean() + 0.5


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(-40, 380), min_size=4, max_size=4))
def test_a_box_covers_each_pixel_by_the_area_that_it_has_there(quarters):
    left, right = sorted(quarters[:2])
    top, bottom = sorted(quarters[2:])
    fine = np.zeros((4 * raster.SIDE, 4 * raster.SIDE))
    fine[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)] = 255
    image = np.zeros((raster.SIDE, raster.SIDE, 3), np.uint8)
    raster.box(image, left / 4, top / 4, right / 4, bottom / 4, WHITE)
    assert np.abs(image[..., 1] - fine.reshape(raster.SIDE, 4, raster.SIDE, 4).mean(axis=(1, 3))).max() <= 0.5


@pytest.mark.parametrize(("x", "y", "share"), [(30.3, 41.7, 1), (0, 40, 0.5), (84, 84, 0.25), (-1e12, 1e12, 0)])
def test_a_disc_has_its_area_within_the_image(x, y, share):
    image = np.zeros((raster.SIDE, raster.SIDE, 3), np.uint8)
    raster.disc(image, x, y, 6.0, WHITE)
    assert image[..., 0].sum() / 255 == pytest.approx(share * math.pi * 36, rel=0.01)


@pytest.mark.parametrize(
    ("env_id", "options", "form"),
    [
        (KITCHEN, {"horizon": 90, "cooking": "manual"}, "lossless"),
        (FORAGING, {"size": 5, "players": 4, "food": 2}, "list"),
        (FORAGING, {"size": 7, "sight": 1}, "list"),
    ],
)
def test_in_play_on_a_grid_pictures_are_equal_exactly_where_the_default_form_is(env_id, options, form):
    simulator = dg.make_simulator(env_id, 16, **options)
    simulator.reset(seed=0)
    rng = np.random.default_rng(0)
    pairs = set()
    for _ in range(80):
        simulator.actions[...] = rng.integers(6, size=simulator.actions.shape)
        after = simulator.advance(np.full(16, STEP, np.uint8))
        by_form = [np.concatenate(simulator.observe(name)) for name in (form, "pixels")]
        pairs |= {(row.tobytes(), hash(picture.tobytes())) for row, picture in zip(*by_form, strict=True)}
        simulator.restart(after.terminated | after.truncated)
    rows, pictures = zip(*pairs, strict=True)
    assert len(set(rows)) == len(set(pictures)) == len(pairs) > 200


@pytest.mark.parametrize("width", [7, raster.MOST_CELLS_ACROSS])
def test_the_kitchen_shows_every_item_and_every_tick(width):
    scene = Scene(KITCHEN, layout=long_kitchen(width))
    lane = scene.lane
    layout = scene.task.layout
    items = [codes.NOTHING, codes.ONION, codes.TOMATO, codes.DISH, *codes.RECIPES]
    for cook in range(2):
        assert scene.shows(lane.held, cook, items)
        assert scene.shows(lane.facing, cook, range(4))
        assert scene.shows(lane.cells, cook, layout.floor)
    assert scene.shows(lane.items, layout.counters[0], items)
    assert scene.shows(lane.items, layout.pots[1], [codes.NOTHING, *codes.RECIPES])
    lane.items[layout.pots[1]] = codes.soup(2, 1)
    assert scene.shows(lane.ticks, 1, range(codes.IDLE, 21))
    assert scene.shows(scene.simulator.states["steps"], 0, [360, 361])
    assert scene.hides(scene.simulator.states["steps"], 0, [0, 360])


def test_the_kitchen_shows_every_tile():
    pictures = [Scene(KITCHEN, layout=[f"XPOD{tile}", "X1 2S", "XXXXX"]).picture() for tile in "XPOTDS"]
    assert are_distinct(pictures)


@pytest.mark.parametrize("size", [8, raster.MOST_CELLS_ACROSS])
def test_foraging_shows_every_level_also_on_a_shared_cell(size):
    scene = Scene(FORAGING, size=size)
    lane = scene.lane
    assert scene.shows(lane.food, (0, 2), range(7))
    lane.positions[2] = lane.positions[1]
    for player in range(3):
        assert scene.shows(lane.levels, player, [1, 2])


def test_predator_prey_shows_every_position_however_far_out():
    scene = Scene(CHASE)
    for array in (scene.lane.positions, scene.lane.landmarks):
        for index in np.ndindex(array.shape):
            assert scene.shows(array, index, [*(array[index] + [0, 0.005]), 1.5, 3, 3.1, -20])
    assert scene.shows(scene.lane.positions, [1, 2], [[(0, 0), (0.5, 0)], [(0.5, 0), (0, 0)]])
    assert scene.hides(scene.lane.velocities, 3, [0, 1])


def test_combat_shows_all_of_the_units_in_sight_and_nothing_of_the_others():
    positions = [(16 + 0.8 * (unit % 5), 16 + 0.8 * (unit // 5)) for unit in range(21)]
    scene = Scene(COMBAT, {"positions": positions}, scenario="10m_vs_11m")
    lane = scene.lane
    for unit in range(21):
        assert scene.shows(lane.health, unit, [0, 9, 44, 45])
        assert scene.shows(lane.cooldowns, unit, [0, 0.0625, 0.6])
        assert scene.shows(lane.positions, unit, lane.positions[unit] + [(0, 0), (0.05, 0), (0, 0.05)])
        assert scene.shows(lane.actions, unit, range(16 if unit < 10 else 15)) == (unit != 0)
    assert scene.shows(lane.positions, slice(None), [lane.positions + shift for shift in [(0, 0), (1, 0), (0, 1)]])
    lane.positions[20] = (16, 25.1)
    assert scene.hides(lane.health, 20, [0, 9, 45])
    assert scene.hides(lane.actions, 20, range(15))
    assert scene.hides(lane.positions, 20, [(16, 25.1), (6.9, 16)])
    lane.health[0] = 0
    assert not scene.picture().any()


def test_combat_shows_a_units_kind():
    scene = Scene(COMBAT, {"positions": [(16 + unit, 16) for unit in range(8)]}, scenario="3s_vs_5z")
    assert scene.shows(scene.task.units["radius"], 3, [0.375, 0.5, 0.625])


def test_moving_out_shows_every_pose_and_attribute():
    scene = Scene(MOVING)
    lane = scene.lane
    items = range(FIRST_ITEM, FIRST_ITEM + lane.item_count)

    def shows(index, change, values):
        body = lane.bodies.view(np.recarray)[index]
        before = body.copy()
        pictures = []
        for value in values:
            change(body, value)
            place(body)
            pictures.append(scene.picture())
        lane.bodies[index] = before
        return are_distinct(pictures)

    for index in (0, 1, *items):
        assert shows(index, lambda body, step: setattr(body, "x", body.x + step), [0, 0.005])
        assert shows(index, lambda body, step: setattr(body, "y", body.y + step), [0, 0.005])
        assert shows(index, set_angle, np.arange(-6, 6) * math.pi / 6)
    for index in items:
        assert shows(index, lambda body, shape: set_shape(body, shape, body.scale), range(len(SHAPES)))
        assert shows(index, lambda body, factor: set_shape(body, int(body["shape"]), body.scale * factor), [1, 1.04])
        assert scene.shows(lane.bodies["mass"], index, lane.bodies["mass"][index] * np.array([0.8, 1, 1.1, 1.6]))
        assert scene.shows(lane.bodies["size"], index, range(3))
        assert scene.shows(lane.bodies["delivered"], index, [0, 1])
    for mover in range(2):
        assert scene.shows(lane.movers["held"], mover, [-1, *items])
    assert scene.hides(lane.movers["vx"], 0, [0, 0.5])


def test_moving_out_shows_the_map_and_whether_a_grasp_would_find_an_item():
    plan = dg.make_task(MOVING).map.to_record() | {"walls": [[[-1.1, -1.1], [-1.0, -1.0]]]}
    scene = Scene(MOVING, map=plan)
    lane = scene.lane
    for array, index in ((lane.goals, 0), (lane.bodies, lane.body_count - 1)):
        for side in ("left", "bottom", "right", "top"):
            assert scene.shows(array[side], index, array[side][index] - np.array([0, 0.01]))
    for side in ("half_width", "half_height"):
        assert scene.shows(scene.simulator.states[side], 0, [1.1, 1.2, 1.5])

    mover, _, item = lane.bodies.view(np.recarray)[:3]
    set_angle(mover, 0.0)
    set_shape(item, SHAPES.index("circle"), 0.06)
    item.x = mover.x
    hand = (round(42 - 35 * (mover.y + 0.095) - 0.5), round(42 + 35 * mover.x - 0.5))
    for distance, is_at_hand in ((0.19, True), (0.2, False)):
        item.y = mover.y + distance
        place(item)
        assert (scene.picture()[hand] == WHITE).all() == is_at_hand


@pytest.mark.parametrize(
    ("env_id", "options"), [(KITCHEN, {}), (FORAGING, {"players": 2}), (CHASE, {}), (MOVING, {})], ids=str
)
def test_each_seat_is_blue_to_itself_and_orange_to_its_partner(env_id, options):
    scene = Scene(env_id, **options)
    for seat in range(2):
        own = centre_of(scene.picture(seat), AGENT)
        assert own == pytest.approx(centre_of(scene.picture(1 - seat), PARTNER), abs=0.5)
        assert own != pytest.approx(centre_of(scene.picture(seat), PARTNER), abs=2)


def test_a_seated_prey_is_blue_to_itself_and_its_hunters_are_red():
    positions = [(-0.6, 0.6), (0, 0), (0.3, 0), (0.6, -0.3)]
    scene = Scene(CHASE, {"positions": positions, "landmarks": [(-0.7, -0.7)] * 2}, prey="seat")
    # The picture reaches from −1.2 to 1.2, with y up.
    for seat, hunter, prey in ((0, AGENT, ADVERSARY), (3, ADVERSARY, AGENT)):
        assert centre_of(scene.picture(seat), hunter) == pytest.approx((21, 21), abs=0.3)
        assert centre_of(scene.picture(seat), prey) == pytest.approx((63, 52.5), abs=0.3)


@pytest.mark.parametrize(("env_id", "options"), [(KITCHEN, {"layout": long_kitchen(22)}), (FORAGING, {"size": 22})])
def test_a_grid_that_is_too_large_to_draw_is_refused_only_to_those_who_ask(env_id, options):
    assert "pixels" not in dg.make_task(env_id, **options).forms
    with pytest.raises(dg.InputError, match="at most 21 cells across, not 22"):
        dg.make_task(env_id, observation="pixels", **options)


def test_a_large_field_is_drawn_if_sight_is_short():
    assert Scene(FORAGING, size=128, sight=10).picture().any()
