"""A stored playthrough holds each id to its dynamics. Changed dynamics get a new id, never a new playthrough.

To store the playthrough of a new id: python -m tests.conformance.test_playthroughs
"""

import json
import math
from pathlib import Path

import numpy as np

import decisiongym as dg
from decisiongym.conformance.case import actions_for, plain, play
from decisiongym.core.demonstrations import default_forms
from tests.conformance.cases import IDS, every_id, short

FOLDER = Path(__file__).parent.parent / "stored" / "playthroughs"


def path_of(env_id):
    return FOLDER / f"{env_id.partition('/')[2]}.json"


def record(env_id, actions, forms):
    """What the id returns for these actions, in each of these forms."""
    results = {}
    for form in forms:
        env = dg.make(env_id, observation=form, **short(env_id))
        results[form] = plain([env.reset(seed=2026), *play(env, map(np.asarray, actions))])
    return results


def close(now, stored):
    """Floats may differ in their last digits, since sines and exponentials do between systems."""
    if isinstance(stored, dict):
        return now.keys() == stored.keys() and all(close(now[key], stored[key]) for key in stored)
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(close, now, stored))
    return math.isclose(now, stored, rel_tol=1e-6, abs_tol=1e-9) if isinstance(stored, float) else now == stored


@every_id
def test_the_stored_playthrough_still_matches(env_id):
    stored = json.loads(path_of(env_id).read_text())
    assert close(record(env_id, stored["actions"], stored["seen"]), stored["seen"])


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for new_id in IDS:
        if not path_of(new_id).exists():
            chosen = plain(actions_for(dg.make(new_id), 150))
            playthrough = {"actions": chosen, "seen": record(new_id, chosen, default_forms(dg.make_task(new_id)))}
            path_of(new_id).write_text(json.dumps(playthrough, separators=(",", ":")) + "\n")
