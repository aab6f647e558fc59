"""Print what teams earn against the prey of PredatorPrey-v1, or against another network, and where that prey stays."""

import argparse

import numpy as np
from gymnasium import spaces

import decisiongym as dg
from decisiongym.envs.teamwork.predator_prey import PredatorPreyV1
from decisiongym.envs.teamwork.predator_prey.world import PREY
from decisiongym.episodes.runner import EpisodeRunner, episode_keys

EPISODES = 1000
NEAR_THE_ARENA = 1.2  # Along each axis. The arena reaches to 1.
CHASERS = {"direct": {}, "interceptor": {"lead": 0.4}, "encircler": {"lead": 0.3, "spread": 0.8}}
LEARNERS = {
    "2M steps": ({"steps": 2_000_000, "gamma": 0.95, "muon_rate": 0.03}, range(3)),
    "6M steps": ({"steps": 6_000_000, "gamma": 0.98, "gae_lambda": 0.9, "muon_rate": 0.03}, range(1)),
}


class NetworkPrey:
    """A perceptron with two ReLU layers, from a file of the arrays w1, b1 to w3, b3. A layer is x·wᵀ + b."""

    observation_space = spaces.Box(-1e5, 1e5, (14,))

    def __init__(self, path):
        with np.load(path) as stored:
            self.layers = [(stored[f"w{number}"].T, stored[f"b{number}"]) for number in (1, 2, 3)]

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        values = observation
        for weight, bias in self.layers[:-1]:
            values = np.maximum(values @ weight + bias, 0)
        weight, bias = self.layers[-1]
        return (values @ weight + bias).argmax(axis=1), None


def report(label, team, task):
    """Play the team in all three seats, and print its return and the share of steps with the prey near the arena."""
    runner = EpisodeRunner(team, task.replace(partners=["random"], num_controlled=3))
    simulator = runner.simulator(EPISODES)
    near = []
    for _ in runner.play(simulator, episode_keys(0, "the prey", EPISODES)):
        near.append(np.abs(simulator.states["positions"][:, PREY]).max(axis=1) < NEAR_THE_ARENA)
    print(f"{label:24} return {simulator.states['team_return'].mean():5.1f}, near {np.mean(near):.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prey", type=NetworkPrey, default=None, help="an .npz file with another prey's layers")
    task = PredatorPreyV1(prey=parser.parse_args().prey or "trained")
    for name, style in CHASERS.items():
        report(f"chaser, {name}", dg.make_agent("chaser", task, **style), task)
    for name, (settings, seeds) in LEARNERS.items():
        for seed in seeds:
            report(f"ippo, {name}, seed {seed}", dg.make_agent("ippo", task, seed, **settings).learn(), task)
