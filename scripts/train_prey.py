"""Train the prey of PredatorPrey-v1 together with three predators, and write its weights. It takes three CPU minutes.

The shipped weights are part of that id's rules, and a run repeats bit for bit only on one machine. So the result goes
to a file that you name.
"""

import argparse
import functools

import numpy as np

import decisiongym as dg
from decisiongym import authoring as kit
from decisiongym.envs.teamwork.predator_prey import PredatorPrey, PredatorPreyV1, rules, trained_prey
from decisiongym.envs.teamwork.predator_prey.observations import PREY_FEATURES
from decisiongym.envs.teamwork.predator_prey.trained_prey import WIDTH, PreyNetwork, TrainedPreyLane
from decisiongym.envs.teamwork.predator_prey.world import ACTION_COUNT, BODIES, CATCH_DISTANCE, PREDATORS, PREY

SETTINGS = {"steps": 26_000_000, "width": WIDTH, "gamma": 0.95, "lanes": 512, "muon_rate": 0.02, "entropy_decay": 0.3}

NEARNESS_COST = 0.5  # What the prey pays in a step for each predator that is near it, even a lone one.
STRAYING_COST = 1.5  # Nothing walls the arena, so it pays this in a step for each unit of length that it is outside.

# A good prey is seldom surrounded or driven far out, so it would not learn what to do then, and a new team of predators
# would exploit that. So episodes are short, and many begin in such a plight.
HORIZON = 40
SURROUNDED_CHANCE = 0.5
SURROUNDED_WITHIN = 0.35
SHIFTED_CHANCE = 0.3
FARTHEST_SHIFT = 1.5


@kit.kernel
def reset_for_prey(params, lane):
    """Begin an episode, perhaps with the predators around the prey, and perhaps away from the centre."""
    rules.reset(params, lane)
    is_surrounded = kit.uniform(lane) < SURROUNDED_CHANCE
    is_shifted = kit.uniform(lane) < SHIFTED_CHANCE
    for axis in range(2):
        if is_surrounded:
            for predator in range(PREDATORS):
                offset = SURROUNDED_WITHIN * (2 * kit.uniform(lane) - 1)
                lane.positions[predator, axis] = lane.positions[PREY, axis] + offset
        if is_shifted:
            shift = FARTHEST_SHIFT * (2 * kit.uniform(lane) - 1)
            for body in range(BODIES):
                lane.positions[body, axis] += shift


@kit.kernel
def step_for_prey(params, lane, actions, rewards):
    """Play a step, and charge the prey for near predators and for straying."""
    status = rules.step(params, lane, actions, rewards)
    for predator in range(PREDATORS):
        if rules.distance_to_prey(lane, predator) < CATCH_DISTANCE:
            rewards[PREY] -= NEARNESS_COST
    for axis in range(2):
        rewards[PREY] -= STRAYING_COST * max(abs(lane.positions[PREY, axis]) - 1, 0.0)
    return status


class Escape(PredatorPrey):
    """The task on which the prey trains."""

    @functools.cached_property
    def rules(self):
        return super().rules._replace(reset=reset_for_prey, step=step_for_prey)


def hunt(network):
    """Return PredatorPrey-v1 with this network as its prey."""

    class Hunt(PredatorPreyV1):
        rules = kit.Rules(TrainedPreyLane.dtype(), network, trained_prey.reset, trained_prey.step)

    return Hunt()


def network_of(agent):
    """Return the actor of the prey's seat, with the standardising of its inputs folded into the first layer."""
    weights = agent.parameters()["weights"]
    first, second, last = (
        np.vstack([weights[f"seat_{PREY}.actor.{layer}.weight"].T, weights[f"seat_{PREY}.actor.{layer}.bias"]])
        for layer in PreyNetwork._fields
    )
    # Standardising is affine, so its values at zero and at the unit vectors describe it.
    features = len(first) - 1
    probes = np.vstack([np.eye(features), np.zeros(features)]) / 2
    standardised = np.empty(probes.shape, np.float32)
    agent.policy.observation_moments.standardise(probes, np.arange(features), standardised)
    outputs = standardised @ first[:-1] + first[-1]
    slopes = 2 * (outputs[:PREY_FEATURES] - outputs[-1])
    layers = (np.vstack([slopes, outputs[-1]]), second, last[:, :ACTION_COUNT])
    return PreyNetwork(*(np.ascontiguousarray(layer, np.float32) for layer in layers))


def train(seed):
    """Return the prey's network."""
    agent = dg.make_agent("ippo", Escape(prey="seat", horizon=HORIZON), seed, **SETTINGS)
    return network_of(agent.learn())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="the .npz file to write")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    np.savez(arguments.out, **train(arguments.seed)._asdict())
