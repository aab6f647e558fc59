import copy

import numpy as np
import pytest
from scipy import optimize, stats

import decisiongym as dg
from decisiongym.agents.bandits.posterior import posterior_draw
from decisiongym.agents.bandits.scalar import Thompson
from decisiongym.core.jit.kernels import compiled
from tests.oracles import game_value

BANDIT, QUERIES = "decisiongym/CausalBandit-v0", "decisiongym/QueryBandit-v0"
LEARNERS = {"ppo", "recurrent-ppo", "dqn"}
OWN = [(env_id, name) for env_id in (BANDIT, QUERIES) for name in dg.list_agents(env_id) if name not in LEARNERS]


class Through:
    """Hides an agent's class, so that it is scored through ``predict``."""

    def __init__(self, agent):
        self.predict, self.initial_state = agent.predict, agent.initial_state


class Cycle:
    def __init__(self, *actions):
        self.actions = actions

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.full(len(episode_start), self.actions[(state or 0) % len(self.actions)]), (state or 0) + 1


def score(name, task, **settings):
    return dg.evaluate(dg.make_agent(name, task, **settings), task)


def rounds_of(name, task):
    """For each round: the pulls and empirical means before it, the arm chosen, and the rewards."""
    agent, env = dg.make_agent(name, task), dg.make(task)
    observation, memory = env.reset(seed=0)[0], None
    pulls, sums = np.zeros(len(task.arms)), np.zeros(task.means.shape)
    for _ in range(task.horizon):
        arm, memory = agent.predict(observation, memory)
        observation = env.step(arm)[0]
        yield pulls.copy(), sums / np.maximum(pulls, 1)[:, None], arm, observation["rewards"]
        pulls[arm] += 1
        sums[arm] += observation["rewards"]


@pytest.mark.parametrize(("env_id", "name"), OWN)
def test_the_joined_loop_gives_what_predict_gives_also_after_saving(env_id, name, tmp_path):
    task = dg.make_task(env_id, rounds=300, **({"queries": 40} if env_id == QUERIES else {"constraints": {"Y2": 0.5}}))
    agent = dg.make_agent(name, task)
    agent.save(tmp_path / "agent.zip")
    expected = dg.evaluate(Through(agent), task, episodes=4)
    assert dg.evaluate(copy.deepcopy(agent), task, episodes=4) == expected
    loaded = dg.load_agent(tmp_path / "agent.zip")
    assert dg.evaluate(loaded, loaded.task, episodes=4) == expected


def test_an_agent_is_not_handed_the_answers_and_forgets_at_an_episodes_start():
    class Spy(Cycle):
        def __init__(self, task, seed):
            self.task = task

    task = dg.make_task(BANDIT)
    for handed in (dg.make_agent(Spy, task).task, dg.make_agent("hull-ucb", task).task.replace(rounds=5)):
        assert not any(hasattr(handed, name) for name in ("means", "gaps", "frontier", "model"))
        assert (handed.graph, handed.arms) == (task.graph, task.arms)
    agent, seen = dg.make_agent("hull-ucb", task), dg.make(task).reset(seed=0)[0]
    memory = agent.predict(seen, agent.predict(seen)[1])[1]
    assert [agent.predict(seen, memory, episode_start=first)[0] for first in (False, True)] == [2, 0]


def kl_bound(mean, budget):
    def excess(other):
        return stats.entropy([mean, 1 - mean], [other, 1 - other]) - budget

    return 1.0 if excess(1 - 1e-12) < 0 else optimize.brentq(excess, mean, 1 - 1e-12)


INDICES = {
    "scalarised-ucb": lambda mean, pulls, t: mean + np.sqrt(2 * np.log(t) / pulls),
    "kl-ucb": lambda mean, pulls, t: np.array([kl_bound(*pair) for pair in zip(mean, np.log(t) / pulls, strict=True)]),
    "query-ucb": lambda mean, pulls, t: (
        mean + np.sqrt(2 * mean * (1 - mean) * np.log(t) / pulls) + 3 * np.log(t) / pulls
    ),
}


@pytest.mark.parametrize("name", INDICES)
def test_index_policies_play_their_formulas_best_arm(name):
    for pulls, means, arm, _ in rounds_of(name, dg.make_task(QUERIES, means=[0.6, 0.5, 0.1], queries=0, rounds=80)):
        if pulls.all():
            index = INDICES[name](means[:, 0], pulls, pulls.sum() + 1)
            assert index[arm] >= index.max() - 1e-6


def test_pareto_ucb_picks_evenly_among_undominated_bounds():
    places = []
    for pulls, means, arm, _ in rounds_of("pareto-ucb", dg.make_task(BANDIT, rounds=1500)):
        if pulls.all():
            bounds = means + np.sqrt(2 * np.log((pulls.sum() + 1) * 8**0.25) / pulls)[:, None]
            front = [a for a, own in enumerate(bounds) if not ((bounds >= own).all(1) & (bounds > own).any(1)).any()]
            places.append((front.index(arm) + 0.5) / len(front))
    assert np.mean(places) == pytest.approx(0.5, abs=0.03)


def test_hull_ucb_drops_exactly_the_arms_whose_gap_passes_twice_the_radius():
    task, active, turn, due = dg.make_task(BANDIT, model="crossed", arms="all", rounds=3000), list(range(9)), [], 1
    for pulls, means, arm, _ in rounds_of("hull-ucb", task):
        if not turn:
            if (n := pulls[active].min()) >= due:
                limit, due = 2 * np.sqrt(np.log(2 * 9 * 2 * 3000) / (2 * n)), np.ceil(1.1 * n)
                active = [own for own in active if game_value(means[active] - means[own]) <= limit]
            turn = list(active)
        assert arm == turn.pop(0)
    assert len(active) < 9


def test_constrained_queue_follows_its_recursion():
    queue, task = 0.0, dg.make_task(BANDIT, constraints={"Y2": 0.5}, rounds=500)
    for t, (pulls, means, arm, rewards) in enumerate(rounds_of("constrained-queue", task), 1):
        if pulls.all():
            worth = (means + np.sqrt(np.log(t) / (2 * pulls))[:, None]) @ [1, queue / np.sqrt(t)]
            assert worth[arm] == pytest.approx(worth.max())
        queue = max(0, queue + 0.5 + 1 / np.sqrt(t) - rewards[1])


@pytest.mark.parametrize(("successes", "pulls"), [(0.0, 0.0), (0.0, 9.0), (2.5, 3.0), (700.0, 1000.0)])
def test_posterior_draws_are_beta(successes, pulls):
    agent = dg.make_agent("thompson", BANDIT)

    @compiled
    def fill(memory, successes, pulls, out):
        for index in range(len(out)):
            out[index] = posterior_draw(memory.stream[0, 0], successes, pulls)

    draws = np.zeros(50_000)
    fill(agent.kernel_memory(agent.initial_state([7])), successes, pulls, draws)
    assert stats.kstest(draws, stats.beta(1 + successes, 1 + pulls - successes).cdf).pvalue > 1e-3


def test_regret_recovery_and_violation_of_fixed_schedules():
    task = dg.make_task(BANDIT, rounds=1000)
    one, dominated = dg.evaluate(Cycle(0), task), dg.evaluate(Cycle(0, 1, 2, 3), task)
    assert (one["score"], one["frontier_recovery"]) == (0, 0.5)
    assert [dominated[name] for name in ("score", "regret_after_200", "frontier_recovery")] == pytest.approx(
        [-100, 20, 1]
    )
    floored = task.replace(constraints={"Y2": 0.5})
    found = [dg.evaluate(Cycle(*arms), floored) for arms in ([0, 1], [1], [0])]
    assert np.array(
        [[metrics[name] for name in ("score", "regret", "violation")] for metrics in found]
    ) == pytest.approx(np.array([[0, 0, 0], [-400, 400, 0], [-400, -400, 400]]), abs=1e-6)


def test_only_the_hull_agents_give_up_an_arm_that_a_mixture_beats():
    short, long = dg.make_task(BANDIT), dg.make_task(BANDIT, rounds=100_000)
    assert score("hull-ucb", long)["regret"] < 2 * score("hull-ucb", short)["regret"]
    assert score("pareto-ucb", long)["regret"] > 7 * score("pareto-ucb", short)["regret"]
    sampled = score("hull-thompson", short)
    assert sampled["regret"] < 50 and sampled["frontier_recovery"] == 1


@pytest.mark.parametrize("name", ["constrained-ucb", "constrained-queue"])
def test_constrained_agents_approach_the_best_mixture(name):
    early, late = (
        score(name, dg.make_task(BANDIT, constraints={"Y2": 0.5}, rounds=rounds)) for rounds in (1000, 100_000)
    )
    assert late["score"] / 100_000 > early["score"] / 1000 / 4
    assert abs(late["regret_per_round"]) < 0.04 and late["violation_per_round"] < 0.04


def test_queries_help_only_under_independent_noise():
    for noise, low, high in (("independent", 400, 470), ("shared", -15, 35)):
        task = dg.make_task(QUERIES, noise=noise)
        assert low < score("query-ucb", task)["score"] - score("query-ucb", task, spend=False)["score"] < high


def test_a_family_among_all_arms_plays_as_it_does_alone():
    every = dg.make_task(BANDIT, model="lee-3", arms="all", rounds=500)
    assert score("thompson", every, arms="ppomis")["regret"] == pytest.approx(
        score("thompson", every.replace(arms="ppomis"))["regret"]
    )
    with pytest.raises(dg.InputError, match="arms='all'"):
        dg.make_agent("thompson", every.replace(arms="ppomis"), arms="mis")


def test_rewards_of_any_scale_are_learned_alike():
    unit = dg.make_task(BANDIT, rounds=2000)
    wide = unit.replace(rewards={name: {0: -50, 1: 150} for name in ("Y1", "Y2")})
    assert score("hull-thompson", wide)["regret"] == pytest.approx(200 * score("hull-thompson", unit)["regret"])


def test_sb3_trains_on_the_scalar_form_and_refuses_the_vector_one():
    task = dg.make_task(BANDIT, model="crossed", rounds=50)
    assert (
        dg.evaluate(dg.make_agent("ppo", task, lanes=64).learn(15_000), task)["regret"]
        < 0.2 * score("random", task)["regret"]
    )
    with pytest.raises(dg.InputError, match="scalar reward"):
        dg.make_agent("ppo", task.replace(vector_reward=True))


def test_an_agent_refuses_what_it_cannot_play():
    with pytest.raises(dg.InputError, match="has no kinds"):
        dg.make_agent("thompson", QUERIES, arms="mis")
    with pytest.raises(dg.InputError, match="is for bandits"):
        Thompson("decisiongym/Tiger-v0")
