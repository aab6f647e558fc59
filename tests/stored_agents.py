"""Agents that a release saved, with what they did. A new kind of agent adds one; none is ever regenerated.

To add one, train it briefly with a small network, and call ``store(name, agent)``.
"""

import json
from pathlib import Path

import numpy as np

import decisiongym as dg

FOLDER = Path(__file__).parent / "stored" / "agents"
LANES = 3
STEPS = 14


def actions_of(agent):
    """What the agent does in every seat of a few lanes of its own task: sampling, and then deterministically."""
    task = agent.task.replace(observation=agent.observation)
    rows = LANES * task.seats
    played = {}
    for mode in ("sampled", "deterministic"):
        simulator = dg.make_simulator(task, LANES)
        observation = simulator.reset(seed=0)
        memory = agent.initial_state(np.arange(rows, dtype=np.uint64) + 1)
        starts = np.ones(rows, bool)
        played[mode] = []
        for _ in range(STEPS):
            action, memory = agent.predict(_by_row(observation), memory, starts, mode == "deterministic")
            step = simulator.step(action.reshape(LANES, task.seats, *action.shape[1:]))
            if hasattr(agent, "feedback") and not task.hides_rewards:
                memory = agent.feedback(memory, _by_row(step.reward))
            observation = step.observation
            starts = np.repeat(step.terminated | step.truncated, task.seats)
            played[mode].append(np.round(action.astype(float), 5).tolist())
    return played


def _by_row(batch):
    if isinstance(batch, dict):
        return {name: _by_row(part) for name, part in batch.items()}
    return batch.reshape(-1, *batch.shape[2:])


def store(name, agent):
    """Save the agent, and the actions of the saved copy."""
    agent.save(FOLDER / f"{name}.zip")
    actions = actions_of(dg.load_agent(FOLDER / f"{name}.zip"))
    (FOLDER / f"{name}.json").write_text(json.dumps(actions, separators=(",", ":")) + "\n")
