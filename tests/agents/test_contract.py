"""What every registered agent must do. Each is built from the small task and settings of its stored example."""

import contextlib
import copy
import functools
import pickle
import random
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

import decisiongym as dg
from decisiongym.conformance.case import plain
from decisiongym.core.records import digest
from tests.stored_agents import FOLDER, actions_of, kinds, play

MOST_STEPS = 1024
SPOILED_COPIES = 4


def global_generators():
    return random.getstate(), plain(np.random.get_state()), torch.get_rng_state().tolist()


def learned(agent):
    return digest(agent.parameters())


class Example:
    """One kind of agent. What several tests need is worked out once."""

    def __init__(self, name):
        self.name = name.partition(".")[0]
        self.stored = dg.load_agent(f"{name}.zip")
        stored_steps = self.stored.parameters().get("steps")
        self.budget = stored_steps and min(stored_steps, MOST_STEPS)

    def build(self):
        return dg.make_agent(self.name, self.stored.task, self.stored.seed, **vars(self.stored.settings))

    @functools.cached_property
    def trained(self):
        return self.build().learn(self.budget)


@pytest.fixture(scope="module", params=kinds())
def example(request):
    name = request.param
    if not (FOLDER / f"{name}.zip").exists():
        pytest.skip("it has no stored example, which test_every_kind_of_agent_is_stored reports")
    with contextlib.chdir(FOLDER):  # A stored setting may be a relative path.
        try:
            found = Example(name)
        except ImportError as missing_extra:
            pytest.skip(str(missing_extra))
        yield found


class WatchedRun(NamedTuple):
    """A run in which the agent also acted and was checkpointed after each update."""

    agent: dg.Agent
    progress: list[int]
    checkpoints: dict[int, bytes]
    """The file as it was at each number of steps."""
    left_generators_alone: bool


@pytest.fixture(scope="module")
def watched(example, tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "checkpoint.zip"
    progress = []
    checkpoints = {}

    def watch(steps):
        progress.append(steps)
        if path.exists():
            checkpoints[steps] = path.read_bytes()
        if agent.resumable and len(progress) <= 2:
            next(play(agent))

    before = global_generators()
    agent = example.build()
    dg.train(agent, example.budget, watch, checkpoint=path, every=0)
    return WatchedRun(agent, progress, checkpoints, global_generators() == before)


def assert_same(twin, agent):
    assert type(twin) is type(agent)
    assert twin.task.rules_digest == agent.task.rules_digest
    assert learned(twin) == learned(agent)
    assert actions_of(twin) == actions_of(agent)


def test_it_is_the_same_after_copying_and_pickling(example):
    agent = example.trained
    for twin in (pickle.loads(pickle.dumps(agent)), copy.deepcopy(agent)):
        assert_same(twin, agent)


def test_it_is_the_same_after_saving(example, tmp_path):
    example.trained.save(tmp_path / "agent")
    assert_same(dg.load_agent(tmp_path / "agent"), example.trained)


def test_its_file_holds_no_pickle(example, tmp_path):
    example.trained.save(tmp_path / "agent")
    with zipfile.ZipFile(tmp_path / "agent") as file:
        arrays = [member for member in file.namelist() if member != "record.json"]
        assert {Path(member).suffix for member in arrays} <= {".npy"}
        for member in arrays:
            with file.open(member) as array:
                assert not np.load(array, allow_pickle=False).dtype.hasobject


def test_a_lane_acts_alone_as_it_does_in_a_batch(example):
    agent = example.stored
    seats = agent.task.seats
    alone = actions_of(agent, lanes=[1])
    for mode, in_batch in actions_of(agent).items():
        # A matrix product may round a row differently in a batch of another size.
        np.testing.assert_allclose(alone[mode], np.array(in_batch)[:, seats : 2 * seats], atol=1e-3)


def test_its_actions_lie_in_the_space_and_draw_on_no_global_generator(example):
    agent = example.stored
    before = global_generators()
    for deterministic in (False, True):
        for _, actions, _ in play(agent, deterministic):
            assert all(action in agent.action_space for action in actions)
    assert global_generators() == before


def test_predict_leaves_its_state_alone(example):
    agent = example.stored
    *_, (observation, _, memory) = play(agent)
    before = plain(memory)
    first = agent.predict(observation, memory)
    assert plain(memory) == before
    assert plain(agent.predict(observation, memory)) == plain(first)


def test_predict_takes_a_single_observation(example):
    agent = example.stored
    observation, _ = dg.make(agent.task, observation=agent.observation).reset(seed=0)
    action, memory = agent.predict(observation)
    assert action in agent.action_space
    assert {len(array) for array in memory} == {1}


def wrong_observations(space):
    wrong = [None, "left", np.zeros((2, 3, 5, 7, 11)), {"no such part": 0}]
    if isinstance(space, spaces.Discrete):
        wrong += [space.start - 1, space.start + space.n, 0.5]
    if isinstance(space, spaces.MultiDiscrete):
        wrong += [space.start - 1, space.start + space.nvec]
    return wrong


def test_predict_refuses_a_wrong_observation(example):
    agent = example.stored
    for observation in wrong_observations(agent.observation_space):
        with pytest.raises(dg.InputError, match="observation"):
            agent.predict(observation)


def test_predict_refuses_memory_of_another_layout(example):
    agent = example.stored
    *_, (observation, _, memory) = play(agent)
    wrong = [5, "left", (), memory[:-1], (*memory, memory[0]), tuple(array[1:] for array in memory)]
    for place, array in enumerate(memory):
        for other in (array[..., None], array.astype(np.float16), array[0], np.zeros((len(array), 7), array.dtype)):
            if other.shape != array.shape or other.dtype != array.dtype:
                wrong.append((*memory[:place], other, *memory[place + 1 :]))
    for state in wrong:
        with pytest.raises(dg.InputError, match="state"):
            agent.predict(observation, state)


def wild_values(dtype):
    if dtype.kind == "f":
        return [np.nan, np.inf, -1e30, -1.0, 0.0, 0.3, 50.0]
    if dtype.kind == "b":
        return [False, True]
    limits = np.iinfo(dtype)
    return [limits.min, limits.max, limits.max // 2, 0, 1, 97]


def spoiled_copies(array, rng):
    """The array with each wild value everywhere, and with some of them in a few places."""
    values = np.array(wild_values(array.dtype), array.dtype)
    for value in values:
        yield np.full_like(array, value)
    for share in np.geomspace(0.002, 0.5, SPOILED_COPIES):
        yield np.where(rng.random(array.shape) < share, rng.choice(values, array.shape), array)


def acts_or_refuses(agent, observation, memory):
    """A wild index that reached a kernel would end the process, or under NUMBA_BOUNDSCHECK=1 raise an IndexError."""
    try:
        with np.errstate(all="ignore"):
            actions, memory = agent.predict(observation, memory)
            agent.predict(observation, memory)
    except ValueError as error:
        assert isinstance(error, dg.InputError) or "found invalid values" in str(error)  # That is torch, on NaN.
        return
    if not isinstance(agent.action_space, spaces.Box):  # A network may answer NaN with NaN.
        assert all(action in agent.action_space for action in actions)


def test_no_values_in_its_memory_lead_it_out_of_bounds(example):
    agent = example.stored
    rng = np.random.default_rng(0)
    *_, (observation, _, memory) = play(agent, lanes=[0])
    for place, array in enumerate(memory[1:], 1):  # Any bits are a random stream.
        for spoiled in spoiled_copies(array, rng):
            acts_or_refuses(agent, observation, (*memory[:place], spoiled, *memory[place + 1 :]))


def test_no_values_in_an_observation_lead_it_out_of_bounds(example):
    agent = example.stored
    rng = np.random.default_rng(0)
    *_, (observation, _, memory) = play(agent, lanes=[0])
    if isinstance(observation, dict):
        spoiled = [observation | {key: part} for key in observation for part in spoiled_copies(observation[key], rng)]
    else:
        spoiled = list(spoiled_copies(observation, rng))
    space = batch_space(agent.observation_space, len(memory[0]))
    space.seed(0)
    for wild in (*spoiled, *(space.sample() for _ in range(SPOILED_COPIES))):
        acts_or_refuses(agent, wild, memory)
        acts_or_refuses(agent, wild, None)


def test_learning_repeats_however_it_is_watched_and_leaves_the_global_generators_alone(example, watched):
    assert watched.left_generators_alone
    assert watched.progress == sorted(watched.progress)
    assert learned(watched.agent) == learned(example.trained)


def test_it_writes_checkpoints_if_it_is_resumable_and_goes_on_from_them(example, watched, write):
    assert bool(watched.checkpoints) == example.stored.resumable
    if not example.stored.resumable:
        return

    def resume_at(steps):
        path = write(watched.checkpoints[steps], "checkpoint.zip")
        at_checkpoint = learned(dg.load_agent(path))
        progress = []
        agent = dg.train(example.build(), example.budget, progress.append, checkpoint=path)
        assert not path.exists()
        return at_checkpoint, learned(agent), progress

    *_, unfinished, finished = watched.checkpoints
    at_checkpoint, at_end, progress = resume_at(unfinished)
    assert progress[0] >= unfinished
    assert progress[-1] > unfinished
    assert at_end != at_checkpoint
    # With nothing left to learn, all that it knows must have come from the file.
    at_checkpoint, at_end, _ = resume_at(finished)
    assert at_end == at_checkpoint == learned(watched.agent)


def test_a_subclass_keeps_its_parents_settings(example):
    parent = type(example.stored)

    class Mine(parent):
        pass

    task = example.stored.task
    assert Mine.resolve_settings(task, {}) == parent.resolve_settings(task, {})
