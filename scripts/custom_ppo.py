"""A method of your own on our PPO: an extra loss that makes the network tell its partners apart."""

import argparse

from torch import nn

import decisiongym as dg
from decisiongym.agents.ppo import PPO


class PartnerAwarePPO(PPO):
    """PPO whose last hidden layer must also predict which of the training partners it is playing with."""

    def build_extra_modules(self):
        return {"classifier": nn.Linear(self.settings.width, len(self.task.pool))}

    def extra_loss(self, batch, modules):
        # With memory, a minibatch holds whole sequences, and so some steps in which a partner had the seat.
        logits = modules["classifier"](batch.hidden[batch.controlled])
        return 0.1 * nn.functional.cross_entropy(logits, batch.partner[batch.controlled])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()

    # A partner's type shows only over several steps, so both learners get memory.
    shared = {"network": "mingru", "steps": arguments.steps}
    agents = ["forager", {"name": "fast-ppo", **shared}, {"name": PartnerAwarePPO, **shared}]
    env = {"id": "decisiongym/Foraging-v0", "options": {"num_controlled": 1}, "agents": agents}
    for row in dg.compare({"seeds": arguments.seeds, "env": env}, "runs/custom-ppo")["rows"]:
        print(f"{row['agent']:16} {row['score']:.3f}")
    print("The report is runs/custom-ppo/report.html")
