"""The rules of combat, in scenes that can be worked out by hand. test_combat_beside_smax.py has whole battles."""

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.population.freezing import freeze
from decisiongym.core.partner import Partner
from decisiongym.core.team import Keys

COMBAT = "decisiongym/Combat-v0"
NORTH, EAST, SOUTH, WEST, STOP, ATTACK = range(6)
NO_DELAY = 1 / 3  # The quantile at which the noise in a cooldown is 0.
STRIDE = 3.15 / 2
FAR_TEAM = [(2, 2), (2, 4), (2, 6)]
FAR_ENEMIES = [(30, 26), (30, 28), (30, 30)]


class Battle:
    """One lane, which begins in these positions."""

    def __init__(self, team, enemies, noise=NO_DELAY, **options):
        self.simulator = dg.make_simulator(COMBAT, fixed_noise=noise, **options)
        (self.first_seen,) = self.simulator.reset(seed=0, options={"positions": [*team, *enemies]})
        self.lane = self.simulator.states[0]

    def step(self, *actions):
        return self.simulator.step([actions])


@pytest.mark.parametrize(
    ("scenario", "seats", "enemies"),
    [("3m", 3, 3), ("3s_vs_5z", 3, 5), ("5m_vs_6m", 5, 6), ("8m_vs_9m", 8, 9), ("10m_vs_11m", 10, 11)],
)
def test_each_scenario_has_its_sizes(scenario, seats, enemies):
    task = dg.make_task(COMBAT, scenario=scenario)
    assert (task.seats, task.action_space.n) == (seats, 5 + enemies)
    assert task.observation_space.shape == (10 + 13 * (seats + enemies - 1),)


def test_the_sides_start_spread_around_their_points():
    simulator = dg.make_simulator(COMBAT, 500)
    simulator.reset(seed=0)
    offsets = simulator.states["positions"] - np.repeat([(8, 16), (24, 16)], 3, axis=0)
    assert np.abs(offsets).max() < 2.5  # An overlap can push a unit a little beyond 2.
    np.testing.assert_allclose(offsets.mean(axis=0), 0, atol=0.2)
    np.testing.assert_allclose(offsets.std(axis=0), 4 / 12**0.5, atol=0.1)


@pytest.mark.parametrize(("action", "way"), list(enumerate([(0, 1), (1, 0), (0, -1), (-1, 0), (0, 0), (0, 0)])))
def test_a_move_lasts_half_a_second(action, way):
    battle = Battle([(10, 10), *FAR_TEAM[1:]], FAR_ENEMIES)
    battle.step(action, STOP, STOP)
    np.testing.assert_allclose(battle.lane["positions"][0], 10 + STRIDE * np.array(way))


def test_touching_the_border_kills_and_the_dead_see_nothing():
    battle = Battle([(1.5, 10), (1.6, 12), (5, 5)], FAR_ENEMIES)
    step = battle.step(WEST, WEST, STOP)
    assert battle.lane["health"][:3].tolist() == [0, 45, 45]
    assert not step.observation[0, 0].any() and not step.observation[0, 1, :13].any()
    assert step.info["action_mask"][0, 0].tolist() == [0, 0, 0, 0, 1, 0, 0, 0]
    battle.step(EAST, STOP, STOP)
    assert battle.lane["positions"][0].tolist() == [0, 10]


def test_overlapping_units_each_give_way_by_half():
    battle = Battle([(10, 10), (10.15, 10.2), (2, 2)], FAR_ENEMIES)
    battle.step(STOP, STOP, STOP)
    np.testing.assert_allclose(battle.lane["positions"][:2], [(9.85, 9.8), (10.3, 10.4)], atol=1e-5)


@pytest.mark.parametrize(("noise", "ticks"), [(0, 10), (NO_DELAY, 11), (0.99, 13)])
def test_a_duel_is_fought_at_the_rate_of_the_cooldown(noise, ticks):
    battle = Battle([(2, 28), *FAR_TEAM[1:]], [(6, 28), (30, 2), (30, 4)], noise)
    for steps in range(1, 5):
        step = battle.step(ATTACK, STOP, STOP)
        shots = len(range(0, 8 * steps, ticks))
        assert battle.lane["health"][[0, 3]].tolist() == [45 - 9 * shots] * 2
        assert battle.lane["team_return"] == pytest.approx(9 * shots / 45 / 3)
        assert not step.terminated


def test_the_noise_in_a_cooldown_is_uniform():
    simulator = dg.make_simulator(COMBAT, 2000)
    simulator.reset(seed=0, options={"positions": [(2, 28), *FAR_TEAM[1:], (6, 28), *FAR_ENEMIES[1:]]})
    simulator.step(np.full((2000, 3), ATTACK))
    delays = simulator.states["cooldowns"][:, 0] + 7 / 16 - 0.61
    np.testing.assert_allclose(np.quantile(delays, [0, 0.5, 1]), [-1 / 16, 1 / 32, 1 / 8], atol=0.006)


@pytest.mark.parametrize(("health", "bonus"), [(45, 1), (9, 0)])
def test_a_win_pays_1_and_a_draw_does_not(health, bonus):
    battle = Battle([(10, 10), *FAR_TEAM[1:]], [(14, 10), *FAR_ENEMIES[1:]])
    battle.lane["health"] = [health, 0, 0, 5, 0, 0]
    step = battle.step(ATTACK, STOP, STOP)
    assert step.terminated
    np.testing.assert_allclose(step.reward, 5 / 45 / 3 + bonus)


def test_an_enemy_attacks_the_closest_and_keeps_its_target():
    battle = Battle([(10, 14), (10, 7), (2, 2)], [(10, 10), *FAR_ENEMIES[1:]])
    battle.step(SOUTH, STOP, STOP)
    battle.step(STOP, STOP, STOP)
    assert battle.lane["health"][:2].tolist() == [45, 27]


@pytest.mark.parametrize(("noise", "way"), [(0.2, (0, -1)), (0.7, (0, 1))])
def test_an_enemy_chases_a_drawn_unit_in_sight_or_else_crosses_the_field(noise, way):
    battle = Battle([(10, 20), (10, 4), (2, 30)], [(10, 12), (30, 18), (20, 30)], noise)
    start = battle.lane["positions"][3:].copy()
    battle.step(STOP, STOP, STOP)
    np.testing.assert_allclose(battle.lane["positions"][3:] - start, STRIDE * np.array([way, (-1, 0), (0, -1)]))


def test_a_unit_observes_those_in_sight_and_may_attack_those_in_range():
    battle = Battle([(8, 16), (8, 19), (8, 27)], [(12, 16), (8, 9), (30, 30)])
    assert battle.lane["action_mask"][0].tolist() == [1, 1, 1, 1, 1, 1, 0, 0]
    seen = battle.step(ATTACK, EAST, STOP).observation[0, 0]
    marine = [1, 0, 0, 0, 0, 0]
    cooling = (0.61 - 7 / 16) / 0.61
    rows = [
        [1, STRIDE / 9, 3 / 9, 1, 0, 0, 0, *marine],
        [0] * 13,
        [0.8, 4 / 9, 0, 0, 0, 1, cooling, *marine],  # Seat 0 is the enemies' last target, so that is their last action.
        [1, 0, (STRIDE - 7) / 9, 0, 1, 0, 0, *marine],
        [0] * 13,
        [0.8, 8 / 32, 16 / 32, cooling, *marine],
    ]
    np.testing.assert_allclose(seen, np.concatenate(rows), atol=1e-6)


@pytest.mark.parametrize(("positions", "cause"), [([(1, 1)] * 5, "shape"), ([(0, 1)] * 6, "inside the field")])
def test_wrong_positions_are_refused(positions, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.make(COMBAT).reset(options={"positions": positions})


def test_every_adapter_gives_the_mask_of_the_users_own_seat():
    options = {"positions": [(10, 10), (20, 10), (10, 20), (11, 11), (21, 11), (11, 21)]}
    expected = np.hstack([np.ones((3, 5)), np.eye(3)]).astype(bool)
    for seat in range(3):
        env = dg.make(COMBAT, seat=seat)
        _, info = env.reset(seed=0, options=options)
        assert env.action_masks().tolist() == info["action_mask"].tolist() == expected[seat].tolist()
    rows = dg.make_vec(COMBAT, 2, seats="all")
    rows.reset(seed=0, options=options)
    assert rows.action_masks().tolist() == 2 * expected.tolist()
    team = dg.parallel_env(COMBAT)
    _, infos = team.reset(seed=0, options=options)
    assert team.action_masks().tolist() == [info["action_mask"].tolist() for info in infos.values()]
    assert team.action_masks().tolist() == expected.tolist()


@pytest.mark.parametrize("partner", ["scripted", "ippo", "frozen", "mixed"])
def test_partners_take_only_the_actions_that_are_allowed(partner):
    agent = dg.make_agent("ippo", COMBAT)
    frozen = Partner("frozen", freeze(agent))
    pools = {"scripted": "default", "ippo": agent, "frozen": [frozen], "mixed": [frozen, "fighter"]}
    simulator = dg.make_simulator(COMBAT, 32, partners=pools[partner])
    simulator.reset(seed=0)
    for _ in range(40):
        masks = simulator.action_masks()
        theirs = ~simulator.controlled
        simulator.step(np.full((32, 3), STOP))
        allowed = np.take_along_axis(masks, simulator.states["actions"][:, :3, None], axis=2)[..., 0]
        assert allowed[theirs & (simulator.states["steps"] > 0)[:, None]].all()


def fighters_action(battle, **settings):
    agent = dg.make_agent("fighter", battle.simulator.task, noise=0, **settings)
    return agent.predict(battle.simulator.observe("units")[0, 0])[0]


def test_a_fighter_attacks_by_its_focus():
    enemies = [(14, 10), (11.5, 10), (10, 14), (10, 6), (6, 10)]
    battle = Battle([(10, 10), *FAR_TEAM[1:]], enemies, scenario="3s_vs_5z")
    battle.lane["health"][3:] = [80, 80, 30, 150, 80]
    battle.step(STOP, STOP, STOP)
    focuses = ("first", "closest", "weakest", "strongest", "last")
    assert [fighters_action(battle, focus=focus) - ATTACK for focus in focuses] == [0, 1, 2, 3, 4]


def test_a_fighter_backs_away_by_its_convention_but_not_over_the_border():
    battle = Battle([(10, 10), (9, 12), (2, 2)], [(14, 10.5), *FAR_ENEMIES[1:]])
    battle.step(STOP, STOP, STOP)
    assert [fighters_action(battle, retreat=share) for share in (0.5, 0.9)] == [ATTACK, WEST]
    battle = Battle([(2, 20), *FAR_TEAM[1:]], [(7, 20.5), *FAR_ENEMIES, (28, 28)], scenario="3s_vs_5z")
    assert fighters_action(battle, kite=5.5) == ATTACK
    battle.step(ATTACK, STOP, STOP)
    assert [fighters_action(battle, kite=distance) for distance in (0, 5.5)] == [ATTACK, SOUTH]


def test_the_button_attacks_the_closest_enemy_in_range():
    battle = Battle([(10, 10), *FAR_TEAM[1:]], [(14, 10), (10, 13), (30, 30)])
    keys = [Keys(0, 0, True), Keys(-1, 0, False), Keys(0, 0, False)]
    assert [battle.simulator.task.action_for_keys(key, battle.lane, 0) for key in keys] == [ATTACK + 1, WEST, STOP]


def test_ippo_learns_to_win_and_the_score_counts_the_wins():
    agent = dg.make_agent("ippo", COMBAT).learn(300_000)
    metrics = dg.evaluate(agent, dg.make_task(COMBAT, num_controlled=3), episodes=300)
    assert metrics["win_rate"] > 0.3
    assert 2 * metrics["win_rate"] < metrics["score"] < 1 + metrics["win_rate"]
