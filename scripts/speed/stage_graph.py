"""Speed and memory of the stage graphs, each beside its peer, on one core.

python scripts/speed/stage_graph.py [stepping] [rollouts] [memory]
"""

import argparse
import subprocess
import sys
from typing import Any

import gymnasium
import numpy as np
from harness import random_stepper, run, seconds_per_call

import decisiongym as dg

ID = "decisiongym/StageGraph-v0"
LANES = 4096

LARGE_GRAPH_PROGRAM = """
import time
import decisiongym as dg
began = time.process_time()
envs = dg.make_vec("StageGraph-v0", 4096, stages=10, nodes_per_stage=10_000, edge_probability=1 / 1400)
envs.reset(seed=0)
built = time.process_time() - began
for _ in range(1000):
    envs.step(envs.action_space.sample())
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
print(f"{envs.task.graph}: built in {built:.1f} s; the whole process peaked at {peak:.0f} MB (target 1,000)")
"""


class PlainStageGraph(gymnasium.Env):
    """The same rules in plain Python."""

    def __init__(self, successors: list[set[int]], pairs: list[list[int]]) -> None:
        self.successors = successors
        self.pairs = pairs
        self.observation_space = gymnasium.spaces.MultiDiscrete([len(successors)] * 3)
        self.action_space = gymnasium.spaces.Discrete(len(successors) + 1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.start, self.goal = self.pairs[self.np_random.integers(len(self.pairs))]
        self.current = self.start
        return np.array([self.start, self.goal, self.current]), {"is_success": False, "illegal": False}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        stopped = action == len(self.successors)
        moved = action in self.successors[self.current]
        if moved:
            self.current = action
        info = {"is_success": stopped and self.current == self.goal, "illegal": not (stopped or moved)}
        return np.array([self.start, self.goal, self.current]), 1.5 * info["is_success"], not moved, False, info


def stepping(arguments: argparse.Namespace) -> None:
    """Environment steps on the preset paper, with random actions and resets."""
    ours = gymnasium.make_vec(ID, LANES, preset="paper")
    task = ours.unwrapped.task
    successors = [set(task.edges[task.edges[:, 0] == node, 1].tolist()) for node in range(task.graph.nodes)]
    pairs = task.pairs().tolist()
    plain = gymnasium.vector.SyncVectorEnv([lambda: PlainStageGraph(successors, pairs)] * LANES)
    seconds = seconds_per_call({"ours": (random_stepper(ours), 1000), "plain": (random_stepper(plain), 6)})
    print(
        f"{LANES:,} lanes: {LANES / seconds['ours'] / 1e6:.1f}M steps/s; SyncVectorEnv of plain Python: "
        f"{LANES / seconds['plain'] / 1e3:.0f}k steps/s; ratio {seconds['plain'] / seconds['ours']:.0f}× (target 100×)"
    )


def rollouts(arguments: argparse.Namespace) -> None:
    """The minimal Transformer's 64 rollouts of one update, at once and one by one."""
    import torch

    torch.set_num_threads(1)
    agent = dg.make_agent("sft", ID, sft_updates=200).learn()
    pairs = agent.task.pairs()[::7][:64]
    all_lanes = dg.make_simulator(ID, len(pairs))
    one_lane = dg.make_simulator(ID, 1)
    seconds = seconds_per_call(
        {
            "batched": (lambda: agent.network.roll_out(all_lanes, pairs, 1.0), 20),
            "single": (lambda: [agent.network.roll_out(one_lane, pair[None], 1.0) for pair in pairs], 1),
        }
    )
    print(
        f"{seconds['batched']:.4f} s against {seconds['single']:.3f} s: {seconds['single'] / seconds['batched']:.0f}×"
    )


def memory(arguments: argparse.Namespace) -> None:
    """A graph of 10⁵ nodes with ten edges each, built and stepped in a process of its own (Linux)."""
    subprocess.run([sys.executable, "-c", LARGE_GRAPH_PROGRAM], check=True)


if __name__ == "__main__":
    run(argparse.ArgumentParser(description=__doc__), stepping, rollouts, memory)
