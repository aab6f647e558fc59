"""Layout files, and the games that people played."""

import gzip
import itertools
import json

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.envs.kitchen import codes, human_demonstrations, read_games
from decisiongym.envs.kitchen.layout import CLASSICS
from tests.public_data import DATA, needs_data

KITCHEN = "decisiongym/Kitchen-v0"
HUMANS = DATA / "kitchen" / "overcooked_human_2019.json"
LAYOUT = '''{
    "grid": """XXPXX
               O1 2T
               XDXSX""",
    # Two soups are on order.
    "start_all_orders": [{"ingredients": ["onion", "onion", "tomato"]}, {"ingredients": ["tomato"]}],
    "start_bonus_orders": [{"ingredients": ["tomato"]}],
    "onion_value": 7, "tomato_value": 4,
    "recipe_times": [9, 2],
}
'''


def layout_of(path):
    return dg.make_task(KITCHEN, layout=path).layout


def test_a_file_sets_recipes_values_times_and_bonuses(write):
    layout = layout_of(write(LAYOUT, "two.layout"))
    soups = [codes.soup(2, 1), codes.soup(0, 1), codes.soup(3, 0)]
    assert (layout.name, layout.values[soups].tolist(), layout.times[soups].tolist()) == ("two", [18, 8, 0], [9, 2, 20])


@pytest.mark.parametrize(
    "saved",
    [
        LAYOUT.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(LAYOUT.encode("utf-8-sig")),
        "\n# Ours\n  " + LAYOUT.replace("    ", "\t").replace(" 2", "\xa02").rstrip() + "  # The end",
        LAYOUT.replace('"""XXPXX', '"""\nxxpxx  ').replace('SX"""', 'SX\n"""').replace("onion", "Onion"),
    ],
)
def test_a_file_saved_another_way_reads_the_same(write, saved):
    clean, other = (
        dg.make_task(KITCHEN, layout=write(text, name)) for text, name in ((LAYOUT, "a.layout"), (saved, "b.LAYOUT"))
    )
    assert clean.rules_digest == other.rules_digest


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("XDXSX", "XDXS", r":4: the grid is ragged: row 3 has 4 tiles"),
        ("O1 2T", "O1?2T", r":3: unknown tile '\?' in row 2, column 3"),
        ("O1 2T", "O1  T", "cook 2 is missing"),
        ("O1 2T", "O112T", "cook 1 stands in the grid 2 times"),
        ("O1 2T", "O132T", "a kitchen has two cooks"),
        ("XXPXX", "X PXX", ":2: row 1 has floor on the border"),
        ("XXPXX", "XXXXX", "has no pot"),
        ("[9, 2]", "[9, 1 + 1]", r":9: '1 \+ 1' is code"),
        ("[9, 2]", "[9]", "recipe_times has 1 entries, but start_all_orders has 2"),
        ("[9, 2]", "[9, 255]", "less than or equal to 254"),
        ('"onion_value": 7,', "", "both onion_value and tomato_value"),
        ('"onion_value"', '"onion_valu"', "Did you mean 'onion_value'"),
        ('"onion_value"', '"tomato_value"', ":8: the key 'tomato_value' occurs twice"),
        ('"onion", "onion"', '"onion", "leek"', "unknown ingredient 'leek'"),
        ('["tomato"]}],\n    "s', '["tomato"], "Ingredients": []}],\n    "s', ":6: the key 'Ingredients' occurs twice"),
        ("[9, 2],", "[9, 2], 'rew_shaping_params': {'A': 1,\n'A': 2}", ":10: the key 'A' occurs twice"),
        ("[9, 2],", "[9, 2], 'start_order_list': ['onion', 'any']", "start_order_list .* is a queue of orders"),
        ("[9, 2],", "[9, 2], 'random_terrain': True", "random_terrain asks for tiles that are drawn at random"),
        ("[9, 2],", "[9, 2], 'order_bonus': float('inf')", ":9: .*only finite numbers"),
        ("[9, 2],", "[9, 2], 'order_bonus': 1e308", "order_bonus = 1e.308: should be less than"),
        ("[9, 2],", "[9, 2], 'rew_shaping_params': {'SOUP_PICKUP_REWARD': -1e99}", "should be greater than"),
        ("7,", "1e16,", "onion_value = 1e.16: should be less than"),
        ("7,", "-1e999,", ":8: a number is too large"),
        ("7,", f"0x{'f' * 5000},", ":8: a number is too large"),
        ("XDXSX", "XXXXX\n" * 100 + "XDXSX", "515 cells, and the limit is 512"),
        ("XDXSX", "XPPPX\n" * 6 + "XDXSX", "19 pots, and the limit is 16"),
        ("# Two", "#" * 2**20, "limit of 1 MiB"),
        ("{\n", "import os\n{\n", ":1: not a Python literal"),
        (LAYOUT, "", "a table in braces"),
        (LAYOUT, "[" * 5000, "not a Python literal"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_layout_is_refused_with_the_cause(write, old, new, message):
    with pytest.raises(dg.InputError, match=f"bad.layout.*{message}"):
        layout_of(write(LAYOUT.replace(old, new), "bad.layout"))


def test_code_in_a_layout_is_never_run(write, tmp_path):
    mark = tmp_path / "ran"
    with pytest.raises(dg.InputError, match="is code"):
        layout_of(write(LAYOUT.replace("[9, 2]", f"open({str(mark)!r}, 'w')"), "bad.layout"))
    assert not mark.exists()


def test_names_and_rows_are_checked_too():
    with pytest.raises(dg.InputError, match="Did you mean 'cramped_room'"):
        layout_of("cramped")
    with pytest.raises(dg.InputError, match="ragged"):
        layout_of(["XPDSX", "O12X", "XXXXX"])
    with pytest.raises(dg.InputError, match="over 512 rows"):
        layout_of({"grid": itertools.repeat("XXX")})


def test_the_format_of_2019_pays_for_any_soup(write):
    text = """{"grid": ["XPXXX", "O1 2X", "XDSXX"], "start_order_list": None, "cook_time": 4,
        "num_items_for_soup": 3, "delivery_reward": 15, "rew_shaping_params": None}"""
    simulator = dg.make_simulator(KITCHEN, layout=write(text, "galley.layout"))
    simulator.reset(seed=0)
    plan = "3505" * 3 + "1505" + "215"  # Three onions; a dish, by which time the soup is ready; the hatch.
    rewards = [simulator.step([[int(action), codes.STAY]]).reward[0, 0] for action in plan]
    assert rewards == [0] * (len(plan) - 1) + [15]


@needs_data
def test_every_public_layout_reads_or_is_refused_for_a_true_cause():
    refused = {}
    paths = sorted(DATA.glob("kitchen/more-layouts/*/*.layout"))
    for path in paths:
        try:
            layout = dg.make_task(KITCHEN, layout=path, cooking="manual").layout
        except dg.InputError as error:
            refused[path.stem] = str(error)
            continue
        drawn = path.read_text().split('"""')[1]
        assert list(layout.rows) == [row.strip() for row in drawn.splitlines()]
        if "start_order_list" in layout.table:
            assert set(layout.values[codes.FULL_SOUPS]) == set(layout.times[codes.FULL_SOUPS]) == {20}
    assert len(paths) == 84
    assert "only finite numbers" in refused.pop("tutorial_3")
    assert "cook 3" in refused.pop("multiplayer_schelling")
    assert set(refused) == {"cramped_room_single", "simple_single", "old_dynamics_cook_test", "old_dynamics_put_test"}
    assert all("cook 2 is missing" in message for message in refused.values())


def test_a_file_may_set_the_start_and_a_saved_agent_needs_it_no_more(write, tmp_path):
    soup = {"name": "soup", "position": [2, 0], "_ingredients": [{"name": "tomato"}], "_cooking_tick": 2}
    cooks = [
        {"position": [2, 1], "orientation": [0, -1], "held_object": {"name": "dish"}},
        {"position": [1, 1], "orientation": [-1, 0], "held_object": None},
    ]
    start = {"players": cooks, "objects": [soup]}
    path = write(LAYOUT.replace("}\n", f"'start_state': {start}}}"), "ready.layout")
    dg.make_agent("random", dg.make_task(KITCHEN, layout=path)).save(tmp_path / "agent.zip")
    path.unlink()
    simulator = dg.make_simulator(dg.load_agent(tmp_path / "agent.zip").task)
    simulator.reset(seed=0)
    actions = [codes.INTERACT, codes.EAST, codes.SOUTH, codes.INTERACT]
    assert [simulator.step([[action, codes.STAY]]).reward[0, 0] for action in actions] == [0, 0, 0, 8]


@needs_data
def test_all_76_games_replay_with_every_delivery_on_its_step():
    trials = json.loads(HUMANS.read_text())["trials"]
    games = read_games(HUMANS)
    assert (len(games), sum(len(game.actions) for game in games)) == (76, 91_102)
    for trial, game in zip(trials, games, strict=True):
        paid = game.replay().rewards[:, 0]
        assert [[step, paid[step] / 20] for step in np.flatnonzero(paid)] == trial["deliveries"]


@needs_data
def test_the_games_of_a_split_fit_the_built_in_layout_but_not_manual_cooking():
    name = "counter_circuit_o_1order"  # Its games start on other cells.
    games = human_demonstrations(HUMANS, name, "test")
    assert len(games.episodes) == 7
    games.check(dg.make_task(KITCHEN, layout=name, horizon=100, shaping=True))
    with pytest.raises(dg.InputError, match="recorded with cooking = 'auto', but the task has 'manual'"):
        games.check(dg.make_task(KITCHEN, layout=name, cooking="manual"))


@pytest.fixture(scope="module")
def scripted_game():
    """Two scripted cooks' game, as a trial of the JSON file and as rows of the published table."""
    simulator = dg.make_simulator(KITCHEN, layout="forced_coordination")
    cooks = dg.make_agent("cook", simulator.task)
    memory = None
    layout = simulator.task.layout
    observation = simulator.reset(seed=0)
    moves = []
    rows = []
    for step in range(90):
        lane = simulator.states[0].copy()
        players = [
            {
                "position": list(divmod(int(cell), layout.height)),
                "orientation": codes.DIRECTIONS[facing],
                "held_object": {"name": "soup"} if held >= codes.SOUP else None,
            }
            for cell, facing, held in zip(lane["cells"], lane["facing"], lane["held"], strict=True)
        ]
        actions, memory = cooks.predict(observation[0], memory)
        observation, reward, *_ = simulator.step(actions[None])
        joint = [[*map(list, codes.DIRECTIONS), [0, 0], "INTERACT"][action] for action in actions]
        rows.append(
            {"cur_gameloop": float(step), "state": json.dumps({"players": players}), "joint_action": repr(joint)}
        )
        rows[-1] |= {"reward": reward[0, 0] / 4, "layout_name": "random0", "layout": repr(list(layout.rows))}
        moves.append(actions)
    trial = {"layout": layout.name, "split": "train", "grid": CLASSICS[layout.name]}
    trial["actions"] = ["".join(map(str, seat)) for seat in np.transpose(moves)]
    trial["deliveries"] = [[step, 1] for step, row in enumerate(rows) if row["reward"]]
    return trial, rows


@pytest.mark.parametrize("key", ["trial_id", "workerid_num"])
def test_a_data_frame_gives_the_same_games_as_json(write, scripted_game, key):
    pandas = pytest.importorskip("pandas")
    trial, rows = scripted_game
    frame = pandas.DataFrame([row | {key: number} for number in (4, 9) for row in rows]).sample(frac=1, random_state=0)
    (expected,) = human_demonstrations(
        write(json.dumps({"trials": [trial]}), "games.json"), "forced_coordination"
    ).episodes
    episodes = human_demonstrations(frame, "forced_coordination").episodes
    assert len(episodes) == 2
    assert expected.rewards.sum() > 0
    for episode in episodes:
        assert np.array_equal(episode.observations["lossless"], expected.observations["lossless"])
    with pytest.raises(dg.InputError, match="lacks the columns joint_action"):
        read_games(frame.drop(columns="joint_action"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"deliveries": [[3, 1]]}, "game 1: it does not replay .* step 3 serves 0 soups"),
        ({"deliveries": [[90, 1]]}, "game 1: a delivery is at step 90"),
        ({"actions": ["44", "4"]}, "game 1: actions must be two equally long"),
        ({"deliveries": [[3, 2], [3, 1]]}, "game 1: there are 3 soups served at step 3, and the limit is 2"),
        ({"Layout": "other"}, "game 1: the key 'Layout' occurs twice"),
        ({"actions": ["4" * 10_000_001, ""]}, "game 1: there are 10,000,001 steps"),
        ({"actions": ["4" * 50_000] * 2, "grid": ["XPODSX", "X1  2X", *["X" * 6] * 80]}, "steps times cells"),
        ({"grid": None}, "game 1: .*grid"),
        ({"split": "test"}, "unknown split 'train'"),
    ],
)
def test_a_wrong_game_is_refused_with_the_cause(write, scripted_game, change, message):
    path = write(json.dumps({"trials": [scripted_game[0] | change]}), "games.json")
    with pytest.raises(dg.InputError, match=message):
        human_demonstrations(path, "forced_coordination", "train")


def test_too_many_games_are_refused_before_any_is_read(write):
    with pytest.raises(dg.InputError, match=r"games\.json: there are 10,001 games"):
        read_games(write(json.dumps({"trials": [None] * 10_001}), "games.json"))
