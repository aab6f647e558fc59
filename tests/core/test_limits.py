"""Every size has a limit, and is refused before it is allocated."""

import dataclasses
import typing

import pytest

import decisiongym as dg
from decisiongym.cli.main import main
from decisiongym.core import registry
from decisiongym.core.importing import load_object
from decisiongym.core.options import checked

TIGER = "decisiongym/Tiger-v0"
HUGE = 10**13


def registered_schemas():
    paths = [entry.task for entry in registry.environments.values()]
    paths += [*registry.wrappers.values(), *registry.evaluations.values(), *registry.all_agents().values()]
    kinds = [load_object(path) for path in paths if path.startswith("decisiongym.")]
    return {getattr(kind, "Options", None) or kind.Settings for kind in kinds}


def accepts(annotation, value):
    try:
        return repr(checked(annotation, value, "it")) == repr(value)  # A float would have a point.
    except dg.InputError:
        return False


def test_every_whole_number_that_a_registered_class_takes_has_a_limit():
    # A seat is checked against the task's, a budget when learning begins, and a seed is no size.
    checked_elsewhere = ("seat", "steps", "seed")
    limited = set()
    for schema in registered_schemas():
        annotations = typing.get_type_hints(schema, include_extras=True)
        for field in dataclasses.fields(schema):
            annotation = annotations[field.name]
            if accepts(annotation, "any text") or field.name in checked_elsewhere or field.name.endswith("_seed"):
                continue
            for small, huge in ((8, HUGE), ((8,), (HUGE,))):
                if accepts(annotation, small):
                    assert not accepts(annotation, huge), f"{schema.__name__}.{field.name} has no limit"
                    limited.add(field.name)
    assert {"horizon", "lanes", "width", "net_arch", "episodes", "n_steps", "length"} <= limited


def learn(agent, env=TIGER, **settings):
    return lambda: dg.make_agent(agent, env, **settings).learn()


REQUESTS = {
    "lanes": lambda: dg.make_vec(TIGER, num_envs=10**12),
    "lanes of large observations": lambda: dg.make_vec("decisiongym/Kitchen-v0", 2**24, observation="lossless"),
    "lanes of another library": lambda: dg.make_vec("CartPole-v1", 10**6),
    "threads": lambda: dg.make_vec(TIGER, 10**5, threads=10**5),
    "a horizon": lambda: dg.make_task("decisiongym/BitGame-v0", horizon=2**31),
    "episodes": lambda: dg.evaluate(dg.make_agent("random", TIGER), TIGER, episodes=HUGE),
    "episodes from all starts": lambda: dg.evaluate(dg.make_agent("random", TIGER), TIGER, episodes=10**8),
    "episodes of a rollout": lambda: dg.rollout(dg.make_agent("random", TIGER), TIGER, "r.gif", episodes=10**10),
    "a frame rate": lambda: dg.rollout(dg.make_agent("random", TIGER), TIGER, "r.mp4", fps=1e12),
    "walks": lambda: dg.make_task("decisiongym/StageGraph-v0").demonstrations(walks=10**9),
    "a budget": learn("fast-ppo", steps=HUGE),
    "the PPO's lanes": learn("fast-ppo", lanes=10**9),
    "the PPO's rollout": learn("fast-ppo", n_steps=10**9),
    "a rollout buffer": learn("ppo", n_steps=10**9),
    "a replay buffer": learn("dqn", buffer_size=2 * 10**9),
    "many wide layers": learn("ppo", net_arch=[16_384] * 100),
    "a Transformer": learn("sft", "decisiongym/StageGraph-v0", width=16_384, layers=100),
}


@pytest.mark.parametrize("request_name", REQUESTS)
def test_a_size_past_its_limit_is_refused(request_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(dg.InputError, match=r"less than or equal to|the limit is"):
        REQUESTS[request_name]()


@pytest.mark.parametrize(
    "line",
    [
        f"train --env {TIGER} --agent ppo --steps {HUGE}",
        f"rollout --env {TIGER} --agent ppo --out r.gif --episodes {HUGE}",
        f"compare --env {TIGER} --agents random --seeds {HUGE}",
        f"compare --env {TIGER} --agents random --workers {HUGE}",
        f"compare --env {TIGER} --agents ppo --steps {HUGE}",
        f"play decisiongym/BitGame-v0 --episodes {HUGE}",
        f"solve absent.pomdp --horizon {HUGE}",
    ],
)
def test_a_command_refuses_a_size_past_its_limit(line, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(line.split()) == 2
    assert f"= {HUGE}: should be less than" in capsys.readouterr().err
