import json

import numpy as np
import pytest

import decisiongym as dg
from tests.stored_agents import FOLDER, actions_of, kinds

NAMES = sorted(path.stem for path in FOLDER.glob("*.zip"))
CHECKPOINTS = sorted((FOLDER.parent / "checkpoints").glob("*.zip"))


def test_every_kind_of_agent_is_stored():
    assert set(kinds()) - set(NAMES) == set()


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_agent_acts_as_it_did(name, monkeypatch):
    if name == "llm":
        pytest.importorskip("trl", reason="no llm extra")
    monkeypatch.chdir(FOLDER)  # The language model's folder is named by a relative path.
    now = actions_of(dg.load_agent(f"{name}.zip"))
    for mode, stored in json.loads((FOLDER / f"{name}.json").read_text()).items():
        np.testing.assert_allclose(now[mode], stored, atol=1e-3)


@pytest.mark.parametrize("checkpoint", CHECKPOINTS, ids=lambda path: path.stem)
def test_a_stored_checkpoint_resumes(checkpoint, write):
    path = write(checkpoint.read_bytes(), "run.checkpoint")
    stored = dg.load_agent(path)
    agent = dg.make_agent(checkpoint.stem.partition(".")[0], stored.task, **vars(stored.settings))
    progress = []
    dg.train(agent, callback=progress.append, checkpoint=path)
    assert 300 < stored.parameters()["steps"] <= progress[0] < progress[-1] == agent.parameters()["steps"]
