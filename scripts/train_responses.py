"""Train the responses behind the references of PredatorPrey-v0 and Foraging-v0. It takes five CPU minutes.

For each task, one agent trains beside the scripted partners of all splits and beside two self-play teams. A copy of it
is then tuned beside each held-out partner alone. These agents have met the test partners, so they are no baselines.
"""

import argparse
from pathlib import Path

import numpy as np

import decisiongym as dg
from decisiongym.core.io.archive import pack
from decisiongym.core.partner import SPLITS

RESPONSES = Path(__file__).parent.parent / "decisiongym" / "benchmarks" / "teamwork" / "responses"
# By id: the agent, the settings of the one that meets everyone, and what differs while a copy is tuned.
RECIPES = {
    "PredatorPrey-v0": (
        "ippo-naht",
        {"steps": 10_000_000, "lanes": 256, "gae_lambda": 0.85},
        {"steps": 3_000_000, "muon_rate": 0.01, "learning_rate": 0.003, "ent_coef": 0.01},
    ),
    "Foraging-v0": (
        "poam",
        {"steps": 3_000_000, "lanes": 256, "gae_lambda": 0.85, "muon_rate": 0.05},
        {"steps": 1_000_000, "muon_rate": 0.02, "learning_rate": 0.003, "ent_coef": 0.01},
    ),
}
SELF_PLAY_STEPS = {101: 400_000, 102: 800_000}  # By seed. No suite's partners have these seeds.


def save_small(agent, task, path):
    """Save the agent as one for ``task``, with its layers in half precision."""
    record = agent.to_record() | {"task": task}
    weights = record["parameters"]["weights"]
    for name, array in weights.items():
        if not name.startswith(("features.", "states.", "returns.")):
            weights[name] = array.astype(np.float16)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pack(record))
    print(f"{path}: {agent.steps:,} steps", flush=True)


def train(name, folder):
    """Train and save the responses of the task with this id."""
    method, settings, tuning = RECIPES[name]
    task = dg.make_task(f"decisiongym/{name}")
    pools = {split: task.replace(split=split).pool for split in SPLITS}
    teams = [dg.make_agent("ippo", task, seed).learn(steps) for seed, steps in SELF_PLAY_STEPS.items()]
    everyone = [partner for pool in pools.values() for partner in pool] + teams
    generalist = dg.make_agent(method, task.replace(partners=everyone), **settings).learn()
    save_small(generalist, task, folder / name / "everyone.zip")
    for partner in pools["validation"] + pools["test"]:
        specialist = dg.make_agent(method, task.replace(partners=[partner]), **settings | tuning)
        specialist.set_parameters(generalist.parameters())
        save_small(specialist.learn(), task, folder / name / f"{partner.label.replace(' ', '-')}.zip")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=RECIPES, help="default: both tasks")
    parser.add_argument("--out", type=Path, default=RESPONSES, help="default: the package's own folder")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else RECIPES:
        train(name, arguments.out)
