import copy

import numpy as np
import pytest
import torch
from scipy.stats import zscore

import decisiongym as dg
from decisiongym.agents.ppo.returns import discounted_sums
from tests.agents.ppo.cases import TINY, collected
from tests.stored_agents import FOLDER

BITS, CHASE, FORAGING = (f"decisiongym/{name}-v0" for name in ("BitGame", "PredatorPrey", "Foraging"))
GAMMA, LAMBDA = 0.9, 0.7


def explicit_return(rewards, onward, ended, start, terms):
    """(1 − λ)·Σ λⁿ⁻¹·Gⁿ for n < m, and λᵐ⁻¹·Gᵐ. A return that would pass an end stops there."""

    def n_step(n):
        last = next(step for step in range(start, start + n) if ended[step] or step + 1 in (start + n, len(rewards)))
        paid = sum(GAMMA ** (step - start) * rewards[step] for step in range(start, last + 1))
        return paid + GAMMA ** (last + 1 - start) * onward[last]

    return sum((1 - LAMBDA) * LAMBDA ** (n - 1) * n_step(n) for n in range(1, terms)) + LAMBDA ** (terms - 1) * n_step(
        terms
    )


def trajectory(seed):
    rng = np.random.default_rng(seed)
    (rewards, values, after_end), ended = rng.normal(size=(3, 20)), rng.random(20) < 0.15
    onward = np.where(ended, after_end * (rng.random(20) < 0.5), np.append(values[1:], after_end[-1]))
    return rewards, values, onward, ended


@pytest.mark.parametrize("terms", [1, 2, 3, 7, 19, 40])
def test_truncated_returns_equal_the_explicit_weighted_sum(terms):
    rewards, values, onward, ended = trajectory(terms)
    ours = values + discounted_sums(rewards + GAMMA * onward - values, ended, GAMMA * LAMBDA, terms)
    assert ours == pytest.approx([explicit_return(rewards, onward, ended, step, terms) for step in range(20)], abs=1e-6)


@pytest.mark.parametrize("terms", [None, 19, 1000])
def test_with_many_terms_they_are_sb3s_gae(terms):
    from gymnasium.spaces import Discrete
    from stable_baselines3.common.buffers import RolloutBuffer

    rewards, values, onward, ended = trajectory(5)
    onward[ended] = 0
    buffer = RolloutBuffer(20, Discrete(2), Discrete(2), gae_lambda=LAMBDA, gamma=GAMMA)
    buffer.rewards[:, 0], buffer.values[:, 0], buffer.episode_starts[1:, 0] = rewards, values, ended[:-1]
    buffer.compute_returns_and_advantage(torch.tensor(onward[-1:]), ended[-1:])
    ours = discounted_sums(rewards + GAMMA * onward - values, ended, GAMMA * LAMBDA, terms)
    assert ours == pytest.approx(buffer.advantages[:, 0], abs=1e-5)


@pytest.mark.parametrize(("sign", "alpha"), [("paper", 0.3), ("code", -0.3)])
def test_shapleys_targets_follow_its_formulas(sign, alpha):
    task = dg.make_task(CHASE, horizon=5)
    agent, rollout = collected("shapley-ippo", task, alpha=0.3, sign=sign, gamma=GAMMA, gae_lambda=LAMBDA)
    targets = agent.estimate_returns(rollout)
    values, onward, ended, team = (
        rollout.values[:, 0],
        rollout.next_values[:, 0],
        rollout.ended[:, 0],
        rollout.rewards[:, 0, 0],
    )
    assert ended.any() and onward[ended].all()  # A time limit is bootstrapped.
    shaped = team - alpha * sum(values[:, other] - GAMMA * onward[:, other] for other in (0, 2))
    for ours, rewards, after in (
        (targets.returns[:, 0, 1], shaped, onward[:, 1]),
        (targets.team_returns[:, 0], team, onward.sum(1)),
    ):
        assert ours == pytest.approx([explicit_return(rewards, after, ended, t, 7) for t in range(12)], abs=1e-4)


def test_standardised_shaping_has_the_authors_size_beside_the_rewards():
    task = dg.make_task(CHASE, horizon=5)
    agent, rollout = collected("shapley-ippo", task, alpha=0.3, sign="code", standardise=True, terms=1, gamma=GAMMA)
    rewards = agent.estimate_returns(rollout).returns - GAMMA * rollout.next_values
    drops = zscore(rollout.values, axis=None) - GAMMA * zscore(rollout.next_values, axis=None)
    added = (rewards - rollout.rewards)[..., 1] / rollout.rewards.std()
    assert added == pytest.approx(0.3 * (drops[..., 0] + drops[..., 2]), abs=2e-3)


@pytest.mark.parametrize(
    ("env", "options", "published"),
    [
        ("PredatorPrey-v1", {}, (0.85, None, 0.02)),
        ("Combat-v0", {"scenario": "5m_vs_6m"}, (0.85, None, 0.002)),
        ("Combat-v0", {"scenario": "10m_vs_11m"}, (0.95, 150, 0.002)),
    ],
)
def test_the_paper_recipe_has_the_machines_published_values(env, options, published):
    task = dg.make_task(f"decisiongym/{env}", **options)
    machine = dg.make_agent("shapley-poam", task, recipe="paper").settings
    baseline = dg.make_agent("poam", task, recipe="paper").settings
    assert (machine.gae_lambda, machine.terms, machine.beta) == published
    assert (machine.clip_range, machine.sign, machine.standardise) == (0.2, "code", True)
    assert (baseline.clip_range, baseline.gae_lambda) == (0.1, 0.95)


@pytest.mark.parametrize("base", ["ippo", "poam"])
def test_shapley_without_its_two_terms_is_banzhaf_and_that_with_many_is_its_baseline(base):
    def weights(name, **settings):
        learned = dg.make_agent(name, CHASE, **TINY, **settings).learn(300).parameters()["weights"]
        return np.concatenate([array.ravel() for array in learned.values()]).tolist()

    banzhaf, baseline = weights(f"banzhaf-{base}"), weights({"ippo": "ippo-naht"}.get(base, base), gae_lambda=0.85)
    assert weights(f"shapley-{base}", alpha=0, beta=0) == banzhaf != baseline == weights(f"banzhaf-{base}", terms=99)
    assert weights(f"shapley-{base}", alpha=0) != banzhaf != weights(f"shapley-{base}", beta=0)


def test_recurrent_memory_is_cleared_at_episode_ends():
    agent, rollout = collected("poam", dg.make_task(FORAGING, horizon=5), recurrent=True)
    inputs, starts = rollout.inputs.reshape(12 * 24, -1), rollout.starts.reshape(12, 24)
    actor, first = agent.policy.networks[0].actor, starts[:, 0].argmax()
    remembering, blank = (
        actor.forward(inputs, memory.copy(), starts.ravel()).reshape(12, 24, -1).copy()
        for memory in (rollout.memory.actor, 0 * rollout.memory.actor)
    )
    assert np.array_equal(remembering[first:, 0], blank[first:, 0]) and (remembering[0, 0] != blank[0, 0]).any()
    seen = dg.make_simulator(agent.training_task(), 2).reset(seed=0)[:, 0]
    _, fresh = agent.predict(seen, deterministic=True)
    _, later = agent.predict(seen, fresh, episode_start=[True, False], deterministic=True)
    for before, after in zip(fresh[1:3], later[1:3], strict=True):
        assert np.array_equal(before[0], after[0]) and not np.array_equal(before[1], after[1])


def test_the_fullest_method_passes_fixed_roles_on_the_bit_game(tmp_path):
    agent = dg.make_agent("shapley-poam", BITS).learn(120_000)
    metrics = dg.evaluate(agent, BITS)
    assert 38 < metrics["score"] < 41.67 + 4 * metrics["standard_error"]
    agent.save(tmp_path / "agent.zip")
    assert (
        dg.evaluate(dg.load_agent(tmp_path / "agent.zip"), BITS) == metrics == dg.evaluate(copy.deepcopy(agent), BITS)
    )


def test_self_play_with_a_central_critic_solves_the_bit_game():
    task = dg.make_task(BITS, num_controlled=3)
    assert dg.evaluate(dg.make_agent("mappo", task, lanes=32).learn(60_000), task)["score"] > 65


def test_the_papers_recipe_gives_way_to_given_settings():
    settings = dg.make_agent("poam", CHASE, recipe="paper", n_epochs=2).settings
    assert (settings.steps, settings.gamma, settings.recurrent, settings.n_epochs) == (20_000_000, 0.99, True, 2)


def test_the_short_recipe_is_the_one_that_stored_agents_had():
    stored = dg.load_agent(FOLDER / "ippo.zip")
    given = {"lanes": 8, "width": 12, "embedding": 6, "learning_rate": 0.02}
    assert dg.make_agent("ippo", stored.task, recipe="short", **given).settings == stored.settings
    assert (stored.settings.optimiser, stored.settings.share_trunk) == ("adam", False)
