"""Speed and memory of the causal bandits, each beside its peer, on one core. It needs the benchmark extra.

python scripts/speed/causal.py --alarm path/to/alarm.bif [sampling] [thompson] [sets] [memory]
"""

import argparse
import itertools
import time
import tracemalloc
from pathlib import Path

import numpy as np
from harness import random_stepper, run, seconds_per_call

import decisiongym as dg
from decisiongym.envs.causal import CausalGraph, intervention_sets

LANES = 4096
PEER_BATCH = 100_000
REPETITIONS = 50
ROUNDS = 10_000


def sampling(arguments: argparse.Namespace) -> None:
    """Samples of all 37 variables of ALARM under an intervention."""
    if not arguments.alarm.is_file():
        print(f"Skipped: there is no {arguments.alarm}. The bnlearn repository has it.")
        return
    from pgmpy.readwrite import BIFReader

    options = {"rewards": {"BP": "NORMAL", "SAO2": "NORMAL"}, "manipulable": ["CATECHOL", "VENTLUNG"], "arms": "all"}
    ours = dg.make_vec("decisiongym/CausalBandit-v0", LANES, model=arguments.alarm, **options)
    network = BIFReader(str(arguments.alarm)).get_model()
    arms = itertools.cycle(ours.task.arms[1:])

    def simulate() -> None:
        network.simulate(PEER_BATCH, do=next(arms), show_progress=False)

    seconds = seconds_per_call({"ours": (random_stepper(ours), 200), "peer": (simulate, 1)})
    our_rate = LANES / seconds["ours"]
    peer_rate = PEER_BATCH / seconds["peer"]
    print(
        f"{LANES:,} lanes: {our_rate / 1e6:.2f}M samples/s; pgmpy's simulate, {PEER_BATCH:,} at a time: "
        f"{peer_rate / 1e3:.0f}k samples/s; ratio {our_rate / peer_rate:.0f}× (target 20×)"
    )


def thompson(arguments: argparse.Namespace) -> None:
    """Thompson sampling on lee-3. The plain loop only draws from each arm's mean, where ours samples the model."""
    task = dg.make_task("decisiongym/CausalBandit-v0", model="lee-3", rounds=ROUNDS)
    agent = dg.make_agent("thompson", task)
    means = task.means[:, 0]
    generator = np.random.default_rng(0)

    def plain_loop() -> None:
        wins, losses = np.ones((2, len(means)))
        for _ in range(ROUNDS):
            arm = generator.beta(wins, losses).argmax()
            if generator.random() < means[arm]:
                wins[arm] += 1
            else:
                losses[arm] += 1

    def batched_loop() -> None:
        wins, losses = np.ones((2, REPETITIONS, len(means)))
        lanes = np.arange(REPETITIONS)
        for _ in range(ROUNDS):
            arms = generator.beta(wins, losses).argmax(axis=1)
            paid = generator.random(REPETITIONS) < means[arms]
            wins[lanes, arms] += paid
            losses[lanes, arms] += ~paid

    def ours() -> None:
        dg.evaluate(agent, task, episodes=REPETITIONS)

    ours()
    seconds = seconds_per_call({"ours": (ours, 1), "plain": (plain_loop, 3), "batched": (batched_loop, 1)})
    compiled = seconds["ours"] / (REPETITIONS * ROUNDS)
    batched = seconds["batched"] / (REPETITIONS * ROUNDS)
    plain = seconds["plain"] / ROUNDS
    print(
        f"A round of one repetition: {compiled * 1e6:.2f} µs; "
        f"plain NumPy loop: {plain * 1e6:.1f} µs; ratio {plain / compiled:.1f}× (target 8×)"
    )
    print(f"NumPy with the repetitions vectorised too: {batched * 1e6:.2f} µs; ratio {batched / compiled:.1f}×")


def sets(arguments: argparse.Namespace) -> None:
    """PPOMIS of a random graph of 50 nodes with up to two parents each, as more are confounded with a reward."""
    names = [f"V{index}" for index in range(50)]
    generator = np.random.default_rng(0)
    directed = []
    for node in range(1, 50):
        for _ in range(2):
            parent = generator.integers(max(node - 8, 0), node)
            directed.append((names[parent], names[node]))
    for confounded in range(0, 49, 4):
        graph = CausalGraph(names, directed, [(name, names[-1]) for name in names[48 - confounded : 48]])
        began = time.perf_counter()
        count = len(intervention_sets(graph, names[-2:]))
        seconds = time.perf_counter() - began
        print(
            f"{confounded:2} confounded {count:8,} sets {seconds * 1e3:10.1f} ms {seconds / count * 1e3:6.2f} ms a set"
        )
        if count > 2000:
            break


def memory(arguments: argparse.Namespace) -> None:
    """The most memory allocated while hull-ucb is scored on mixture, over 50 repetitions."""
    warm_up = 10  # This run compiles the kernels.
    for rounds in (warm_up, 10**4, 10**5, 10**6):
        task = dg.make_task("decisiongym/CausalBandit-v0", rounds=rounds)
        tracemalloc.start()
        dg.evaluate(dg.make_agent("hull-ucb", task), task, episodes=REPETITIONS)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        if rounds != warm_up:
            print(f"{rounds:10,} rounds: {peak / 1e3:.0f} kB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--alarm", type=Path, default=Path("alarm.bif"), help="the bnlearn repository has it")
    run(parser, sampling, thompson, sets, memory)
