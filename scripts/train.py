"""Train Stable-Baselines3's own PPO on many lanes at once, and read its score against the optimum."""

import argparse

from stable_baselines3 import PPO

import decisiongym as dg
from decisiongym.agents.mepomdp import solve

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=300_000)
parser.add_argument("--out", default="runs/bird-ppo.zip")
arguments = parser.parse_args()

task = dg.make_task("decisiongym/Bird-v0")
env = dg.make_sb3(task, num_envs=256, wrap=["adversary", "belief"])
model = PPO(
    "MlpPolicy", env, n_steps=16, batch_size=1024, n_epochs=4, learning_rate=3e-3, gamma=1, ent_coef=0.05, seed=0
)
model.learn(arguments.steps).save(arguments.out)

print(f"PPO from its worst start: {dg.evaluate(model, task, wrap=['belief'])['score']:.3f}")
print(f"The optimum:              {solve(task.model, task.horizon).value:.3f}")
