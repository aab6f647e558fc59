"""Scripted cooks on layouts of every shape, and on input that no kitchen gives."""

import contextlib
import hashlib
import itertools

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.kitchen.plan import plan_for
from decisiongym.agents.kitchen.scene import Scene
from decisiongym.agents.kitchen.scripted_policy import choose_actions
from decisiongym.agents.kitchen.style import JOBS, PLACES, ROUTES, Style, style_records
from decisiongym.envs.kitchen import codes
from tests.public_data import DATA, needs_data

KITCHEN = "decisiongym/Kitchen-v0"
STEPS = ((0, -1), (0, 1), (1, 0), (-1, 0))
STYLES = [
    Style(job, pot, route, counter, idle=0.05, noise=0.1)
    for job, pot, route, counter in itertools.product(JOBS, ("any", "first", "last"), ROUTES, PLACES)
]
FROZEN = {
    "cramped_room": "de1a6395279aaf2f",
    "asymmetric_advantages": "896a2fa0f6c68ffe",
    "coordination_ring": "05b0d4ac0f3c4642",
    "forced_coordination": "da6cd22dae79fb83",
    "counter_circuit_o_1order": "e3e708cfd45a05c0",
}
AWKWARD = {
    "the hatch and the dishes on different sides": ["XPXXXPX", "O1 X 2O", "X  X  X", "XDXXXSX"],
    "one counter for supplies and soups": ["XDXPX", "O1X2P", "SSSPS"],
    "a pot that only one cook reaches": ["XPXXSXX", "O1 P 2O", "XDSXDXX"],
    "a line on which the cooks cannot pass": ["XDXXPXX", "O1   2S", "XXXXXXX"],
    "two cooks at the last onion, with too few counters": ["XOXODX", "D1P2 S", "XDXOSX"],
    "the pot in a dead end": ["XPXXXX", "X XXXX", "X XXXX", "X XXOX", "X 1 2S", "XXX  X", "XXXDXX"],
    "more pots than counters can supply": ["XXOXXXSXX", "D1 X   2P", "X  X    X", "D  X    P", "XXXXXPXPX"],
}


def faced_cells(rows):
    """For each cook, the cells that it can come to face, by a search over both cooks' positions together."""
    letters = {(x, y): letter for y, row in enumerate(rows) for x, letter in enumerate(row)}
    floor = {cell for cell, letter in letters.items() if letter in " 12"}
    around = {(x, y): {(x + dx, y + dy) for dx, dy in STEPS} for x, y in floor}
    start = tuple(cell for cook in "12" for cell in floor if letters[cell] == cook)
    seen = {start}
    queue = [start]
    for first, second in queue:
        moves = [(cell, second) for cell in around[first]] + [(first, cell) for cell in around[second]]
        for pair in moves:
            if pair not in seen and pair[0] != pair[1] and floor.issuperset(pair):
                seen.add(pair)
                queue.append(pair)
    stood_on = [set(cells) for cells in zip(*seen, strict=True)]
    return [{cell: letters[cell] for own in cells for cell in around[own] - floor} for cells in stood_on]


def best_servable_value(task):
    """What the best soup pays of those that the cooks can make and serve, or 0. It follows who can hold what."""
    faced = faced_cells(task.layout.rows)
    can_pass = any(faced[0][cell] == "X" for cell in faced[0].keys() & faced[1].keys())

    def holders(cooks):
        return {0, 1} if cooks and can_pass else cooks

    def beside(letter):
        return {cook for cook in (0, 1) if letter in faced[cook].values()}

    best = 0
    soups = codes.FULL_SOUPS if task.options.cooking == "auto" else codes.RECIPES
    for (pot, letter), soup in itertools.product((faced[0] | faced[1]).items(), soups):
        at_pot = {cook for cook in (0, 1) if pot in faced[cook]}
        dispensers = [dispenser for dispenser, count in zip("OT", codes.RECIPES[soup], strict=True) if count]
        is_filled = letter == "P" and all(at_pot & holders(beside(dispenser)) for dispenser in dispensers)
        if is_filled and holders(at_pot & holders(beside("D"))) & beside("S"):
            best = max(best, task.layout.values[soup])
    return best


def random_task(generator, largest=8):
    """A small kitchen with walls and stations anywhere, and a random menu. Half have a wall down the middle."""
    width, height = generator.integers((5, 3), (largest + 2, largest))
    while True:
        grid = np.full((height, width), "X")
        walls = generator.choice([0, 0.2, 0.4])
        grid[1:-1, 1:-1] = generator.choice(["X", " "], (height - 2, width - 2), p=[walls, 1 - walls])
        if generator.random() < 0.5:
            grid[:, width // 2] = "X"
        is_floor = grid == " "
        is_beside_floor = np.any([np.roll(is_floor, step, (0, 1)) for step in STEPS], axis=0) & ~is_floor
        places = generator.permutation(np.flatnonzero(is_beside_floor))
        extra = generator.choice(list("POTDS"), generator.choice([0, 2, 4, 8, 12]))
        stations = [*"PODS", *extra][: len(places)]
        if is_floor.sum() >= 2 and len(places) >= 4:
            break
    grid.flat[places[: len(stations)]] = stations
    grid.flat[generator.choice(np.flatnonzero(is_floor), 2, replace=False)] = ["1", "2"]
    others = [["onion"] * onions + ["tomato"] * tomatoes for onions, tomatoes in ((2, 1), (0, 3), (1, 1), (1, 0))]
    orders = [["onion"] * 3, *(order for order in others if generator.random() < 0.3)]
    layout = {
        "grid": ["".join(row) for row in grid],
        "start_all_orders": [{"ingredients": order} for order in orders],
        "recipe_values": generator.integers(1, 30, len(orders)).tolist(),
        "cook_time": int(generator.choice([2, 20])),
    }
    return dg.make_task(KITCHEN, layout=layout, cooking=str(generator.choice(["auto", "manual"])), horizon=10_000)


def soups_by_step(task, steps, lanes=4):
    """What the soup that each of two plain cooks serves in each step pays, as (steps, lanes, seats)."""
    simulator = dg.make_simulator(task, lanes)
    cook = dg.make_agent("cook", task)
    memory = cook.initial_state(np.arange(2 * lanes))
    starts = np.zeros(2 * lanes, bool)
    observation = simulator.reset(seed=0)
    paid = []
    for _ in range(steps):
        actions = cook.act(observation.reshape(-1, *observation.shape[2:]), memory, starts, False)
        observation = simulator.step(actions.reshape(lanes, 2)).observation
        paid.append(simulator.states["own_reward"].copy())
    return np.array(paid)


def serves_steadily(task, steps):
    """Whether two plain cooks serve in the last third of every lane's steps, and make the best soup that they can."""
    paid = soups_by_step(task, steps)
    return paid[2 * steps // 3 :].any(axis=(0, 2)).all() and paid.max() == best_servable_value(task)


@pytest.mark.parametrize("cooking", ["auto", "manual"])
@pytest.mark.parametrize("rows", AWKWARD.values(), ids=AWKWARD)
def test_two_cooks_serve_steadily_in_awkward_kitchens(rows, cooking):
    task = dg.make_task(KITCHEN, layout=rows, cooking=cooking)
    assert soups_by_step(task, 399, lanes=16).sum(axis=(0, 2)).min() >= 60


def test_two_cooks_serve_on_a_random_layout_exactly_if_soup_can_be_served_there():
    generator = np.random.default_rng(0)
    tasks = [random_task(generator) for _ in range(80)]
    servable = [task for task in tasks if best_servable_value(task)]
    assert 40 < len(servable) < 75
    assert [task.layout.table for task in servable if not serves_steadily(task, 450)] == []
    assert not any(soups_by_step(task, 150).any() for task in tasks if task not in servable)


@needs_data
def test_two_cooks_serve_on_every_public_layout():
    tasks = {}
    for path in sorted(DATA.glob("kitchen/more-layouts/*/*.layout")):
        with contextlib.suppress(dg.InputError):  # The readers' tests say which are refused.
            tasks[path] = dg.make_task(KITCHEN, layout=path, horizon=10_000)
    assert len(tasks) == 77
    assert all(best_servable_value(task) for task in tasks.values())
    assert [path for path, task in tasks.items() if not serves_steadily(task, 500)] == []


def test_a_cook_clears_a_counter_of_what_nobody_needs():
    cooks = [{"position": [x, 1], "orientation": [0, -1]} for x in (1, 3)]
    start = {"players": cooks, "objects": [{"name": "tomato", "position": [2, 1]}]}
    task = dg.make_task(KITCHEN, layout={"grid": ["XDXPX", "O1X2S", "XXXXX"], "start_state": start})
    assert serves_steadily(task, 300)


@pytest.mark.parametrize(("layout", "expected"), FROZEN.items())
def test_every_style_plays_a_built_in_layout_as_it_always_has(layout, expected):
    """The default partners of ``Kitchen-v0`` are these cooks, so the digests of their actions must never change."""
    assert digest_of_play(layout) == expected


def digest_of_play(layout):
    digest = hashlib.sha256()
    pairs = np.random.RandomState(0).permutation(np.arange(4 * len(STYLES)) % len(STYLES))
    for cooking in ("auto", "manual"):
        simulator = dg.make_simulator(KITCHEN, len(pairs) // 2, layout=layout, cooking=cooking)
        cook = dg.make_agent("cook", simulator.task)
        cook.styles = style_records(STYLES)[pairs]
        memory = cook.initial_state(np.arange(len(pairs)))
        observation = simulator.reset(seed=0)
        for _ in range(120):
            actions = cook.act(np.concatenate(observation), memory, np.zeros(len(pairs), bool), False)
            observation = simulator.step(actions.reshape(-1, 2)).observation
            digest.update(bytes(actions.tolist()))
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("layout", ["forced_coordination", *AWKWARD.values()], ids=str)
def test_no_observation_or_memory_makes_an_index_leave_its_array(layout):
    """The kernels run as plain Python here, where NumPy checks every index. The compiled ones must agree."""
    generator = np.random.default_rng(0)
    cook = dg.make_agent("cook", dg.make_task(KITCHEN, layout=layout, cooking="manual"))
    rows = 60
    shape = (rows, len(cook.task.layout.tiles), cook.observation_space.shape[-1])
    densities = generator.choice([0, 0.02, 0.1, 1], (rows, 1, 1))
    observations = (generator.choice([1, 3, 4, 255], shape) * (generator.random(shape) < densities)).astype(np.uint8)
    cook.styles = style_records([*STYLES[:: len(STYLES) // 30], *[Style()] * 30])
    streams, last_steps = cook.initial_state(np.arange(rows))
    last_steps[:] = generator.choice([-(2**63), -1, 0, 7, 8, 2**62], last_steps.shape)
    starts = np.zeros(rows, bool)
    compiled = cook.act(observations, (streams.copy(), last_steps.copy()), starts, False)

    plans, styles, scratch = (
        records.view(np.recarray)
        for records in (plan_for(cook.task.layout, False), cook.styles, np.zeros(1, Scene.dtype()))
    )
    actions = np.full(rows, -1)
    wide = observations.astype(np.int64)  # As compiled arithmetic widens them.
    with np.errstate(over="ignore"):  # The random streams wrap round by design.
        choose_actions(plans, styles, np.arange(rows), wide, starts, streams, last_steps, scratch, actions)
    assert actions.tolist() == compiled.tolist()
    assert set(actions) <= set(range(codes.ACTION_COUNT))


def test_arrays_that_do_not_fit_are_refused_before_a_kernel_reads_them():
    cook = dg.make_agent("cook", KITCHEN)
    seen = np.zeros((4, *cook.observation_space.shape), np.uint8)
    streams, last_steps = memory = cook.initial_state(np.arange(4))
    starts = np.zeros(4, bool)
    wrong_memories = [
        (streams,),
        (streams[:2], last_steps),
        (streams, last_steps[:, :2].copy()),
        (streams, last_steps.astype(np.int8)),
        (streams.reshape(-1), last_steps),
        (streams, last_steps[::-1]),
        (streams, np.broadcast_to(last_steps[0], (4, 3))),
    ]
    calls = [(seen, wrong, starts) for wrong in wrong_memories]
    calls += [(seen, memory, starts[:1]), (seen, memory, starts[:, None]), (seen[:, :2], memory, starts)]
    for arguments in calls:
        with pytest.raises(dg.InputError):
            cook.act(*arguments, False)
    cook.styles = style_records(STYLES[:2])
    with pytest.raises(dg.InputError, match="a style and an episode_start for each row"):
        cook.act(seen, memory, starts, False)
