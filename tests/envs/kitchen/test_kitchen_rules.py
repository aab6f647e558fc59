"""The kitchen's rules, against recordings of Overcooked-AI and in scenes small enough to follow."""

import json

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.core.team import Keys
from decisiongym.envs.kitchen import EVENTS, codes
from decisiongym.envs.kitchen.layout import CLASSICS
from tests.public_data import DATA, needs_data

KITCHEN = "decisiongym/Kitchen-v0"
# The first cook has onions to the west, the pot to the north and dishes to the south; the second, the same pot.
SHARED_POT = ["XXXXX", "XO2XX", "XXPXX", "XO1SX", "XXDXX"]
ROW = ["XPODSX", "X1  2X", "XXXXXX"]
POT_THREE = "wiNi" * 3


def play(first, second="", **options):
    """Two strings of n, s, e, w, i for interact and . for stay. Returns the simulator and every step."""
    simulator = dg.make_simulator(KITCHEN, **options)
    simulator.reset(seed=0)
    length = max(len(first), len(second))
    moves = zip(first.lower().ljust(length, "."), second.lower().ljust(length, "."), strict=True)
    return simulator, [simulator.step([["nsew.i".index(move) for move in pair]]) for pair in moves]


def rewards(steps, seat=0):
    return {index: step.reward[0, seat] for index, step in enumerate(steps) if step.reward[0, seat]}


def recorded_form(layout, lane):
    def item(code, tick=None):
        if code < codes.SOUP:
            return [None, "onion", "tomato", "dish"][code]
        onions, tomatoes = codes.RECIPES[code]
        return ["soup", "o" * onions + "t" * tomatoes, layout.times[code] if tick is None else tick]

    ticks = dict(zip(layout.pots, lane["ticks"], strict=False))
    cooks = [[*divmod(lane["cells"][s], layout.height), lane["facing"][s], item(lane["held"][s])] for s in (0, 1)]
    lying = np.flatnonzero(lane["items"])
    return [cooks, [[*divmod(cell, layout.height), item(lane["items"][cell], ticks.get(cell))] for cell in lying]]


def in_order(state):
    """The order in which ingredients went in has no effect, and is not kept."""

    def item(thing):
        return ["soup", "".join(sorted(thing[1])), thing[2]] if isinstance(thing, list) else thing

    return [[[*cook[:3], item(cook[3])] for cook in state[0]], sorted([*one[:2], item(one[2])] for one in state[1])]


@needs_data
@pytest.mark.parametrize(("file", "cooking", "count"), [("new", "manual", 6), ("old", "auto", 5)])
def test_recordings_match_in_state_reward_shaping_and_encoding(file, cooking, count):
    episodes = json.loads((DATA / "kitchen" / f"overcooked_{file}_dynamics.json").read_text())["episodes"]
    assert len(episodes) == count
    encodings = paid = 0
    for episode in episodes:
        path = DATA / "kitchen" / "layouts" / f"{episode['layout']}.layout"
        simulator = dg.make_simulator(KITCHEN, layout=path, cooking=cooking, shaping=True)
        layout = simulator.task.layout
        operations = np.ones(1, np.uint8)
        simulator.reset(seed=0)
        assert recorded_form(layout, simulator.states[0]) == in_order(episode["start"])
        for step in episode["steps"]:
            simulator.load_actions([step["a"]])
            after = simulator.advance(operations)
            assert recorded_form(layout, simulator.states[0]) == in_order(step["s"])
            assert after.info["own_reward"][0].tolist() == step["r"]
            assert after.info["own_shaping"][0].tolist() == step["shaped"]
            assert after.reward[0].tolist() == [sum(step["r"]) + sum(step["shaped"])] * 2
            paid += sum(step["r"])
            for seen, entries in zip(after.observation[0], step.get("obs", ()), strict=False):
                assert [[*place, seen[tuple(place)]] for place in np.argwhere(seen)] == sorted(entries)
                encodings += 1
        assert after.truncated[0]
        if episode["layout"] in CLASSICS:
            assert dg.make_task(KITCHEN, layout=episode["layout"], cooking=cooking, shaping=True).rules_digest == (
                simulator.task.rules_digest
            )
    assert encodings > 100
    assert paid > 100


def test_a_soup_is_ready_after_twenty_ticks_and_pays_both_cooks():
    # The third onion goes in at step 11, which is tick 1, so tick 20 ends step 30.
    early = play(POT_THREE + "sin" + "." * 15 + "iei", layout=SHARED_POT)[1]
    in_time = play(POT_THREE + "sin" + "." * 16 + "iei", layout=SHARED_POT)[1]
    assert rewards(early) == {}
    assert rewards(in_time) == rewards(in_time, 1) == {33: 20}
    counted = dict(zip(EVENTS, in_time[-1].info["events"][0, 0], strict=True))
    assert {name: count for name, count in counted.items() if count} == {
        "onion_pickup": 3,
        "potting": 3,
        "dish_pickup": 1,
        "useful_dish": 1,
        "soup_pickup": 1,
        "delivery": 1,
        "stay": 16,
    }


def test_under_manual_cooking_a_pot_waits_for_empty_hands():
    fetch_and_serve = "sin" + "." * 20 + "iei"
    assert rewards(play(POT_THREE + fetch_and_serve, layout=SHARED_POT, cooking="manual")[1]) == {}
    for filling in (POT_THREE, "wini"):
        steps = play(filling + "i" + fetch_and_serve, layout=SHARED_POT, cooking="manual")[1]
        assert list(rewards(steps).values()) == [20]
    assert rewards(play("winii" + fetch_and_serve, layout=SHARED_POT)[1]) == {}


def test_shaping_goes_to_the_team_and_event_rewards_to_the_cook():
    script = POT_THREE + "sin" + "." * 16 + "iei"
    assert rewards(play(script, layout=SHARED_POT, shaping=True)[1], 1) == {3: 3, 7: 3, 11: 3, 13: 3, 31: 5, 33: 20}
    assert rewards(play("si", layout=SHARED_POT, shaping=True)[1]) == {}  # No pot needs that dish.
    steps = play(script, layout=SHARED_POT, event_rewards={"dish_pickup": 10, "delivery": -20}, task_weight=0.1)[1]
    assert (rewards(steps, 0), rewards(steps, 1)) == ({13: 10, 33: -18}, {33: 2})


def test_the_first_seat_interacts_first():
    simulator, _ = play("winiwiniwini", "wis........i", layout=SHARED_POT)
    assert simulator.states["held"][0].tolist() == [codes.NOTHING, codes.ONION]


@pytest.mark.parametrize(
    ("first", "second", "columns"),
    [("ee", ".w", [2, 4]), ("ee", "ww", [2, 3]), ("ee", "w.", [2, 3]), ("ee", "we", [3, 4])],
    ids=["one target", "a swap", "a cook in the way", "following"],
)
def test_a_shared_target_or_a_swap_blocks_both_cooks_who_still_turn(first, second, columns):
    lane = play(first, second, layout=ROW)[0].states[0]
    assert (lane["cells"] // len(ROW)).tolist() == columns
    assert lane["facing"][1] == "nsew".index(second.rstrip(".")[-1])


@pytest.mark.parametrize("cooking", ["auto", "manual"])
def test_random_play_loses_nothing_and_every_form_tells_states_apart(cooking):
    layout = ["XPXPX", "O1 2T", "X   X", "XDSXX"]
    forms = [
        dg.make_simulator(KITCHEN, 64, layout=layout, cooking=cooking, observation=name)
        for name in ("state", "lossless", "compact")
    ]
    generator = np.random.default_rng(0)
    seen = [[], [], []]
    for simulator in forms:
        simulator.reset(seed=0)
    for _ in range(200):
        actions = np.minimum(generator.integers(8, size=(64, 2)), codes.INTERACT)
        for simulator, rows in zip(forms, seen, strict=True):
            rows.append(simulator.step(actions).observation[:, 0])
            assert (rows[-1] >= simulator.observation_space.low).all() and (
                rows[-1] <= simulator.observation_space.high
            ).all()
    lanes = forms[0].states
    events = dict(zip(EVENTS, lanes["events"].sum(axis=1).T, strict=True))
    about = np.hstack([lanes["items"], lanes["held"]])
    loose = np.isin(about, [codes.ONION, codes.TOMATO]).sum(axis=1)
    assert (events["onion_pickup"] + events["tomato_pickup"] == loose + events["potting"]).all()
    assert (events["dish_pickup"] == (about == codes.DISH).sum(axis=1) + events["soup_pickup"]).all()
    assert events["soup_pickup" if cooking == "manual" else "potting"].sum() > 10
    states = [row[:-1].tobytes() for row in np.concatenate(seen[0])]  # Without the clock.
    lossless = [row.tobytes() for row in np.concatenate(seen[1])]
    compact = [row.tobytes() for row in np.concatenate(seen[2])]
    assert len(set(states)) == len(set(lossless)) == len(set(zip(states, lossless, strict=True)))
    assert len(set(compact)) > 0.9 * len(set(states))  # It leaves out only what a soup outside a pot is made of.


def test_keys_mean_moves_and_the_button_interacts():
    task = dg.make_task(KITCHEN)
    facing_east = {"facing": [codes.EAST, codes.EAST]}
    presses = [Keys(0, 1, False), Keys(0, -1, False), Keys(1, 0, False), Keys(-1, 0, False), Keys(0, 0, False)]
    assert [task.action_for_keys(keys, facing_east, 0) for keys in [*presses, Keys(1, 0, True)]] == list(range(6))
    assert task.action_for_keys(Keys(1, -1, False), facing_east, 1) == codes.SOUTH


def test_the_view_changes_with_a_pot():
    simulator, _ = play(POT_THREE, layout=SHARED_POT)
    cooking = simulator.states.copy()
    view = simulator.task.view()
    ready = cooking.copy()
    ready["ticks"][0, 0] = 20
    assert view.draw(cooking).shape == (400, 640, 3)
    assert (view.draw(cooking) != view.draw(ready)).any()


def test_wrong_options_are_refused():
    with pytest.raises(dg.InputError, match="Did you mean 'delivery'"):
        dg.make_task(KITCHEN, event_rewards={"deliver": 1})
    with pytest.raises(dg.InputError, match="use cooking='manual'"):
        dg.make_task(KITCHEN, layout={"grid": ROW, "start_all_orders": [{"ingredients": ["onion"]}]})
