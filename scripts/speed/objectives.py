"""Speed of the multi-objective tasks beside MO-Gymnasium, on one core.

python scripts/speed/objectives.py [stepping]

Both sides step 4,096 environments with actions that were drawn beforehand, return reward vectors, and reset an
episode in the step after its end.
"""

import argparse
import warnings

import gymnasium
import mo_gymnasium
from harness import random_stepper, run, seconds_per_call
from mo_gymnasium.wrappers.vector import MOSyncVectorEnv

import decisiongym  # noqa: F401  (It registers its ids.)

LANES = 4096
PEERS = {"deep-sea": "deep-sea-treasure-v0", "resources": "resource-gathering-v0", "fruit-tree": "fruit-tree-v0"}


def stepping(arguments: argparse.Namespace) -> None:
    """4,096 lanes, against MOSyncVectorEnv of as many environments (target: 100× on deep-sea)."""
    warnings.filterwarnings("ignore", ".*precision lowered")  # MO-Gymnasium's reward spaces draw it.
    for model, peer_id in PEERS.items():
        ours = gymnasium.make_vec("decisiongym/MultiObjective-v0", LANES, model=model, vector_reward=True)
        peer = MOSyncVectorEnv([lambda peer_id=peer_id: mo_gymnasium.make(peer_id)] * LANES)
        seconds = seconds_per_call({"ours": (random_stepper(ours), 2000), "peer": (random_stepper(peer), 10)})
        print(
            f"{model}: {LANES / seconds['ours']:,.0f} against {LANES / seconds['peer']:,.0f} steps/s; "
            f"ratio {seconds['peer'] / seconds['ours']:,.0f}×"
        )


if __name__ == "__main__":
    run(argparse.ArgumentParser(description=__doc__), stepping)
