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
from decisiongym.envs.kitchen import human_demonstrations
from decisiongym.envs.kitchen.layout import CLASSICS
from decisiongym.episodes.runner import EpisodeRunner, sample_returns

KITCHEN, LANES = "decisiongym/Kitchen-v0", 1024


def seconds(call: Callable[[], object], count: int = 1) -> float:
    """CPU time for one call."""
    began = time.process_time()
    for _ in range(count):
        call()
    return (time.process_time() - began) / count


def stepping(arguments: argparse.Namespace) -> None:
    """Joint steps a second in cramped_room, with both cooks' lossless encodings and random actions"""
    simulator = dg.make_simulator(KITCHEN, LANES)
    actions = np.random.default_rng(0).integers(6, size=(simulator.task.horizon, LANES, 2))
    simulator.reset(seed=0)

    def episodes() -> None:
        for joint in actions:
            simulator.step(joint)

    with ExitStack() as stack:
        peers = {
            name: stack.enter_context(peer_process(python, "kitchen_peers.py", name, "cramped_room", LANES))
            for name in ("overcooked", "jaxmarl")
            if (python := getattr(arguments, name))
        }
        times: dict[str, list[float]] = {name: [] for name in ("ours", *peers)}
        for _ in range(ROUNDS):
            for name, peer in peers.items():
                times[name].append(peer())
            times["ours"].append(seconds(episodes) / actions[..., 0].size)
    ours = statistics.median(times.pop("ours"))
    print(f"  ours, {LANES:,} lanes: {1 / ours:,.0f}" + "  (see --overcooked and --jaxmarl)" * (not peers))
    for name, values in times.items():
        print(f"  {name}: {1 / statistics.median(values):,.0f}; ours is {statistics.median(values) / ours:,.1f}×")


def context(arguments: argparse.Namespace) -> None:
    """CooT: a decision through the key-value cache against one that reads the context again; and its data"""
    import torch

    torch.set_num_threads(1)
    for recipe, horizon in (("small", 100), ("paper", 200)):
        agent = dg.make_agent(
            "coot", dg.make_task(KITCHEN, layout="forced_coordination", horizon=horizon), recipe=recipe
        )
        network, settings, rows = agent.network, agent.settings, 8
        pooled, filled = (
            torch.rand(rows, network.context, settings.width),
            torch.ones(rows, network.context, dtype=bool),
        )
        queries = torch.rand(rows, settings.queries, int(np.prod(agent.observation_space.shape)))
        with torch.inference_mode():
            cache = network.read_context(pooled, filled)
            cached = seconds(lambda: network.answer(cache, filled, queries), 20)  # noqa: B023
            again = seconds(lambda: network(pooled, filled, queries[:, None]), 3)  # noqa: B023
        print(f"  {recipe}, {network.context} tokens, {rows} lanes: {1e3 * cached:.2f} ms against {1e3 * again:.2f} ms")
    small = dg.make_agent("coot", agent.task.replace(horizon=100))
    own = small.settings
    steps = gather_dataset(small.task, small.observation, own.episodes, own.detours, own.slips, 0).steps
    contexts = own.steps // (own.groups * own.queries)
    copies = contexts * own.context_episodes * steps[0, 0].nbytes
    print(f"  small's episodes take {steps.nbytes / 1e6:,.0f} MB; copies of its contexts would, {copies / 1e6:,.0f} MB")


def with_itself(agent: dg.Agent) -> float:
    """The mean return of 100 episodes with the agent in both seats."""
    return sample_returns(EpisodeRunner(agent, agent.task.replace(num_controlled=2)), 0, 100).mean()


def self_play(arguments: argparse.Namespace) -> None:
    """ippo with its defaults in cramped_room: the return of 400 steps without shaping"""
    for seed in range(3):
        agent = dg.make_agent("ippo", KITCHEN, seed)
        took = seconds(agent.learn)
        print(f"  seed {seed}: {with_itself(agent):.0f} after {agent.steps:,} steps, {took:.0f} s")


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
        beside = [
            sample_returns(EpisodeRunner(one, held_out), 0, 100).mean() for one in (dg.make_agent("cook", task), train)
        ]
        figures = (people, with_itself(train), with_itself(test), *beside)
        print(f"  {layout:26}", *(f"{value:5.0f}" for value in figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--overcooked", metavar="PYTHON", help="an interpreter that has overcooked-ai and numpy 1")
    parser.add_argument("--jaxmarl", metavar="PYTHON", help="an interpreter that has jaxmarl")
    parser.add_argument("--games", metavar="FILE", help="the human games, as JSON")
    run(parser, stepping, context, self_play, clones)
