"""The games that people played for Carroll et al. (2019), replayed into demonstrations."""

import ast
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.demonstrations import Demonstrations, Episode, episode_from_states
from decisiongym.core.engine import Engine
from decisiongym.core.errors import InputError, listed, unknown_name
from decisiongym.core.io.text import read_json
from decisiongym.core.options import Count, Natural, checked
from decisiongym.core.simulator import STEP
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.layout import Layout, classic
from decisiongym.envs.kitchen.task import Kitchen

_MOST_FILE_BYTES = 256 * 2**20
_ORIGIN = "People, in the study of Carroll et al. 2019 (arXiv 1910.05789), as published with Overcooked-AI"
_COLUMNS = ("cur_gameloop", "layout_name", "layout", "state", "joint_action", "reward")
_NAMES_IN_2019 = {"random0": "forced_coordination", "random3": "counter_circuit_o_1order"}
_ACTIONS: dict[Any, int] = {way: action for action, way in enumerate([*codes.DIRECTIONS, (0, 0), "interact"])}


class Game(NamedTuple):
    """One game of two people, under automatic cooking."""

    layout: Layout
    """With the cells that they started on, which are not always the built-in layout's."""
    split: str | None
    """``train`` or ``test``. A DataFrame does not say."""
    actions: np.ndarray
    """As (steps, seats)."""
    deliveries: np.ndarray
    """The soups that were served in each step, as recorded."""

    def task(self) -> Kitchen:
        """The task of which it is one episode."""
        return Kitchen(layout=self.layout, cooking="auto", horizon=len(self.actions))

    def replay(self) -> Episode:
        """Play its actions. It is an error if any delivery is not on its recorded step."""
        task = self.task()
        engine, operations = Engine(task), np.full(1, STEP, np.uint8)
        engine.reset(seed=0)
        states, rewards = np.repeat(engine.states, task.horizon + 1), np.zeros(self.actions.shape)
        for step, actions in enumerate(self.actions):
            engine.actions[0] = actions
            rewards[step] = engine.advance(operations).reward[0]
            states[step + 1] = engine.states[0]
        served = np.diff(states["events"][:, :, codes.DELIVERY].sum(axis=1))
        if len(wrong := np.flatnonzero(served != self.deliveries)):
            raise InputError(
                f"it does not replay under the rules of 2019: step {wrong[0]} serves {served[wrong[0]]} soups, "
                f"but {self.deliveries[wrong[0]]} were recorded"
            )
        return episode_from_states(task, states, self.actions, rewards, [True, True], task.forms)


def read_games(source: Any) -> list[Game]:
    """From a JSON file of ``trials``, or from a DataFrame of the 2019 trials as Overcooked-AI publishes them."""
    if isinstance(source, str | os.PathLike):
        content = read_json(source, _MOST_FILE_BYTES)
        trials = _lower_keys(content).get("trials") if isinstance(content, dict) else None
        if not isinstance(trials, list):
            raise InputError(f"{source}: a file of games is a JSON object with a list 'trials'")
        named, read = {f"{source}: game {number}": trial for number, trial in enumerate(trials, 1)}, _from_json
    else:
        present = getattr(source, "columns", ())
        key = "workerid_num" if "workerid_num" in present and "trial_id" not in present else "trial_id"  # In 1.1.0.
        if missing := [column for column in (key, *_COLUMNS) if column not in present]:
            raise InputError(
                f"games are a JSON file or a DataFrame of trials; this lacks the columns {listed(missing)}"
            )
        groups = source.groupby([key, "layout_name"], sort=False, dropna=False)
        named, read = {f"trial {number} on {name}": rows for (number, name), rows in groups}, _from_frame
    games = []
    for name, trial in named.items():
        with _naming(name):
            games.append(read(trial))
    return games


def human_demonstrations(source: Any, layout: str, split: str | None = None) -> Demonstrations:
    """The games of one layout, and of one split if it is given, for ``bc``. ``source`` is as in ``read_games``."""
    games = dict(enumerate(read_games(source), 1))
    for kind, wanted, of in (
        ("layout", layout, lambda game: game.layout.name),
        ("split", split, lambda game: game.split),
    ):
        present = dict.fromkeys(of(game) for game in games.values() if of(game))
        if wanted is not None and wanted not in present:
            raise InputError(f"among the games: {unknown_name(kind, wanted, present)}")
        games = {number: game for number, game in games.items() if wanted in (None, of(game))}
    episodes = []
    for number, game in games.items():
        with _naming(f"game {number}"):
            episodes.append(game.replay())
    demonstrations = Demonstrations.of(game.task(), episodes, _ORIGIN)
    for number, game in games.items():
        demonstrations.check(game.task(), source=f"the games on {layout} differ, as game {number} shows")
    return demonstrations


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except KeyError as error:
        raise InputError(f"{name}: {error} is missing or unknown") from None
    except (TypeError, ValueError, IndexError, AttributeError, SyntaxError) as error:
        raise InputError(f"{name}: not a game ({error})") from None


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in table.items()}


def _from_json(trial: Any) -> Game:
    trial = _lower_keys(trial)
    first, second = checked(tuple[str, str], trial["actions"], "actions")
    if not first or len(first) != len(second) or not set(first + second) <= set("012345"):
        raise InputError("actions must be two equally long strings of the digits 0 to 5")
    deliveries = np.zeros(len(first), np.int64)
    for step, soups in checked(list[tuple[Natural, Count]], trial["deliveries"], "deliveries"):
        if step >= len(first):
            raise InputError(f"a delivery is at step {step}, but the game has {len(first)} steps")
        deliveries[step] += soups
    name, split = checked(str, trial["layout"], "layout"), checked(str | None, trial.get("split"), "split")
    actions = np.array([list(first), list(second)], np.int64).T
    return Game(classic(name.strip().lower(), trial["grid"]), split and split.strip().lower(), actions, deliveries)


def _from_frame(trial: Any) -> Game:
    rows = trial.sort_values("cur_gameloop", kind="stable")
    first = rows.iloc[0]
    grid = [[" " if tile in "12" else tile for tile in row] for row in _cell_value(first["layout"])]
    for number, cook in enumerate(_cell_value(first["state"])["players"], 1):
        x, y = cook["position"]
        grid[y][x] = str(number)
    actions = np.array(
        [
            [_ACTIONS[action.lower() if isinstance(action, str) else tuple(action)] for action in _cell_value(joint)]
            for joint in rows["joint_action"]
        ]
    ).reshape(len(rows), 2)
    # The unit of the reward differs between releases, so the soups are counted in the state.
    deliveries = np.zeros(len(rows), np.int64)
    for step in np.flatnonzero(rows["reward"].to_numpy() > 0):
        cooks = _cell_value(rows["state"].iloc[step])["players"]
        deliveries[step] = max(
            sum(_serves(cook, grid) for cook, act in zip(cooks, actions[step], strict=True) if act == codes.INTERACT), 1
        )
    name = _NAMES_IN_2019.get(first["layout_name"], first["layout_name"])
    return Game(classic(name, ["".join(row) for row in grid]), None, actions, deliveries)


def _serves(cook: dict[str, Any], grid: list[list[str]]) -> bool:
    x, y = np.add(cook["position"], cook["orientation"])
    return grid[y][x] == "S" and (cook.get("held_object") or {}).get("name") == "soup"


def _cell_value(cell: Any) -> Any:
    """The published tables mix JSON with Python's own quotes."""
    if not isinstance(cell, str):
        return cell
    try:
        return json.loads(cell)
    except json.JSONDecodeError:
        return ast.literal_eval(cell)
