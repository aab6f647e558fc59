"""The kitchen's benchmarks, in CPU time. The peers clash with our packages, so each runs in a Python of its own."""

import argparse
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack

import numpy as np
from harness import ROUNDS, peer_process, run

import decisiongym as dg
from decisiongym.agents.kitchen.dataset import gather_dataset
from decisiongym.core.task import Task
from decisiongym.envs.kitchen import human_demonstrations
from decisiongym.envs.kitchen.layout import CLASSICS
from decisiongym.episodes.runner import EpisodeRunner, sample_returns

KITCHEN = "decisiongym/Kitchen-v0"
LANES = 1024


def seconds(call: Callable[[], object], count: int = 1) -> float:
    """Return the mean CPU time of a call."""
    began = time.process_time()
    for _ in range(count):
        call()
    return (time.process_time() - began) / count


def stepping(arguments: argparse.Namespace) -> None:
    """Joint steps a second in cramped_room, with both cooks' lossless encodings and random actions"""
    simulator = dg.make_simulator(KITCHEN, LANES)
    horizon = simulator.task.horizon
    actions = np.random.default_rng(0).integers(6, size=(horizon, LANES, 2))
    simulator.reset(seed=0)

    def play_episodes() -> None:
        for joint_actions in actions:
            simulator.step(joint_actions)

    with ExitStack() as stack:
        peers = {}
        for name in ("overcooked", "jaxmarl"):
            python = getattr(arguments, name)
            if python:
                peers[name] = stack.enter_context(peer_process(python, "kitchen_peers.py", name, "cramped_room", LANES))
        our_times = []
        peer_times: dict[str, list[float]] = {name: [] for name in peers}
        for _ in range(ROUNDS):
            for name, peer in peers.items():
                peer_times[name].append(peer())
            our_times.append(seconds(play_episodes) / (horizon * LANES))
    ours = statistics.median(our_times)
    print(f"  ours, {LANES:,} lanes: {1 / ours:,.0f}")
    if not peers:
        print("  no peers: see --overcooked and --jaxmarl")
    for name, times in peer_times.items():
        theirs = statistics.median(times)
        print(f"  {name}: {1 / theirs:,.0f}; ours is {theirs / ours:,.1f}×")


def context(arguments: argparse.Namespace) -> None:
    """CooT: a decision through the key-value cache against one that reads the context again; and its data"""
    time_decisions("small", horizon=100)
    time_decisions("paper", horizon=200)
    agent = make_coot("small", horizon=100)
    settings = agent.settings
    dataset = gather_dataset(agent.task, agent.observation, settings.episodes, settings.detours, settings.slips, 0)
    contexts = settings.steps // (settings.groups * settings.queries)
    held_megabytes = dataset.steps.nbytes / 1e6
    copied_megabytes = contexts * settings.context_episodes * dataset.steps[0, 0].nbytes / 1e6
    print(f"  small's episodes take {held_megabytes:,.0f} MB; copies of its contexts would, {copied_megabytes:,.0f} MB")


def make_coot(recipe: str, horizon: int) -> dg.Agent:
    """Return an untrained CooT for forced_coordination."""
    return dg.make_agent("coot", dg.make_task(KITCHEN, layout="forced_coordination", horizon=horizon), recipe=recipe)


def time_decisions(recipe: str, horizon: int) -> None:
    """Print the time of one decision for a few lanes, with the cache and without it."""
    import torch

    torch.set_num_threads(1)
    agent = make_coot(recipe, horizon)
    network = agent.network
    lanes = 8
    tokens = torch.rand(lanes, network.context, agent.settings.width)
    filled = torch.ones(lanes, network.context, dtype=bool)
    queries = torch.rand(lanes, agent.settings.queries, int(np.prod(agent.observation_space.shape)))
    with torch.inference_mode():
        cache = network.read_context(tokens, filled)
        cached = seconds(lambda: network.answer(cache, filled, queries), 20)
        uncached = seconds(lambda: network(tokens, filled, queries[:, None]), 3)
    print(f"  {recipe}, {network.context} tokens, {lanes} lanes: {1e3 * cached:.2f} ms against {1e3 * uncached:.2f} ms")


def mean_return(agent: dg.Agent, task: Task) -> float:
    """Return the agent's mean return in 100 episodes of the task."""
    return sample_returns(EpisodeRunner(agent, task), 0, 100).mean()


def with_itself(agent: dg.Agent) -> float:
    """Return the mean return with the agent in both seats."""
    return mean_return(agent, agent.task.replace(num_controlled=2))


def clones(arguments: argparse.Namespace) -> None:
    """Returns of 400 steps: people; each split's clone with itself; cook and the train clone beside the test clone"""
    if not arguments.games:
        print("  skipped: give --games")
        return
    for layout in CLASSICS:
        task = dg.make_task(KITCHEN, layout=layout)
        games = [human_demonstrations(arguments.games, layout, split) for split in ("train", "test")]
        people = np.mean([400 * episode.rewards[:, 0].mean() for part in games for episode in part.episodes])
        train, test = (dg.make_agent("bc", task, demonstrations=part).learn(300_000) for part in games)
        held_out = task.replace(partners={"train": train, "test": test}, split="test")
        cook = dg.make_agent("cook", task)
        figures = [
            people,
            with_itself(train),
            with_itself(test),
            mean_return(cook, held_out),
            mean_return(train, held_out),
        ]
        print(f"  {layout:26}", *(f"{value:5.0f}" for value in figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--overcooked", metavar="PYTHON", help="an interpreter that has overcooked-ai and numpy 1")
    parser.add_argument("--jaxmarl", metavar="PYTHON", help="an interpreter that has jaxmarl")
    parser.add_argument("--games", metavar="FILE", help="the human games, as JSON")
    run(parser, stepping, context, clones)
