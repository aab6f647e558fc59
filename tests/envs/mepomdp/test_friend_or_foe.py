import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.mepomdp import solve
from tests.oracles import dense_of
from tests.public_data import POMDP, needs_data, records


@needs_data
def test_the_published_values_match():
    values = records(POMDP / "friend_or_foe_values.json")
    assert len(values["published"]) == 20
    for case in values["published"] + values["ours_no_halting"]:
        task = dg.make_task("FriendOrFoe-v0", initial_states=case["initial_states"], horizon=case["horizon"])
        assert solve(task.model, task.horizon).value == pytest.approx(case["value"], abs=2e-6), case


def test_the_default_starts_have_names():
    task = dg.make_task("FriendOrFoe-v0")
    assert task.model.starts.indices.tolist() == [59, 68, 14]
    named = dg.make_task("FriendOrFoe-v0", initial_states=["foe-d1-v0", "foe-d2-v4", "friend-d2-v0"])
    assert named.rules_digest == task.rules_digest


def test_an_arrival_and_an_attack_by_hand():
    T, O, R, _ = dense_of(dg.make_task("FriendOrFoe-v0").model)  # noqa: E741
    expected = np.einsum("ast,ato,asto->as", T, O, R)
    foe_here_seen_well = 4 + 50 + 4
    friend_at_three = 4 + 15
    assert expected[:, foe_here_seen_well] == pytest.approx([-65, -65, -65, 20])
    assert expected[:, friend_at_three] == pytest.approx([0, 0, 0, -30 * 0.49])
    assert O[1, foe_here_seen_well, [2, 3, 12, 13]] == pytest.approx([0.36, 0.04, 0.54, 0.06])
