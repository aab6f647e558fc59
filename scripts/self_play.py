"""Train teams in self-play with the default settings, and print what each seed earns beside itself."""

import argparse
import time

import numpy as np

import decisiongym as dg

LAYOUTS = (
    "cramped_room",
    "asymmetric_advantages",
    "coordination_ring",
    "forced_coordination",
    "counter_circuit_o_1order",
)
MAPS = ("hatch", "pillar")
EPISODES = 100


def soup_return(layout, seed, steps):
    """What ippo earns in an episode of the kitchen, without shaping."""
    task = dg.make_task("decisiongym/Kitchen-v0", layout=layout)
    agent = dg.make_agent("ippo", task, seed).learn(steps)
    return dg.cross_play([agent], task, episodes=EPISODES)[0, 0]


def completion(name, seed, steps):
    """The share of a Moving Out map's items that mappo delivers with both movers."""
    task = dg.make_task("decisiongym/MovingOut-v0", map=name, num_controlled=2)
    agent = dg.make_agent("mappo", task, seed).learn(steps)
    return dg.evaluate(agent, task, episodes=EPISODES)["score"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=LAYOUTS + MAPS, help="kitchen layouts and Moving Out maps")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, help="default: the agent's own budget")
    arguments = parser.parse_args()
    for name in arguments.names:
        measure = soup_return if name in LAYOUTS else completion
        began = time.process_time()
        scores = np.array([measure(name, seed, arguments.steps) for seed in range(arguments.seeds)])
        seconds = (time.process_time() - began) / arguments.seeds
        print(f"{name:26} mean {scores.mean():.3g}, by seed {scores.round(2)}, {seconds:.0f} s a run", flush=True)
