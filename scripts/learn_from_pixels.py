"""Train our CNN and Stable-Baselines3's CnnPolicy on the pictures of a small foraging task, beside random play.

Each trained agent is also scored blind, with the picture of another episode in place of its own. What it earns above
that, it earns by looking.
"""

import argparse
import time

import numpy as np

import decisiongym as dg

EPISODES = 1000
# One item of food, which the agent must reach and load together with its partner within eight steps.
OPTIONS = {"size": 5, "players": 2, "food": 1, "cooperative": True, "horizon": 8, "partners": "forager"}


def mean_return(agent, task, blind=False):
    """The mean return of one episode in each of many lanes."""
    env = dg.make_vec(task, EPISODES, observation=agent.observation, split="test", autoreset_mode="same-step")
    observations, _ = env.reset(seed=0)
    state = None
    returns = np.zeros(EPISODES)
    running = np.ones(EPISODES, bool)
    while running.any():
        actions, state = agent.predict(np.roll(observations, 1, axis=0) if blind else observations, state)
        observations, rewards, terminated, truncated, _ = env.step(actions)
        returns += rewards * running
        running &= ~(terminated | truncated)
    return returns.mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="+", default=["fast-ppo", "ppo"])
    parser.add_argument("--steps", type=int, default=40_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()

    task = dg.make_task("decisiongym/Foraging-v0", observation="pixels", **OPTIONS)
    for name in ("random", "forager"):
        print(f"{name:10} return {mean_return(dg.make_agent(name, task), task):.3f}", flush=True)
    for seed in arguments.seeds:
        for name in arguments.agents:
            began = time.process_time()
            agent = dg.make_agent(name, task, seed).learn(arguments.steps)
            seconds = time.process_time() - began
            scores = f"return {mean_return(agent, task):.3f}   blind {mean_return(agent, task, blind=True):.3f}"
            print(f"{name:10} {scores}   seed {seed}, trained for {seconds:.0f} s", flush=True)
