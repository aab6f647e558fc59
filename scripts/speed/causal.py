"""Speed and memory of the causal bandits, each beside its peer, on one core. It needs the benchmark extra.

python scripts/speed/causal.py --networks FOLDER [sampling] [linear] [thompson] [mechanisms] [sets] [memory]

The folder holds alarm.bif and sachs.bif from the bnlearn repository, and ecoli70.json from pgmpy's example models.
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


def is_missing(path: Path) -> bool:
    """Whether a public file is not there, which it then says."""
    if not path.is_file():
        print(f"Skipped: there is no {path}.")
    return not path.is_file()


def sampling(arguments: argparse.Namespace) -> None:
    """Samples of all 37 variables of ALARM under an intervention."""
    alarm = arguments.alarm or arguments.networks / "alarm.bif"
    if is_missing(alarm):
        return
    from pgmpy.readwrite import BIFReader

    options = {"rewards": {"BP": "NORMAL", "SAO2": "NORMAL"}, "manipulable": ["CATECHOL", "VENTLUNG"], "arms": "all"}
    ours = dg.make_vec("decisiongym/CausalBandit-v0", LANES, model=alarm, **options)
    network = BIFReader(str(alarm)).get_model()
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


def linear(arguments: argparse.Namespace) -> None:
    """Samples of all 46 genes of ecoli70 under an intervention."""
    path = arguments.networks / "ecoli70.json"
    if is_missing(path):
        return
    from pgmpy.models import LinearGaussianBayesianNetwork

    options = {"rewards": {"lacZ": 1, "yheI": -1}, "values": {"eutG": [0, 2], "asnA": [-1, 1]}}
    ours = dg.make_vec("decisiongym/CausalBandit-v0", LANES, model=path, **options)
    network = LinearGaussianBayesianNetwork.load(str(path))
    arms = itertools.cycle(ours.task.arms[1:])
    calls = {"ours": (random_stepper(ours), 200)}
    for batch in (LANES, PEER_BATCH):
        calls[f"{batch:,}"] = (lambda batch=batch: network.simulate(batch, do=next(arms)), 3)
    seconds = seconds_per_call(calls)
    our_rate = LANES / seconds["ours"]
    print(f"{LANES:,} lanes: {our_rate / 1e6:.2f}M samples/s")
    for batch in (LANES, PEER_BATCH):
        peer_rate = batch / seconds[f"{batch:,}"]
        print(
            f"pgmpy's simulate, {batch:,} at a time: {peer_rate / 1e3:.0f}k samples/s; "
            f"ratio {our_rate / peer_rate:.0f}× (target 20×)"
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


def mechanisms(arguments: argparse.Namespace) -> None:
    """Building and scoring causal-thompson and hull-thompson on the 64 arms of scripts/sachs.toml, 20 repetitions."""
    path = arguments.networks / "sachs.bif"
    if is_missing(path):
        return
    options = {"rewards": {"Akt": "LOW", "Erk": "HIGH"}, "manipulable": ["PKC", "Raf", "Mek"], "arms": "all"}
    task = dg.make_task("decisiongym/CausalBandit-v0", model=path, **options)
    calls = {}
    for name in ("causal-thompson", "hull-thompson"):
        calls[name] = (lambda name=name: dg.evaluate(dg.make_agent(name, task), task), 1)
        calls[name][0]()
    seconds = seconds_per_call(calls)
    ratio = seconds["causal-thompson"] / seconds["hull-thompson"]
    print("; ".join(f"{name}: {time:.2f} s" for name, time in seconds.items()), end="")
    print(f"; ratio {ratio:.2f}× (target at most 10×)")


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
    """The most memory allocated while an agent is scored on mixture, over 50 repetitions."""
    warm_up = 10  # This run compiles the kernels.
    for name, rounds in itertools.product(("hull-ucb", "causal-thompson"), (warm_up, 10**4, 10**5, 10**6)):
        task = dg.make_task("decisiongym/CausalBandit-v0", rounds=rounds)
        tracemalloc.start()
        dg.evaluate(dg.make_agent(name, task), task, episodes=REPETITIONS)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        if rounds != warm_up:
            print(f"{name:16}{rounds:10,} rounds: {peak / 1e3:.0f} kB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--networks", type=Path, default=Path(), help="the folder of the public networks")
    parser.add_argument("--alarm", type=Path, help="alarm.bif, if it is elsewhere")
    run(parser, sampling, linear, thompson, mechanisms, sets, memory)
