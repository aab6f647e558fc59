"""References that know the graph."""

from typing import Any

import numpy as np

from decisiongym.core.agent import Agent, Memory
from decisiongym.core.errors import InputError
from decisiongym.core.streams import uniforms
from decisiongym.core.task import Task
from decisiongym.envs.stage_graph.task import StageGraph


def require_stage_graph(agent: Agent) -> None:
    """Refuse any other task."""
    if not isinstance(agent.task, StageGraph):
        raise InputError(f"{type(agent).__name__} plays decisiongym/StageGraph-v0, not {agent.task.name}")


class RandomWalk(Agent):
    """Follows a uniformly drawn edge, and stops at the goal or at a dead end."""

    uses_model = True
    task: StageGraph

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        require_stage_graph(self)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        graph, goal, here = self.task.graph, observation[:, 1], observation[:, 2]
        degrees = graph.offsets[here + 1] - graph.offsets[here]
        edges = graph.offsets[here] + (uniforms(memory[0])[:, 0] * degrees).astype(np.int64)
        onward = graph.targets[np.minimum(edges, len(graph.targets) - 1)]
        return np.where((here == goal) | (degrees == 0), self.task.stop_action, onward).astype(np.int64)


class ShortestPath(RandomWalk):
    """Takes a shortest path, and stops at the goal."""

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        graph, goals, here = self.task.graph, observation[:, 1], observation[:, 2]
        actions = np.full(len(observation), self.task.stop_action)
        for goal in np.unique(goals[here != goals]).tolist():
            lanes, distances = np.flatnonzero(goals == goal), graph.distances_to(goal)
            rows, onward = graph.successors(here[lanes])
            nearer = distances[onward] == distances[here[lanes[rows]]] - 1
            actions[lanes[rows[nearer]]] = onward[nearer]
        return actions
