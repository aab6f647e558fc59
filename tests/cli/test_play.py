"""``decisiongym play``, with key events put in the window's queue."""

import json
import shlex
import signal

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.kitchen.coot import Coot
from decisiongym.cli.main import main
from decisiongym.core.team import TeamTask
from decisiongym.envs.kitchen.codes import EAST, INTERACT, NORTH, STAY, WEST
from decisiongym.experiments import play as playing
from decisiongym.experiments.play_window import PlayWindow
from decisiongym.viz.window import pygame

KITCHEN = "decisiongym/Kitchen-v0"


@pytest.fixture
def play(capsys, monkeypatch, tmp_path):
    """Each entry of ``script`` is what happens before one step: keys to tap, ``+key`` to hold, or a function."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(playing, "_OUTCOME_SECONDS", 0)
    listen = PlayWindow.listen

    def play(line, script=(), code=0):
        entries = iter(script)

        def scripted(window, until):
            entry = next(entries, "escape")
            if callable(entry):
                entry()
                entry = ""
            for word in entry.split():
                name = word.lstrip("+")
                key = {"scancode": getattr(pygame, f"KSCAN_{name.upper()}"), "key": pygame.key.key_code(name)}
                pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key))
                if not word.startswith("+"):
                    pygame.event.post(pygame.event.Event(pygame.KEYUP, key))
            listen(window, 0)

        monkeypatch.setattr(PlayWindow, "listen", scripted)
        assert main(["play", *shlex.split(line)]) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return play


def test_keys_become_actions_and_the_printed_command_clones_them(play):
    script = ["", "up", "p", "", "left", "space", "+right", "", ""]
    printed = play(f"{KITCHEN} --set horizon=5 --partner cook --out games", script)
    (episode,) = dg.read_demonstrations("games").episodes
    assert episode.actions[:, 0].tolist() == [NORTH, WEST, INTERACT, EAST, EAST]
    assert episode.demonstrated.tolist() == [True, False]
    command = shlex.split(printed.splitlines()[-1])
    assert command[1:] == [
        "train",
        "--env",
        KITCHEN,
        "--agent",
        "bc",
        "--setting",
        "demonstrations=games",
        "--set",
        "horizon=5",
    ]
    clone = dg.make_agent("bc", KITCHEN, demonstrations="games").learn(10_000)
    assert clone.predict(episode.observations["compact"][0, 0], deterministic=True)[0] == NORTH


def test_two_people_share_the_keyboard(play):
    found = play(f"{KITCHEN} --set horizon=2 --people 2 --episodes 1 --json", ["w return", "left", ""])
    (episode,) = dg.read_demonstrations(found["files"]).episodes
    assert episode.actions.tolist() == [[NORTH, INTERACT], [STAY, WEST]]
    assert episode.demonstrated.all()


@pytest.mark.parametrize(
    ("end", "code"),
    [
        (lambda: signal.raise_signal(signal.SIGINT), 130),
        (lambda: pygame.event.post(pygame.event.Event(pygame.QUIT)), 0),
    ],
    ids=["Ctrl-C", "closing"],
)
def test_stopping_in_an_episode_keeps_those_before(play, end, code):
    script = ["up", "", ""] * 2 + ["up", end]
    before = signal.getsignal(signal.SIGINT)
    assert len(play(f"{KITCHEN} --set horizon=2 --out games --json", script, code)["returns"]) == 2
    assert dg.read_demonstrations("games").steps == 4
    assert signal.getsignal(signal.SIGINT) is before


def test_a_saved_coot_brings_its_layout_and_keeps_its_context_between_episodes(play, monkeypatch):
    dg.make_agent("coot", dg.make_task(KITCHEN, layout="forced_coordination", horizon=2), width=8).save("coot.zip")
    remembered = []
    act = Coot.act

    def watched(agent, observation, memory, *rest):
        action = act(agent, observation, memory, *rest)
        remembered.append(int(memory[4][0, :6].sum()))
        return action

    monkeypatch.setattr(Coot, "act", watched)
    play(f"{KITCHEN} --partner coot.zip --episodes 3 --no-record", ["up", "", ""] * 3)
    assert remembered == [0, 0, 2, 2, 4, 4]


def has_keys(env_id):
    task = dg.make_task(env_id)
    return task.seats > 1 and type(task).action_for_keys is not TeamTask.action_for_keys


@pytest.mark.parametrize("env_id", [name for name in dg.list_environments() if has_keys(name)])
def test_every_team_with_keys_can_be_played(play, env_id):
    found = play(f"{env_id} --set horizon=3 --episodes 1 --json", ["up", "right space", "", ""])
    (episode,) = dg.read_demonstrations(found["out"], dg.make_task(env_id)).episodes
    assert not np.array_equal(episode.actions[0, 0], episode.actions[2, 0])


def test_a_seat_outside_the_team_needs_a_named_opponent(play):
    line = "PredatorPrey-v0 --set horizon=2 prey=seat"
    assert "nobody would play" in play(line, code=2)
    found = play(f"{line} opponents=random --episodes 1 --json", ["up", "", ""])
    (episode,) = dg.read_demonstrations(found["files"]).episodes
    assert episode.demonstrated.tolist() == [True, False, False, False]


def test_what_cannot_work_is_refused_before_a_window_opens(play):
    play(f"{KITCHEN} --set horizon=1 --episodes 1 --out games", ["up", ""])
    for line, message in [
        ("decisiongym/Tiger-v0", "cannot be played by keyboard"),
        ("decisiongym/Sensors-v0", "cannot be played by keyboard"),
        (f"{KITCHEN} --people 2 --partner cook", "leave none for a partner"),
        (f"{KITCHEN} --partner cok", "Did you mean 'cook'"),
        (f"{KITCHEN} --fps 0", "--fps"),
        (f"{KITCHEN} --set cooking=manual --out games", "Record into another folder"),
    ]:
        assert message in play(line, code=2)
