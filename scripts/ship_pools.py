"""Train the pools and the baselines that come with the package, into a folder laid out as a benchmark's ``trained``.

python scripts/ship_pools.py OUT [NAME ...]    with names such as Kitchen-v1/cramped_room, only those

A shipped pool is part of its id, and a run repeats bit for bit only on one machine. So nothing in the package is
overwritten. A run that is killed goes on where it stopped.
"""

import argparse
import shutil
from pathlib import Path

import decisiongym as dg
from decisiongym.core import registry

BASELINES = ["ippo", "fcp", "mep"]


def build(name: str, out: Path) -> None:
    """Make one pool with its task's own recipe, and train the baselines with their default settings and seed 0."""
    env_id, _, layout = name.partition("/")
    options = {"layout": layout} if layout else {}
    work = out / "work" / name
    dg.make_pool(dg.make_task(env_id, **options), work / "pool")
    env = {"name": "task", "id": env_id, "options": options | {"partners": str(work / "pool")}, "agents": BASELINES}
    dg.compare({"env": [env]}, work / "baselines", seeds=1)
    (out / name).mkdir(parents=True, exist_ok=True)
    shutil.copy(work / "pool" / "pool.zip", out / name)
    if env_id == "Kitchen-v1":  # Only the kitchen's agents imitate the teammates.
        shutil.copy(work / "pool" / "teammates.zip", out / name)
    for baseline in BASELINES:
        shutil.copy(work / "baselines" / "agents" / "task" / baseline / "seed-0.zip", out / name / f"{baseline}.zip")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME")
    arguments = parser.parse_args()
    for name in arguments.names or registry.shipped_pools:
        build(name, arguments.out.resolve())
