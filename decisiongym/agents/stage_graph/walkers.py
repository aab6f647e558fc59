"""Reference agents that know the graph."""

from typing import Any

import numpy as np

from decisiongym.core.agent import Agent, Memory, NoSettings
from decisiongym.core.errors import InputError
from decisiongym.core.streams import uniforms
from decisiongym.core.task import Task
from decisiongym.envs.stage_graph.rules import CURRENT_COLUMN, GOAL_COLUMN
from decisiongym.envs.stage_graph.task import StageGraph


def require_stage_graph(agent: Agent) -> None:
    """Raise ``InputError`` unless the agent's task is a stage graph."""
    if not isinstance(agent.task, StageGraph):
        raise InputError(f"{type(agent).__name__} plays decisiongym/StageGraph-v0, not {agent.task.name}")


class Walker(Agent[NoSettings]):
    """The base of agents that read the graph's edges, and learn nothing."""

    uses_model = True
    task: StageGraph

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        require_stage_graph(self)


class RandomWalk(Walker):
    """Follows a uniformly drawn edge, and stops at the goal or at a dead end."""

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        graph = self.task.graph
        goals = observation[:, GOAL_COLUMN]
        current = observation[:, CURRENT_COLUMN]
        degrees = graph.offsets[current + 1] - graph.offsets[current]
        picks = (uniforms(memory[0])[:, 0] * degrees).astype(np.int64)
        moving = (current != goals) & (degrees > 0)
        actions = np.full(len(observation), self.task.stop_action, np.int64)
        edges = graph.offsets[current] + picks
        actions[moving] = graph.targets[edges[moving]]
        return actions


class ShortestPath(Walker):
    """Takes a shortest path, and stops at the goal."""

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        graph = self.task.graph
        goals = observation[:, GOAL_COLUMN]
        current = observation[:, CURRENT_COLUMN]
        actions = np.full(len(observation), self.task.stop_action)
        for goal in np.unique(goals[current != goals]).tolist():
            distances = graph.distances_to(goal)
            lanes = np.flatnonzero(goals == goal)
            rows, successors = graph.successors(current[lanes])
            edge_lanes = lanes[rows]
            is_nearer = distances[successors] == distances[current[edge_lanes]] - 1
            actions[edge_lanes[is_nearer]] = successors[is_nearer]
        return actions
