"""Whole battles beside JaxMARL's SMAX. Its packages clash with ours, so it runs in a Python of its own."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.core.simulator import STEP

PEER_PYTHON = os.environ.get("DECISIONGYM_JAXMARL_PYTHON")
BATTLES = 64


@pytest.mark.skipif(not PEER_PYTHON, reason="no JaxMARL: set DECISIONGYM_JAXMARL_PYTHON to a Python that has it")
@pytest.mark.parametrize(
    ("scenario", "noise"),
    [("3m", 0.03), ("3s_vs_5z", 0.97), ("5m_vs_6m", 0.45), ("8m_vs_9m", 0.7), ("10m_vs_11m", 0.23)],
)
def test_battles_match_step_for_step(tmp_path, scenario, noise):
    path = tmp_path / "battles.npz"
    command = [PEER_PYTHON, Path(__file__).with_name("smax_peers.py"), scenario, str(noise), str(BATTLES), path]
    subprocess.run(command, check=True, env=os.environ | {"JAX_PLATFORMS": "cpu"})
    with np.load(path) as file:
        peer = dict(file)

    simulator = dg.make_simulator("Combat-v0", BATTLES, scenario=scenario, fixed_noise=noise, horizon=101)
    task = simulator.task
    simulator.reset(seed=0, options={"positions": peer["positions"][0]})

    def compare(moment, battles):
        ours = {
            "positions": (simulator.states["positions"], 1e-11),
            "health": (simulator.states["health"], 0),
            "masks": (task.action_masks(simulator.states), 0),
            "observations": (simulator.observe("units"), 1e-6),
            "states": (simulator.observe("state")[:, 0, : -task.seats], 1e-5),
        }
        for name, (values, tolerance) in ours.items():
            expected = peer[name][moment, battles]
            np.testing.assert_allclose(values[battles], expected, 0, tolerance, err_msg=f"{name} after {moment} steps")

    running = np.ones(BATTLES, bool)
    compare(0, running)
    for step, actions in enumerate(peer["actions"]):
        simulator.load_actions(actions)
        after = simulator.advance(running * np.uint8(STEP))
        compare(step + 1, running)
        # A crowd's pushing is chaotic, and would blow rounding errors up within fifty steps. So these are dropped.
        simulator.states["positions"][running] = peer["positions"][step + 1, running]
        np.testing.assert_allclose(after.reward[running], peer["rewards"][step, running], atol=1e-12)
        assert ((after.terminated | after.truncated) == peer["ended"][step])[running].all()
        running &= ~peer["ended"][step]
    assert not running.any()
    assert after.terminated.any()
