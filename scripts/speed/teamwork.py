"""Speed of the teamwork tasks, each beside its peer, on one core.

python scripts/speed/teamwork.py [stepping] [jaxmarl] [smax] --jaxmarl PYTHON

Our partners and prey act in every step. The peers' seats all play random actions that were drawn beforehand.
"""

import argparse
import itertools
import statistics
from collections.abc import Callable
from typing import Any

import gymnasium
import pettingzoo
from harness import ROUNDS, peer_process, random_stepper, run, seconds_per_call

import decisiongym as dg

CHASE = "decisiongym/PredatorPrey-v0"
FORAGING = "decisiongym/Foraging-v0"
COMBAT = "decisiongym/Combat-v0"
LANES = 1024
TAG = "mpe/simple_tag-v4"


def parallel_stepper(env: Any) -> Callable[[], None]:
    """One step of a PettingZoo environment, and its reset where one is due."""
    env.reset(seed=0)
    actions = itertools.cycle([{agent: env.action_space(agent).sample() for agent in env.agents} for _ in range(97)])

    def step() -> None:
        env.step(next(actions))
        if not env.agents:
            env.reset()

    step()
    return step


def batch_stepper(env_id: str) -> Callable[[], None]:
    """One seat of each lane is the user's, and the default partners have the other two."""
    return random_stepper(gymnasium.make_vec(env_id, LANES, autoreset_mode="same-step"))


def show(name: str, ours: float, peer: float, target: float) -> None:
    """Print our speed beside a peer's, given the seconds that each takes for a joint step."""
    print(f"{name}: {1 / ours:,.0f} against {1 / peer:,.0f} steps/s; ratio {peer / ours:,.1f}× (target {target}×)")


def stepping(arguments: argparse.Namespace) -> None:
    """Joint steps, resets included."""
    import mpe2  # noqa: F401  (It registers its ids.)

    peer_foraging = gymnasium.make("lbforaging:Foraging-8x8-3p-3f-v3", disable_env_checker=True).unwrapped
    seconds = seconds_per_call(
        {
            "chase": (batch_stepper(CHASE), 300),
            "single": (parallel_stepper(dg.parallel_env(CHASE, partners="default")), 4000),
            "mpe2": (parallel_stepper(pettingzoo.make("parallel", TAG, max_cycles=100)), 400),
            "foraging": (batch_stepper(FORAGING), 300),
            "lbforaging": (random_stepper(peer_foraging), 1000),
        }
    )
    show(f"PredatorPrey-v0, {LANES:,} lanes, against mpe2", seconds["chase"] / LANES, seconds["mpe2"], 500)
    show(f"Foraging-v0, {LANES:,} lanes, against lbforaging", seconds["foraging"] / LANES, seconds["lbforaging"], 200)
    show("One PettingZoo environment, against mpe2's", seconds["single"], seconds["mpe2"], 10)


def jaxmarl(arguments: argparse.Namespace) -> None:
    """Against JaxMARL's tag, jitted and vectorised on the CPU."""
    beside_jaxmarl(arguments.jaxmarl, "PredatorPrey-v0", batch_stepper(CHASE), 3)


def smax(arguments: argparse.Namespace) -> None:
    """Against JaxMARL's SMAX, jitted and vectorised on the CPU. On both sides the whole team acts at random."""
    for scenario in ("3m", "3s_vs_5z", "5m_vs_6m", "10m_vs_11m"):
        env = dg.make_vec(COMBAT, LANES, seats="all", autoreset_mode="same-step", scenario=scenario)
        beside_jaxmarl(arguments.jaxmarl, f"Combat-v0, {scenario}", random_stepper(env), 5, scenario)


def beside_jaxmarl(python: str | None, name: str, ours: Callable[[], None], target: float, *scenario: str) -> None:
    """Time our step and the peer's in turns, and print both."""
    if not python:
        print(f"{name}: skipped. Give --jaxmarl, a Python that has it")
        return
    our_times = []
    peer_times = []
    with peer_process(python, "teamwork_peers.py", LANES, *scenario) as peer:
        for _ in range(ROUNDS):
            our_times.append(seconds_per_call({"ours": (ours, 100)})["ours"] / LANES)
            peer_times.append(peer())
    show(f"{name}, {LANES:,} lanes", statistics.median(our_times), statistics.median(peer_times), target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jaxmarl", metavar="PYTHON", help="the interpreter of an environment that has JaxMARL")
    run(parser, stepping, jaxmarl, smax)
