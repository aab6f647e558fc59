"""Solve RockSample, and render three episodes of the optimal policy."""

import argparse

import decisiongym as dg

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", default="runs/rocks.gif", help="a .gif or an .mp4")
arguments = parser.parse_args()

task = dg.make_task("decisiongym/RockSample-v0", rocks=[(0, 1), (1, 1), (1, 2), (2, 0)], good=2, horizon=9)
agent = dg.make_agent("column-generation", task).learn()
returns = dg.rollout(agent, task, out=arguments.out, episodes=3)
print(f"Wrote {arguments.out}. Returns: {returns}")
