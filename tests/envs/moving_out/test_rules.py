"""The rules of Moving Out, with pymunk as the judge of overlap and of short trajectories."""

import dataclasses
import math

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.benchmarks.moving_out.evaluation import episode_metrics
from decisiongym.core.team import Keys
from decisiongym.envs.moving_out import MODES
from decisiongym.envs.moving_out.actions import COMMANDS, to_discrete
from decisiongym.envs.moving_out.maps import Item, Pose
from decisiongym.envs.moving_out.randomisation import RANGES
from decisiongym.envs.moving_out.shapes import SHAPES
from scripts.speed.pymunk_moving_out import PymunkMovingOut

ID = "decisiongym/MovingOut-v0"
# Courses, in units of π.
UP = 0.0
LEFT = 0.5
DOWN = 1.0
RIGHT = -0.5
# Commands.
WAIT = (0, 0, 0)
GRASP = (0, 0, 1)
RADIUS = {"small": 0.06, "middle": 0.11, "large": 0.17}


def layout(first, second, items, walls=(), goal=((0.8, 0.8), (1.2, 1.2))):
    """The content of a map whose movers are at (x, y, course)."""
    return {
        "robot_1_pos": first[:2],
        "robot_1_angle": first[2] * math.pi,
        "robot_2_pos": second[:2],
        "robot_2_angle": second[2] * math.pi,
        "items": list(items),
        "walls": list(walls),
        "target_areas": [goal],
    }


def between(size, goal=((0.8, 0.8), (1.2, 1.2)), **item):
    """A disc at the origin, with a mover facing it from either side."""
    x = RADIUS[size] + 0.125
    disc = {"pos": [0, 0], "shape": "circle", "size": size} | item
    return layout((-x, 0, RIGHT), (x, 0, LEFT), [disc], goal=goal)


class Scene:
    """One lane on a map, whose two movers a test commands."""

    def __init__(self, source, **options):
        self.simulator = dg.make_simulator(ID, 1, map=source, **options)
        self.task = self.simulator.task
        self.observation = self.simulator.reset(0)[0]

    def play(self, first, second=WAIT, steps=1):
        """Repeat the commands, and return how the poses changed."""
        before = self.poses
        self.rewards = []
        for _ in range(steps):
            self.simulator.load_actions([[first, second]])
            self.after = self.simulator.advance(np.ones(1, np.uint8))
            self.rewards.append(self.after.reward[0, 0])
        self.observation = self.after.observation[0]
        return self.poses - before

    @property
    def poses(self):
        return self.task.poses(self.simulator.snapshot())

    @property
    def holding(self):
        return (self.observation[:, 4] > 0).tolist()


def near(expected, tolerance=1e-9):
    return pytest.approx(np.array(expected), abs=tolerance)


FAR_ITEM = {"pos": [-1, 1], "shape": "circle", "size": "small"}


@pytest.mark.parametrize(
    ("command", "change"),
    [
        ((1, UP, 0), (0, 0.06, 0)),
        ((-0.5, UP, 0), (0, -0.03, 0)),
        ((0, LEFT, 0), (0, 0, 0)),
        ((1, LEFT, 0), (-0.006, 0, 0.5)),
        ((1, 0.39 / math.pi, 0), (-0.06 * math.sin(0.39), 0.06 * math.cos(0.39), 0.39)),
        ((1, -0.41 / math.pi, 0), (0.006 * math.sin(0.41), 0.006 * math.cos(0.41), -0.41)),
    ],
)
def test_a_free_mover_turns_and_drives(command, change):
    assert Scene(layout((0, 0, UP), (0.8, 0, UP), [FAR_ITEM])).play(command)[0] == near(change)


@pytest.mark.parametrize(("gap", "holds"), [(0.014, True), (0.016, False)])
def test_a_grasp_reaches_just_beyond_the_rim(gap, holds):
    scene = Scene(layout((0, 0, UP), (0.8, 0, UP), [{"pos": [0, 0.18 + gap], "shape": "circle", "size": "small"}]))
    assert scene.observation[0, 18] == holds
    scene.play(GRASP)
    assert scene.holding == [holds, False]


def test_a_small_item_has_one_holder_and_can_change_hands():
    scene = Scene(between("small"))
    for actions, holding in (
        ((GRASP, GRASP), [False, False]),
        ((GRASP, WAIT), [True, False]),
        ((WAIT, GRASP), [True, False]),
        ((GRASP, GRASP), [False, True]),
    ):
        scene.play(*actions)
        assert scene.holding == holding


@pytest.mark.parametrize(
    ("size", "mass", "distance"),
    [("small", 0.1, 0.06), ("small", 0.05, 0.06), ("small", 0.4, 0.015), ("middle", 0.5, 0.006), ("large", 0.5, 0)],
)
def test_size_and_mass_set_the_speed_of_one_holder(size, mass, distance):
    assert Scene(between(size, mass=mass)).play((-1, RIGHT, 1))[2] == near((-distance, 0, 0))


def test_one_holder_turns_a_middle_item_by_a_hundredth_of_its_error():
    assert Scene(between("middle")).play((-0.5, RIGHT + 0.25, 1))[0, 2] == near(math.pi / 400, 1e-4)


@pytest.mark.parametrize(
    ("first", "second", "change", "consistency"),
    [
        ((1, RIGHT), (0.5, RIGHT), (0.03, 0, 0), 1),
        ((1, RIGHT), (1, LEFT), (0, 0, 0), 0),
        ((1, RIGHT), (0, UP), (0, 0, 0), 1),
        ((1, UP), (0, UP), (0, 0.03, -0.06 / 0.59), 1),
        ((1, DOWN), (1, UP), (0, 0, 0.12 / 0.59), 1),
        ((1, -0.25), (1, 0.25), (0, 0.06 / math.sqrt(2), 0), 1 - 1 / math.sqrt(2)),
    ],
)
def test_two_carriers_share_their_commands(first, second, change, consistency):
    scene = Scene(between("large"))
    assert scene.play((*first, 1), (*second, 1))[2] == near(change)
    assert episode_metrics(scene.simulator.states)["action_consistency"] == near([consistency])


def test_waiting_counts_a_lone_hold_of_a_heavy_item():
    scene = Scene(between("large"))
    for actions in ((WAIT, WAIT), (GRASP, WAIT), (WAIT, WAIT), (WAIT, WAIT), (WAIT, GRASP)):
        scene.play(*actions)
    assert episode_metrics(scene.simulator.states)["waiting_time"] == near([3 / 5])


def test_entering_pays_leaving_costs_and_the_last_delivery_terminates():
    source = between("small", goal=((-1.2, -0.3), (-0.2, 0.3)))
    scene = Scene(source | {"items": [*source["items"], FAR_ITEM | {"size": "large"}]})
    scene.play(GRASP)
    scene.play((-1, RIGHT, 0), steps=4)  # The disc's right edge passes -0.15 in the fourth step.
    assert scene.rewards == near([-0.001, -0.001, -0.001, 0.999])
    metrics = episode_metrics(scene.simulator.states)
    assert (metrics["completion"], metrics["weighted_completion"]) == (0.5, 0.25)
    scene.play((1, RIGHT, 0))
    assert scene.rewards == near([-1.001])
    alone = Scene(source)
    alone.play(GRASP)
    alone.play((-1, RIGHT, 0), steps=4)
    assert alone.after.terminated[0]


def test_dense_reward_and_the_normalised_distance_follow_the_way_round_a_wall():
    source = between("small", goal=((-1.2, 0.6), (-0.8, 1.2))) | {"walls": [[[-1.2, 0.3], [0.5, 0.4]]]}
    scene = Scene(source, reward="dense")
    first = scene.simulator.states["first_distance"][0]
    assert first == near(math.hypot(0.55, 0.25) + 0.2 + math.hypot(1.35, 0.15), 0.08)
    scene.play((-1, RIGHT, 1))  # Nearer in a straight line, and farther on foot.
    assert scene.rewards[0] == near(-0.001 - 0.06 * 0.55 / math.hypot(0.55, 0.25), 0.004)
    assert episode_metrics(scene.simulator.states)["normalised_distance"] == near([(scene.rewards[0] + 0.001) / first])


def test_shaping_pays_for_nearing_and_grasping():
    scene = Scene(
        layout((0, 0, UP), (0.8, 0, UP), [{"pos": [0, 0.245], "shape": "circle", "size": "small"}]), shaping=2
    )
    scene.play((1, UP, 0))
    assert scene.rewards == near([2 * 0.06 - 0.001])
    scene.play(GRASP)
    assert scene.rewards[0] > 2 * 0.185


WALL = [[-1.2, 0.3], [1.2, 0.4]]
SQUARE = {"pos": [0, 0], "shape": "square", "size": "middle", "angle": 0.3}
TRAJECTORIES = {
    "turning": (layout((0, 0, UP), (0.8, 0, UP), [FAR_ITEM]), [((1, 0.6, 0), (-1, -0.3, 0), 12)]),
    "sliding along a wall": (layout((0, 0, 0.3), (0.8, 0, UP), [FAR_ITEM], [WALL]), [((1, 0.3, 0), WAIT, 16)]),
    "held by the border": (layout((0, 0.9, 0.2), (0.8, 0, UP), [FAR_ITEM]), [((1, 0.2, 0), WAIT, 12)]),
    "round an item": (layout((0.15, -0.4, UP), (0.8, 0, UP), [SQUARE]), [((1, UP, 0), WAIT, 14)]),
    "carrying": (between("small"), [(GRASP, WAIT, 1), ((-1, RIGHT, 0), WAIT, 4), ((1, 0.2, 0), WAIT, 10)]),
    "dragging": (between("middle"), [(GRASP, WAIT, 1), ((-1, -0.4, 0), WAIT, 20)]),
    "together": (between("large"), [(GRASP, GRASP, 1), ((1, -0.25, 0), (1, -0.25, 0), 10)]),
    "spinning": (between("large"), [(GRASP, GRASP, 1), ((0.5, UP, 0), (0.5, DOWN, 0), 5)]),
}


@pytest.mark.parametrize("name", TRAJECTORIES)
def test_short_trajectories_agree_with_pymunk(name):
    source, script = TRAJECTORIES[name]
    scene = Scene(source)
    judge = PymunkMovingOut(scene.task.map, substeps=100)
    start = scene.poses
    for first, second, steps in script:
        for _ in range(steps):
            scene.play(first, second)
            expected, _, _ = judge.step([first, second])
    expected = np.array(expected)
    assert np.abs(scene.poses - start)[:, :2].max() > 0.1
    assert scene.poses[:, :2] == near(expected[:, :2], 0.03)
    assert np.exp(1j * scene.poses[:, 2]) == near(np.exp(1j * expected[:, 2]), 0.12)


def crowded():
    """Every kind of body within a few steps of the others, and a wall of no thickness."""
    places = [(-0.35, 0.4), (0.0, 0.0), (0.5, 0.45), (-0.55, -0.5), (0.05, 0.62), (0.55, -0.1)]
    sizes = ["middle", "large", "small", "small", "small", "middle"]
    items = [{"pos": at, "shape": "circle", "size": size} for at, size in zip(places, sizes, strict=True)]
    source = layout((-0.4, 0, RIGHT), (0.2, -0.4, UP), items, [[[-0.2, -0.8], [-0.2, -0.35]]], ((0.7, 0.7), (0.8, 0.8)))
    return source | {"arena_size": [0.8, 0.8]}


def hostile(simulator, steps, seed):
    """Ram an item and take hold, then ram and twist at full speed. A quarter of the lanes act at random."""
    generator = np.random.default_rng(seed)
    lanes = simulator.lanes
    observation = simulator.reset(seed)
    rows = np.arange(lanes)[:, None]
    for step in range(steps):
        if step % 30 == 0:
            targets = generator.integers(len(simulator.task.map.items), size=(lanes, 1)) + 2
        if step % 6 == 0:
            courses = generator.uniform(-1, 1, (lanes, 2))
            throttles = generator.choice([-1, 1, 1], (lanes, 2))
        poses = simulator.task.poses(simulator.snapshot())
        holding = observation[..., 4] > 0
        dx, dy = np.moveaxis((poses[rows, targets] - poses[:, :2])[..., :2], -1, 0)
        grasp = np.where(holding, generator.random((lanes, 2)) < 0.02, observation[..., 18])
        course = np.where(holding, courses, np.arctan2(-dx, dy) / np.pi)
        actions = np.stack([np.where(holding, throttles, 1), course, grasp], axis=-1)
        actions[: lanes // 4] = generator.uniform(-1, 1, (lanes // 4, 2, 3))
        yield actions
        observation = simulator.step(actions).observation


def judge_of(simulator, lane):
    """A pymunk scene with the shapes and scales that this lane drew."""
    bodies = simulator.states[lane]["bodies"][2:]
    items = [
        Item(Pose(0, 0, 0), SHAPES[body["shape"]], item.size, body["scale"], body["mass"])
        for body, item in zip(bodies, simulator.task.map.items, strict=False)
    ]
    return PymunkMovingOut(dataclasses.replace(simulator.task.map, items=tuple(items)))


def test_hostile_play_sinks_nothing_in_and_one_holder_never_moves_a_large_item():
    simulator = dg.make_simulator(ID, 24, map=crowded(), randomise=True, split="test")
    deepest = 0.0
    moved_together = 0
    held_alone = 0
    for step, _ in enumerate(hostile(simulator, 200, 0)):
        poses = simulator.task.poses(simulator.snapshot())
        holders = (simulator.states["movers"]["held"] == 3).sum(1)
        if step == 0:
            judges = [judge_of(simulator, lane) for lane in range(24)]
            before = poses
        for judge, lane_poses in zip(judges, poses.tolist(), strict=True):
            deepest = max(deepest, judge.deepest_overlap(lane_poses))
        moved = (poses[:, 3] != before[:, 3]).any(axis=1)
        assert not moved[holders < 2].any()
        crossed = (poses[..., 0] + 0.2) * (before[..., 0] + 0.2) < 0
        assert (np.maximum(poses[..., 1], before[..., 1])[crossed] > -0.35).all()
        moved_together += moved.sum()
        held_alone += (holders == 1).sum()
        before = poses
    assert 0 < deepest < 0.01
    assert min(moved_together, held_alone) > 100


def test_a_swung_star_does_not_sink_into_a_disc():
    """Its next point arrives while the nearest one is still the only contact."""
    items = [
        {"pos": [0, 0.2], "shape": "star", "size": "small", "angle": 0.6},
        {"pos": [0.27, 0], "shape": "circle", "size": "middle"},
    ]
    simulator = dg.make_simulator(ID, 16, map=layout((0, 0, UP), (-0.3, 0.2, UP), items) | {"arena_size": [0.9, 0.9]})
    judge = PymunkMovingOut(simulator.task.map)
    deepest = 0.0
    for _ in hostile(simulator, 300, 0):
        deepest = max(deepest, *map(judge.deepest_overlap, simulator.task.poses(simulator.snapshot()).tolist()))
    assert 0 < deepest < 0.005


def test_the_judge_sees_an_overlap():
    judge = PymunkMovingOut(dg.make_task(ID, map=between("small")).map)
    assert judge.deepest_overlap([(-0.15, 0, 0), (0.5, 0, 0), (0, 0, 0)]) == near(0.03)
    assert judge.deepest_overlap([(-1.1, 0, 0), (0.5, 0, 0), (0, 0, 0)]) == near(0.02)


def test_swapping_the_movers_swaps_the_outcome_and_snapshots_replay():
    simulator, twin = (dg.make_simulator(ID, 64, map=crowded(), randomise=True) for _ in range(2))
    for actions in hostile(simulator, 120, 1):
        snapshot = simulator.snapshot()
        outcomes = []
        for order in ([0, 1], [0, 1], [1, 0]):
            twin.restore(snapshot)
            twin.states["movers"] = twin.states["movers"][:, order]
            twin.states["bodies"][:, :2] = twin.states["bodies"][:, order]
            after = twin.step(actions[:, order])
            outcomes.append(np.dstack([after.final_observation, after.reward])[:, order])
        assert (outcomes[0] == outcomes[1]).all()
        assert np.abs(outcomes[0] - outcomes[2]).max() < 1e-5


@pytest.mark.parametrize("split", RANGES)
def test_attributes_come_from_the_splits_ranges_and_start_apart(split):
    shapes, scales, masses = RANGES[split]
    for name in (name for names in MODES.values() for name in names):
        simulator = dg.make_simulator(ID, 64, map=name, randomise=True, split=split)
        simulator.reset(0)
        map_items = simulator.task.map.items
        poses = simulator.task.poses(simulator.snapshot())
        items = simulator.states["bodies"][:, 2 : 2 + len(map_items)]
        assert {SHAPES[shape] for shape in items["shape"].ravel()} <= set(shapes)
        for field, (low, high) in (("scale", scales), ("mass", masses)):
            factors = items[field] / [getattr(item, field) for item in map_items]
            assert low <= factors.min() < factors.max() <= high
        assert poses.std(axis=0).min() > 0.005
        assert max(judge_of(simulator, lane).deepest_overlap(poses[lane].tolist()) for lane in range(4)) == 0


def test_the_original_form_has_its_layout():
    scene = Scene(between("middle", shape="octagon", angle=1.0), observation="original")
    scene.play((-1, RIGHT, 1))
    first = [-0.241, 0, 0, -1, 1, -0.06, 0, 0]
    second = [0.235, 0, 0, 1, -1, 0, 0, 0]
    slot = [-0.006, 0, math.cos(1), math.sin(1), 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0]
    assert scene.observation == near([first + second + slot + [0] * 90, second + first + slot + [0] * 90], 1e-6)
    with pytest.raises(dg.InputError, match="7 slots"):
        items = [FAR_ITEM | {"pos": [x / 4 - 1, -1]} for x in range(8)]
        dg.make_task(ID, map=layout((0, 0, UP), (0.8, 0, UP), items), observation="original")


def test_a_discrete_action_is_its_command():
    discrete = dg.make_simulator(ID, 34, map=between("small"), action="discrete")
    continuous = dg.make_simulator(ID, 34, map=between("small"), action="continuous")
    discrete.reset(0)
    continuous.reset(0)
    for actions in np.random.default_rng(0).integers(34, size=(20, 34, 2)):
        assert (discrete.step(actions).observation == continuous.step(COMMANDS[actions]).observation).all()
    assert to_discrete(COMMANDS).tolist() == list(range(34))


def test_keys_drive_in_the_screens_directions():
    for x, y in ((1, 0), (0, -1), (-1, 1)):
        scene = Scene(layout((0, 0, UP), (0.8, 0, UP), [FAR_ITEM]))
        change = scene.play(scene.task.action_for_keys(Keys(x, y, False), scene.simulator.states[0], 0), steps=10)
        assert np.sign(change[0, :2].round(3)).tolist() == [x, y]
    scene = Scene(between("small"))
    assert not scene.play(scene.task.action_for_keys(Keys(0, 0, True), scene.simulator.states[0], 0)).any()
    assert scene.holding == [True, False]
