"""What users of Gymnasium and PettingZoo expect beyond stepping. Gymnasium's own classes give the answers."""

import copy
import pickle
from contextlib import nullcontext

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

import decisiongym as dg
from decisiongym.conformance.case import actions_for, plain, play
from decisiongym.conformance.vector import run
from tests.toy_tasks import Heads, Pennies

TIGER = "decisiongym/Tiger-v0"
FORAGING = "decisiongym/Foraging-v0"
GRAPH = "decisiongym/StageGraph-v0"


def both_vectors(env_id, mode=AutoresetMode.NEXT_STEP, **options):
    ours = gym.make_vec(env_id, 3, autoreset_mode=mode, **options)
    theirs = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, **options)
    return ours, theirs


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("env_id", "limit"), [(FORAGING, 4), (TIGER, 3), (TIGER, 5), (TIGER, -1), (GRAPH, 1)])
def test_max_episode_steps_truncates_as_gymnasiums_time_limit_does(env_id, limit, mode):
    ours, theirs = both_vectors(env_id, mode, max_episode_steps=limit, **({"horizon": 3} if env_id == TIGER else {}))
    actions = actions_for(ours, 14)
    assert plain(run(ours, actions)) == plain(run(theirs, actions))


def test_a_time_limit_is_part_of_snapshots_and_ends_the_episode():
    envs = dg.make_vec(FORAGING, 2, max_episode_steps=2)
    run(envs, actions_for(envs, 2))
    restored = dg.make_vec(FORAGING, 2, max_episode_steps=2)
    restored.restore(envs.snapshot())
    copied = copy.deepcopy(envs)
    actions = actions_for(envs, 5)
    expected = plain([envs.step(action) for action in actions])
    assert [step[3][0] for step in expected] == [False, False, True, False, False]
    for twin in (restored, copied):
        assert plain([twin.step(action) for action in actions]) == expected

    env = dg.make(FORAGING, max_episode_steps=1)
    env.reset(seed=0)
    assert env.step(0)[3]
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    with pytest.raises(dg.InputError, match="max_episode_steps"):
        dg.make_vec(FORAGING, max_episode_steps=0)
    assert dg.make("CartPole-v1", max_episode_steps=900).task.horizon == 900


def test_call_and_attributes_address_each_environment():
    def answers(envs):
        envs.reset(seed=3)
        names = ("observation_space", "action_space", "render_mode", "np_random_seed", "action_masks")
        found = [envs.get_attr(name) for name in names]
        envs.set_attr("level", [4, 5, 6])
        envs.set_attr("colour", "red")
        found += [envs.get_attr("level"), envs.call("colour"), envs.call("reset", seed=8)]
        envs.step(np.arange(3))
        found += [frame.tobytes() for frame in envs.call("render")]
        with pytest.raises(AttributeError):
            envs.get_attr("no_such_thing")
        with pytest.raises(ValueError, match=r"(?i)values"):
            envs.set_attr("level", [1, 2])
        return plain([*found, [spec.id for spec in envs.get_attr("spec")]])

    ours, theirs = both_vectors(TIGER, render_mode="rgb_array")
    assert answers(ours) == answers(theirs)


def episodes(env):
    return plain([env.reset(seed=1), *play(env, actions_for(env, 12))])


def through_json(env):
    return gym.make(EnvSpec.from_json(env.spec.to_json()))


@pytest.mark.parametrize("env_id", [*(name for name in dg.list_environments() if "/" in name), "CartPole-v1"])
def test_the_spec_of_an_id_or_a_task_goes_through_json(env_id):
    env = dg.make(env_id)
    assert EnvSpec.from_json(env.spec.to_json()) == env.spec
    assert episodes(through_json(env)) == episodes(through_json(dg.make(env.task))) == episodes(env)


def test_the_json_keeps_options_wrappers_and_a_files_content(write):
    sizes = "discount: 1\nvalues: reward\nstates: 1\nactions: 2\nobservations: 1\n"
    path = write(sizes + "T: * identity\nO: * uniform\nR: 1 : * : * : * 7")
    model = dg.make("MEPOMDP-v0", model=str(path), horizon=9, wrap=["history"], max_episode_steps=4)
    path.unlink()
    team = dg.make(dg.make_task(FORAGING, partners=[{"name": "forager", "convention": "last"}]))
    for env in (model, team, gym.wrappers.ClipReward(model, 0, 2)):
        assert episodes(through_json(env)) == episodes(gym.make(env.spec)) == episodes(env)


def test_what_json_cannot_describe_is_refused_and_the_spec_still_serves():
    beside_an_object = dg.make(FORAGING, partners=[dg.make_agent("random", FORAGING)])
    for env in (beside_an_object, dg.make(Pennies(), opponents=Heads)):
        assert episodes(gym.make(env.spec)) == episodes(env)
        with pytest.raises(dg.InputError, match="cannot"):
            env.spec.to_json()


PREDATORS = "decisiongym/PredatorPrey-v0"
UNSEEDED = {
    "make": lambda: dg.make(PREDATORS),
    "make_vec": lambda: dg.make_vec(PREDATORS, 2, seats="all"),
    "make_sb3": lambda: dg.make_sb3(PREDATORS, 2),
    "parallel_env": lambda: dg.parallel_env(PREDATORS),
    "make_simulator": lambda: dg.make_simulator(PREDATORS, 2),
}


@pytest.mark.parametrize("kind", UNSEEDED)
def test_copies_play_different_episodes_until_they_are_reset(kind):
    env = UNSEEDED[kind]()
    copies = [env, copy.deepcopy(env), *map(pickle.loads, [pickle.dumps(env)] * 2)]
    assert len({repr(plain(one.reset())) for one in copies}) == len(copies)
    twin = copy.deepcopy(env)
    assert plain(twin.reset()) == plain(env.reset())


def test_unseeded_copies_draw_their_own_partners_and_keep_given_keys():
    simulator = dg.make_simulator(FORAGING, 64, partners="default")
    twin = copy.deepcopy(simulator)
    seeded = np.arange(64) < 32
    for one in (simulator, twin):
        one.reseed(np.arange(32, dtype=np.uint64), seeded)
        one.reset()
    is_same = simulator.partner == twin.partner
    assert is_same[seeded].all()
    assert not is_same[~seeded].all()


@pytest.mark.parametrize(
    ("wrapper", "arguments", "accepted"),
    [
        ("NormalizeObservation", (), ["next-step"]),
        ("FlattenObservation", (), ["next-step", "disabled"]),
        ("TransformObservation", (abs,), ["next-step", "disabled"]),
        ("RecordEpisodeStatistics", (), ["next-step", "disabled", "same-step"]),
        ("NormalizeReward", (), ["next-step", "disabled", "same-step"]),
        ("ClipReward", (0, 1), ["next-step", "disabled", "same-step"]),
        ("DictInfoToList", (), ["next-step", "disabled", "same-step"]),
    ],
)
def test_gymnasiums_vector_wrappers_accept_the_autoreset_modes_that_the_recipes_say(wrapper, arguments, accepted):
    for mode in ("next-step", "disabled", "same-step"):
        envs = dg.make_vec("decisiongym/Foraging-v0", 2, autoreset_mode=mode)
        with nullcontext() if mode in accepted else pytest.raises(ValueError, match="autoreset_mode"):
            getattr(gym.wrappers.vector, wrapper)(envs, *arguments)
