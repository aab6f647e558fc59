"""Agents that a release saved, with what they did. A new kind of agent adds one; none is ever regenerated.

To add one, train it briefly with a small network on a small task, and call ``store(name, agent)``. The contract suite
then builds its agents from that task and those settings.
"""

import json
from pathlib import Path

import numpy as np

import decisiongym as dg
from decisiongym.core import registry

FOLDER = Path(__file__).parent / "stored" / "agents"
LANES = (0, 1, 2)
STEPS = 14


def kinds():
    """The name of each kind of agent's example. Where settings share a name, the later ones' is ``NAME.SETTING``."""
    first_holders = registry.all_agents()
    namesakes = [
        f"{name}.{setting}"
        for setting, table in registry.agents.items()
        for name, path in table.items()
        if path != first_holders[name]
    ]
    return [*first_holders, *namesakes]


def play(agent, deterministic=False, lanes=LANES):
    """Let the agent take every seat of its own task. Yields its observations, actions and memory at each step.

    Each has a row for each seat of each lane. A lane's number seeds its episodes and the agent's streams in it.
    """
    task = agent.task.replace(observation=agent.observation)
    simulator = dg.make_simulator(task, len(lanes))
    observation = _by_row(simulator.reset(seed=list(lanes)))
    keys = [1 + lane * task.seats + seat for lane in lanes for seat in range(task.seats)]
    memory = agent.initial_state(np.array(keys, np.uint64))
    starts = np.ones(len(keys), bool)
    for _ in range(STEPS):
        action, memory = agent.predict(observation, memory, starts, deterministic)
        step = simulator.step(action.reshape(len(lanes), task.seats, *action.shape[1:]))
        if hasattr(agent, "feedback") and not task.hides_rewards:
            memory = agent.feedback(memory, _by_row(step.reward))
        yield observation, action, memory
        observation = _by_row(step.observation)
        starts = np.repeat(step.terminated | step.truncated, task.seats)


def actions_of(agent, lanes=LANES):
    """What the agent does, by step and row: sampling, and then deterministically."""
    played = {}
    for mode in ("sampled", "deterministic"):
        steps = play(agent, mode == "deterministic", lanes)
        played[mode] = [np.round(action.astype(float), 5).tolist() for _, action, _ in steps]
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
