"""The games that people played for Carroll et al. (2019), replayed into demonstrations."""

import ast
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.demonstrations import Demonstrations, Episode, default_forms, episode_from_states
from decisiongym.core.engine import Engine
from decisiongym.core.errors import InputError, listed, unknown_name
from decisiongym.core.io.text import FilePath, read_json
from decisiongym.core.names import table_of
from decisiongym.core.options import Count, Natural, checked
from decisiongym.core.simulator import STEP
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.grid import COOK_LETTERS
from decisiongym.envs.kitchen.layout import Layout, classic
from decisiongym.envs.kitchen.task import Kitchen

DataFrame = Any
"""A pandas table. The package does not depend on pandas, so it cannot name the class."""

_MOST_FILE_BYTES = 256 * 2**20
_MOST_GAMES = 10_000
_MOST_STEPS = 10_000_000  # In all the games of a source.
_MOST_REPLAYED_CELLS = 20_000_000  # Steps times cells. The lossless observations of so many take 1 GB.
_ORIGIN = "People, in the study of Carroll et al. 2019 (arXiv 1910.05789), as published with Overcooked-AI"
_COLUMNS = ("cur_gameloop", "layout_name", "layout", "state", "joint_action", "reward")
_NAMES_IN_2019 = {"random0": "forced_coordination", "random3": "counter_circuit_o_1order"}
# Our action for each of Overcooked-AI's, which are steps as (x, y) and one word.
_ACTIONS: dict[object, int] = {
    **{direction: move for move, direction in enumerate(codes.DIRECTIONS)},
    (0, 0): codes.STAY,
    "interact": codes.INTERACT,
}


class Game(NamedTuple):
    """One game of two people, under automatic cooking."""

    layout: Layout
    """The layout, with the cells that they started on. Those are not always the built-in layout's."""
    split: str | None
    """``train`` or ``test``. It is None for a game from a DataFrame, which does not say."""
    actions: np.ndarray
    """The actions, as (steps, seats)."""
    deliveries: np.ndarray
    """The number of soups that were served in each step, as recorded."""

    def task(self) -> Kitchen:
        """Return the task of which this game is one episode."""
        return Kitchen(layout=self.layout, cooking="auto", horizon=len(self.actions))

    def replay(self) -> Episode:
        """Play the game's actions, and return the episode in every observation form but ``pixels``.

        Raises:
            InputError: A delivery does not fall on its recorded step, or the game is over the limit.
        """
        _check_replay_size([self])
        task = self.task()
        engine = Engine(task)
        engine.reset(seed=0)
        operations = np.full(1, STEP, np.uint8)
        states = np.repeat(engine.states, task.horizon + 1)
        rewards = np.zeros(self.actions.shape)
        for step, actions in enumerate(self.actions):
            engine.actions[0] = actions
            rewards[step] = engine.advance(operations).reward[0]
            states[step + 1] = engine.states[0]
        self._check_deliveries(states)
        return episode_from_states(task, states, self.actions, rewards, [True, True], default_forms(task))

    def _check_deliveries(self, states: np.ndarray) -> None:
        served_so_far = states["events"][:, :, codes.DELIVERY].sum(axis=1)
        served = np.diff(served_so_far)
        wrong_steps = np.flatnonzero(served != self.deliveries)
        if len(wrong_steps):
            step = wrong_steps[0]
            raise InputError(
                f"it does not replay under the rules of 2019: step {step} serves {served[step]} soups, "
                f"but {self.deliveries[step]} were recorded"
            )


def read_games(source: FilePath | DataFrame) -> list[Game]:
    """Read the games that people played.

    Args:
        source: The path of a JSON file with a list ``trials``, or a DataFrame of the 2019 trials as Overcooked-AI
            publishes them.

    Returns:
        The games, in the order of the source.

    Raises:
        InputError: The source is neither, is over a limit, or has a malformed game.
    """
    if isinstance(source, str | os.PathLike):
        return _games_in_file(source)
    return _games_in_frame(source)


def human_demonstrations(source: FilePath | DataFrame, layout: str, split: str | None = None) -> Demonstrations:
    """Replay people's games on one layout into demonstrations, which ``bc`` learns from.

    Args:
        source: A JSON file or a DataFrame, as ``read_games`` takes.
        layout: The name of the layout whose games are wanted.
        split: ``train`` or ``test`` to keep only that split's games, or None for all.

    Returns:
        One episode for each game, with both seats.

    Raises:
        InputError: No game has this layout or split, a game does not replay, the games' floor plans differ, or
            they are over a limit.
    """
    games = dict(enumerate(read_games(source), 1))
    _check_present("layout", layout, [game.layout.name for game in games.values()])
    games = {number: game for number, game in games.items() if game.layout.name == layout}
    if split is not None:
        _check_present("split", split, [game.split for game in games.values()])
        games = {number: game for number, game in games.items() if game.split == split}
    _check_replay_size(games.values())

    episodes = []
    for number, game in games.items():
        with _errors_named(f"game {number}"):
            episodes.append(game.replay())
    last_game = games[max(games)]
    demonstrations = Demonstrations.of(last_game.task(), episodes, _ORIGIN)
    for number, game in games.items():
        demonstrations.check(game.task(), source=f"the games on {layout} differ, as game {number} shows")
    return demonstrations


def _check_limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"there are {count:,} {unit}, and the limit is {limit:,}")


def _check_replay_size(games: Iterable[Game]) -> None:
    cells = sum(len(game.actions) * len(game.layout.tiles) for game in games)
    _check_limit(cells, _MOST_REPLAYED_CELLS, "steps times cells to replay")


def _check_present(kind: str, wanted: str, names: Iterable[str | None]) -> None:
    present = dict.fromkeys(name for name in names if name)
    if wanted not in present:
        raise InputError(f"among the games: {unknown_name(kind, wanted, present)}")


@contextmanager
def _errors_named(name: str) -> Iterator[None]:
    """Turn whatever a malformed game raises into an ``InputError`` that names the game."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except KeyError as error:
        raise InputError(f"{name}: {error} is missing or unknown") from None
    except (TypeError, ValueError, IndexError, AttributeError, SyntaxError, OverflowError, RecursionError) as error:
        raise InputError(f"{name}: not a game ({error})") from None


def _games_in_file(path: FilePath) -> list[Game]:
    content = read_json(path, _MOST_FILE_BYTES)
    with _errors_named(os.fspath(path)):
        trials = _lower_keys(content).get("trials") if isinstance(content, dict) else None
        if not isinstance(trials, list):
            raise InputError("a file of games is a JSON object with a list 'trials'")
        _check_limit(len(trials), _MOST_GAMES, "games")
    games = []
    steps = 0
    for number, trial in enumerate(trials, 1):
        with _errors_named(f"{path}: game {number}"):
            game = _game_from_json(_lower_keys(trial), steps)
        games.append(game)
        steps += len(game.actions)
    return games


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise InputError(f"the key {key!r:.60} occurs twice")
        lowered[key.lower()] = value
    return lowered


def _game_from_json(trial: dict[str, Any], earlier_steps: int) -> Game:
    first, second = checked(tuple[str, str], trial["actions"], "actions")
    _check_limit(earlier_steps + len(first), _MOST_STEPS, "steps in the games up to this one")
    if not first or len(first) != len(second) or not set(first + second) <= set("012345"):
        raise InputError("actions must be two equally long strings of the digits 0 to 5")
    actions = np.array([list(first), list(second)], np.int64).T

    deliveries = np.zeros(len(actions), np.int64)
    for step, soups in checked(list[tuple[Natural, Count]], trial["deliveries"], "deliveries"):
        if step >= len(actions):
            raise InputError(f"a delivery is at step {step}, but the game has {len(actions)} steps")
        _check_limit(int(deliveries[step]) + soups, codes.COOKS, f"soups served at step {step}")
        deliveries[step] += soups

    name = checked(str, trial["layout"], "layout").strip().lower()
    split = checked(str | None, trial.get("split"), "split")
    if split is not None:
        split = split.strip().lower()
    return Game(classic(name, trial["grid"]), split, actions, deliveries)


def _games_in_frame(frame: DataFrame) -> list[Game]:
    columns = getattr(frame, "columns", ())
    trial_column = "trial_id"
    if trial_column not in columns and "workerid_num" in columns:
        trial_column = "workerid_num"  # Release 1.1.0 calls it so.
    missing = [column for column in (trial_column, *_COLUMNS) if column not in columns]
    if missing:
        raise InputError(f"games are a JSON file or a DataFrame of trials; this lacks the columns {listed(missing)}")
    _check_limit(len(frame), _MOST_STEPS, "steps in the games")
    trials = frame.groupby([trial_column, "layout_name"], sort=False, dropna=False)
    _check_limit(trials.ngroups, _MOST_GAMES, "games")
    games = []
    for (number, name), rows in trials:
        with _errors_named(f"trial {number} on {name}"):
            games.append(_game_from_rows(rows.sort_values("cur_gameloop", kind="stable")))
    return games


def _game_from_rows(rows: DataFrame) -> Game:
    """Return the game of one trial's rows, which are in the order of its steps."""
    first_row = rows.iloc[0]
    grid = _grid_at_start(first_row)
    joint_actions = [[_action_code(action) for action in _parse_cell(joint)] for joint in rows["joint_action"]]
    actions = np.array(joint_actions).reshape(len(rows), codes.COOKS)

    # The unit of the reward differs between releases, so the soups are counted in the state.
    deliveries = np.zeros(len(rows), np.int64)
    for step in np.flatnonzero(rows["reward"].to_numpy() > 0):
        cooks = _parse_cell(rows["state"].iloc[step])["players"]
        served = sum(_serves(cook, action, grid) for cook, action in zip(cooks, actions[step], strict=True))
        deliveries[step] = max(served, 1)

    name = _NAMES_IN_2019.get(first_row["layout_name"], first_row["layout_name"])
    return Game(classic(name, grid), None, actions, deliveries)


def _grid_at_start(first_row: DataFrame) -> list[str]:
    """Return the grid with the cooks where the game's first state has them."""
    grid = [[" " if letter in COOK_LETTERS else letter for letter in row] for row in _parse_cell(first_row["layout"])]
    for number, cook in enumerate(_parse_cell(first_row["state"])["players"], 1):
        x, y = cook["position"]
        grid[y][x] = str(number)
    return ["".join(row) for row in grid]


def _action_code(action: str | list[int]) -> int:
    return _ACTIONS[action.lower() if isinstance(action, str) else tuple(action)]


def _serves(cook: dict[str, Any], action: int, grid: list[str]) -> bool:
    if action != codes.INTERACT:
        return False
    x, y = np.add(cook["position"], cook["orientation"])
    held = cook.get("held_object") or {}
    return grid[y][x] == "S" and held.get("name") == "soup"


def _parse_cell(cell: Any) -> Any:
    """Return the value in a cell of the table. The published tables mix JSON with Python's own quotes."""
    if not isinstance(cell, str):
        return cell
    try:
        return json.loads(cell, object_pairs_hook=table_of)
    except json.JSONDecodeError:
        return ast.literal_eval(cell)
