"""The peers of ppo.py that need a process of their own. For each line read, prints one figure in CPU seconds.

ppo_peers.py decisiongym AGENT ENV OPTIONS SETTINGS    a joint step of training, in the decisiongym that is found
ppo_peers.py until GOAL AGENT ENV OPTIONS SETTINGS     a run until self-play earns GOAL, with a new seed each time
ppo_peers.py jaxmarl CLONE                             a joint step of JaxMARL's IPPO, from a clone of its repository
"""

import itertools
import json
import os
import runpy
import sys
import time
from collections.abc import Callable
from contextlib import suppress

Measure = Callable[[], float]

CHECK_EVERY = 16_384
EPISODES = 64


class ReachedError(Exception):
    """Ends a run whose goal is met."""


def decisiongym(agent: str, env_id: str, options: str, settings: str) -> Measure:
    """Timed from the end of the first update, so that building and loading are left out."""
    import decisiongym as dg

    task = dg.make_task(env_id, **json.loads(options))

    def measure() -> float:
        marks: list[tuple[int, float]] = []
        learner = dg.make_agent(agent, task, **json.loads(settings))
        learner.learn(callback=lambda steps: marks.append((steps, time.process_time())))
        (first_steps, began), (last_steps, ended) = marks[1], marks[-1]
        return (ended - began) / (last_steps - first_steps)

    return measure


def until(goal: str, agent: str, env_id: str, options: str, settings: str) -> Measure:
    """The clock stands still while the agent is scored. A run that never gets there takes infinitely long."""
    import decisiongym as dg

    task = dg.make_task(env_id, **json.loads(options))
    seeds = itertools.chain([1000], itertools.count())  # The first call only compiles.

    def measure() -> float:
        learner = dg.make_agent(agent, task, next(seeds), **json.loads(settings))
        learning = 0.0
        checks = 0
        began = time.process_time()

        def check(steps: int) -> None:
            nonlocal learning, checks, began
            if steps // CHECK_EVERY > checks:
                checks = steps // CHECK_EVERY
                learning += time.process_time() - began
                if dg.cross_play([learner], task, episodes=EPISODES)[0, 0] >= float(goal):
                    raise ReachedError
                began = time.process_time()

        with suppress(ReachedError):
            learner.learn(callback=check)
            return float("inf")
        return learning

    return measure


def jaxmarl(clone: str) -> Measure:
    """Its feed-forward IPPO on cramped_room, with our batch sizes, one epoch and ReLU. Its logging is turned off."""
    import jax
    import wandb
    import yaml

    wandb.log = lambda metrics: None
    program = runpy.run_path(f"{clone}/baselines/IPPO/ippo_ff_overcooked.py")
    with open(f"{clone}/baselines/IPPO/config/ippo_ff_overcooked.yaml") as file:
        config = yaml.safe_load(file)
    steps = 20 * 128 * 32
    config |= {"NUM_ENVS": 128, "NUM_STEPS": 32, "UPDATE_EPOCHS": 1, "NUM_MINIBATCHES": 4, "ACTIVATION": "relu"}
    config |= {"LR": 2.5e-4, "TOTAL_TIMESTEPS": steps, "REW_SHAPING_HORIZON": steps}
    config["ENV_KWARGS"] = {"layout": program["overcooked_layouts"]["cramped_room"]}
    train = jax.jit(program["make_train"](config))

    def measure() -> float:
        began = time.process_time()
        jax.block_until_ready(train(jax.random.PRNGKey(0)))
        return (time.process_time() - began) / steps

    return measure


if __name__ == "__main__":
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a peer prints must not be taken for a result.
    measure = {"decisiongym": decisiongym, "until": until, "jaxmarl": jaxmarl}[sys.argv[1]](*sys.argv[2:])
    measure()
    for _ in sys.stdin:
        print(measure(), file=results, flush=True)
