"""The PPO's speed beside Stable-Baselines3, JaxMARL, an earlier release and this core's own matrix products."""

import argparse
import json
import os
import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import ppo_peers
from harness import peer_process, run

import decisiongym as dg
from decisiongym.agents.ppo.methods import IPPO

ROUNDS = 3
SEEDS = 5
ROCKS = {"rocks": [[1, 1], [2, 2], [0, 2]]}
# Each goal, with the settings that reach it soonest. The defaults are tuned for the final score instead.
QUICKEST = (
    (
        200,
        "Kitchen-v0",
        {"steps": 300_000, "lanes": 128, "muon_rate": 0.1, "ent_coef": 0.03, "entropy_decay": 1, "gae_lambda": 0.9},
    ),
    (0.95, "Foraging-v0", {"steps": 200_000, "n_steps": 16, "gamma": 0.9, "gae_lambda": 0.8, "learning_rate": 0.03}),
)

Measure = Callable[[], float]


def medians(measures: list[Measure], rounds: int = ROUNDS) -> list[float]:
    """The median of each measure over several rounds, in which they take turns."""
    figures = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*figures, strict=True)]


def show(title: str, ours: float, peer: float) -> None:
    """Print two times for a step as rates, and their ratio."""
    print(f"  {title:58} {1 / ours:10,.0f} {1 / peer:10,.0f} steps/s {peer / ours:6.2f}×", flush=True)


def training(agent: str, env_id: str, options: dict[str, object] | None = None, **settings: object) -> Measure:
    """CPU seconds for a joint step of training, once it is compiled."""
    options = json.dumps(options or {})
    ppo_peers.decisiongym(agent, env_id, options, json.dumps(settings | {"steps": 20_000}))()
    return ppo_peers.decisiongym(agent, env_id, options, json.dumps(settings))


def sb3_training(make_env: Callable[[], object], epochs: int, rows_per_step: int) -> Measure:
    """The same for SB3's PPO with two layers of 64, 32 steps of 256 rows, and minibatches of 2,048."""
    import stable_baselines3
    import torch

    torch.set_num_threads(1)
    model = stable_baselines3.PPO("MlpPolicy", make_env(), n_steps=32, batch_size=2048, n_epochs=epochs, device="cpu")
    model.learn(1)

    def measure() -> float:
        rows = 6 * 32 * 256
        began = time.process_time()
        model.learn(rows)
        return (time.process_time() - began) * rows_per_step / rows

    return measure


def sb3(arguments: argparse.Namespace) -> None:
    """Training against SB3's PPO on the same simulator, with its default of 10 epochs, with 4, and with 1."""
    kitchen = dg.make_task("Kitchen-v0", observation="compact")
    rocks = dg.make_task("RockSample-v0", **ROCKS)
    wrap = dg.make_agent("fast-ppo", rocks).settings.wrap
    cases = [
        ("ippo in the kitchen", ("ippo", "Kitchen-v0"), lambda: dg.make_sb3(kitchen, 128, seats="all"), 2),
        ("fast-ppo on RockSample", ("fast-ppo", "RockSample-v0", ROCKS), lambda: dg.make_sb3(rocks, 256, wrap=wrap), 1),
    ]
    for title, case, make_env, seats in cases:
        peers = {epochs: sb3_training(make_env, epochs, seats) for epochs in (10, 4, 1)}
        ours, *theirs = medians([training(*case, steps=1_000_000), *peers.values()])
        for epochs, seconds in zip(peers, theirs, strict=True):
            show(f"{title}, against {epochs} epochs", ours, seconds)


@contextmanager
def in_release(source: str | None, *arguments: object) -> Iterator[Measure]:
    """A process of ppo_peers.py that imports decisiongym from this folder, or with None as we do."""
    words = [word if isinstance(word, str) else json.dumps(word) for word in arguments]
    with ExitStack() as stack:
        with mock.patch.dict(os.environ, {"PYTHONPATH": source} if source else {}):
            measure = stack.enter_context(peer_process(sys.executable, "ppo_peers.py", *words))
        yield measure


def release(arguments: argparse.Namespace) -> None:
    """Training against an earlier release, each with its own defaults. Needs --release."""
    cases = [
        ("poam on predator-prey", "poam", "PredatorPrey-v0", {}, {}),
        ("mappo on Moving Out", "mappo", "MovingOut-v0", {"map": "hatch"}, {}),
        ("ippo in the kitchen, on the torch back end", "ippo", "Kitchen-v0", {}, {"backend": "torch"}),
        ("ippo in the kitchen, with recipe='short'", "ippo", "Kitchen-v0", {}, {"recipe": "short"}),
    ]
    for title, agent, env_id, options, settings in cases if arguments.release else ():
        ours = training(agent, env_id, options, steps=250_000, **settings)
        with in_release(arguments.release, "decisiongym", agent, env_id, options, {"steps": 40_000}) as peer:
            show(title, *medians([ours, peer]))


def score(arguments: argparse.Namespace) -> None:
    """CPU time until ippo's self-play reaches a score, against an earlier release: medians of five seeds."""
    for goal, env_id, quick in QUICKEST if arguments.release else ():
        case = ("until", goal, "ippo", env_id, {})
        with ExitStack() as stack:
            runs = ((None, {}), (None, quick), (arguments.release, {}))
            measures = [stack.enter_context(in_release(source, *case, settings)) for source, settings in runs]
            times = np.array([[measure() for measure in measures] for _ in range(SEEDS)])
        *ours, before = np.median(times, axis=0)
        for title, now in zip(("the defaults", quick), ours, strict=True):
            print(f"  {goal} on {env_id}, with {title}: {now:.2f} s against {before:.2f} s, {before / now:.1f}×")
        print(f"    by seed: {times.T.round(2).tolist()}", flush=True)


def jaxmarl(arguments: argparse.Namespace) -> None:
    """Training against JaxMARL's IPPO: the lossless encoding, a separate critic, Adam and one epoch on both sides."""
    if not arguments.jaxmarl:
        return
    same = {"observation": "lossless", "share_trunk": False, "optimiser": "adam", "learning_rate": 3e-3}
    python, clone = arguments.jaxmarl
    with peer_process(python, "ppo_peers.py", "jaxmarl", clone) as peer:
        peer()
        dropping, whole, theirs = medians(
            [training("ippo", "Kitchen-v0", steps=400_000, ignore_constants=flag, **same) for flag in (True, False)]
            + [peer]
        )
    show("ippo on cramped_room", dropping, theirs)
    show("the same, with ignore_constants=False", whole, theirs)


def partners(arguments: argparse.Namespace) -> None:
    """Training beside the scripted partners, against ippo's self-play with the same settings."""
    for env_id in ("Kitchen-v0", "Foraging-v0", "PredatorPrey-v0"):
        agents = ("fast-ppo", "ippo-naht", "ippo")
        *beside, alone = medians([training(agent, env_id, steps=500_000) for agent in agents])
        for agent, seconds in zip(agents, beside, strict=False):
            show(f"{agent} on {env_id}", seconds, alone)


class TimedPPO(IPPO):
    """ippo with a clock on its updates, and a count of the arithmetic that its matrix products really do."""

    update_seconds = 0.0
    update_flops = 0
    muon_flops = 0
    collection_flops = 0

    def _update(self, rollout, *arguments):
        width = self.settings.width
        inputs = rollout.inputs.shape[-1]
        outputs = self.policy.actions.width + 1
        forward = 2 * width * (inputs + width + outputs)
        backward = 2 * forward - 2 * width * inputs
        self.collection_flops += rollout.values.size * forward
        self.update_flops += rollout.values.size * (forward + backward)
        # Five iterations on each of two matrices, with two products of rows × width × width and one of width³.
        muon_step = sum(5 * 2 * width**2 * (2 * rows + width) for rows in (inputs, width))
        self.muon_flops += muon_step * rollout.values.size // self.settings.batch_size
        began = time.process_time()
        losses = super()._update(rollout, *arguments)
        self.update_seconds += time.process_time() - began
        return losses


def sgemm(arguments: argparse.Namespace) -> None:
    """The learner's matrix products in the kitchen, as a share of this core's rate on 1,024 × 1,024 matrices."""
    matrix = np.random.default_rng(0).random((1024, 1024), np.float32)
    dg.make_agent(TimedPPO, "Kitchen-v0").learn(20_000)
    rates = []
    for _ in range(ROUNDS):
        began = time.process_time()
        for _ in range(20):
            matrix @ matrix
        peak = 20 * 2 * 1024**3 / (time.process_time() - began)
        began = time.process_time()
        agent = dg.make_agent(TimedPPO, "Kitchen-v0").learn(1_000_000)
        seconds = time.process_time() - began
        updates = agent.update_flops + agent.muon_flops
        rates.append(
            (
                peak,
                updates / agent.update_seconds,
                agent.update_flops / agent.update_seconds,
                (updates + agent.collection_flops) / seconds,
            )
        )
    peak, *ours = np.median(rates, axis=0) / 1e9
    print(f"  sgemm: {peak:.0f} GFLOP/s")
    for title, rate in zip(("the updates", "the updates, not counting Muon's", "the whole run"), ours, strict=True):
        print(f"  {title}: {rate:.0f} GFLOP/s, {rate / peak:.0%}")


def memory(arguments: argparse.Namespace) -> None:
    """The peak of what a run of ippo-naht in the kitchen allocates, by its budget."""
    dg.make_agent("ippo-naht", "Kitchen-v0").learn(100_000)
    for steps in (200_000, 2_000_000):
        tracemalloc.start()
        dg.make_agent("ippo-naht", "Kitchen-v0").learn(steps)
        print(f"  {steps:,} steps: {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", metavar="DIR", help="a checkout of the earlier release")
    parser.add_argument("--jaxmarl", nargs=2, metavar=("PYTHON", "CLONE"), help="a Python that has it, and its source")
    run(parser, sb3, release, score, jaxmarl, partners, sgemm, memory)
