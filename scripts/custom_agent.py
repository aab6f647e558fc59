"""A plain PyTorch agent, written outside the package, which then competes in a comparison.

It inherits nothing from decisiongym. Run this file, or name the class on the command line:

    decisiongym compare --env decisiongym/Bird-v0 --agents random bayes scripts/custom_agent.py:Reinforce
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

import decisiongym as dg


class Reinforce:
    """A GRU over observations and own actions. Each update leans toward the starts that it does worst from."""

    default_steps = 600_000

    def __init__(self, task: Any, seed: int = 0, width: int = 32, lanes: int = 512, rate: float = 0.02) -> None:
        self.task, self.seed, self.lanes, self.width = task, seed, lanes, width
        self.generator = torch.Generator().manual_seed(seed)
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            self.see = nn.Embedding(task.observation_space.n, width)
            self.recall = nn.Embedding(task.action_space.n, width)
            self.cell = nn.GRUCell(width, width)
            self.head = nn.Linear(width, task.action_space.n)
        modules = nn.ModuleList([self.see, self.recall, self.cell, self.head])
        self.optimiser = torch.optim.Adam(modules.parameters(), rate)

    def step(self, observation: Any, hidden: torch.Tensor, greedy: bool = False) -> tuple[torch.Tensor, ...]:
        """The actions, the log-probabilities of all actions, and the next hidden state."""
        hidden = self.cell(self.see(torch.as_tensor(observation)), hidden)
        log_p = self.head(hidden).log_softmax(-1)
        action = log_p.argmax(-1) if greedy else log_p.exp().multinomial(1, generator=self.generator)[:, 0]
        return action, log_p, hidden + self.recall(action)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, tuple[np.ndarray]]:
        """Stable-Baselines3's signature. It is all that evaluating and rendering need."""
        batch = np.atleast_1d(observation)
        hidden = torch.zeros(len(batch), self.width) if state is None else torch.tensor(state[0])
        if episode_start is not None:
            hidden[torch.tensor(np.atleast_1d(episode_start), dtype=torch.bool)] = 0
        with torch.no_grad():
            action, _, hidden = self.step(batch, hidden, deterministic)
        return action.numpy().reshape(np.shape(observation)), (hidden.numpy(),)

    def learn(self, steps: int | None = None, callback: Callable[[int], object] | None = None) -> "Reinforce":
        """Calling ``callback`` with the steps so far gives the report its learning curve."""
        env, horizon = dg.make_vec(self.task, self.lanes, autoreset_mode="same-step"), self.task.horizon
        observation, info = env.reset(seed=self.seed)
        for done in range(0, self.default_steps if steps is None else steps, self.lanes * horizon):
            hidden, start, played = torch.zeros(self.lanes, self.width), torch.as_tensor(info["start"]), []
            for time in range(horizon):  # Every episode here lasts exactly the horizon.
                action, log_p, hidden = self.step(observation, hidden)
                observation, reward, _, _, info = env.step(action.numpy())
                chosen, entropy = log_p.gather(1, action[:, None])[:, 0], -(log_p.exp() * log_p).sum(-1)
                played.append((chosen, entropy, torch.as_tensor(reward).float() * self.task.discount**time))
            chosen, entropy, rewards = map(torch.stack, zip(*played, strict=True))
            to_go = rewards.flip(0).cumsum(0).flip(0)
            to_go = to_go / (to_go[0].std() + 1e-8)
            groups = nn.functional.one_hot(start.long()).float()
            baseline = (to_go @ groups / groups.sum(0).clamp(min=1)) @ groups.T  # By step and start.
            emphasis = (-5 * baseline[0]).softmax(0)
            loss = -(emphasis * (chosen * (to_go - baseline) + 0.02 * entropy)).sum()
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            if callback:
                callback(done + self.lanes * horizon)
        return self


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", default="runs/custom-agent")
    arguments = parser.parse_args()

    agents = ["random", "bayes", "column-generation", {"name": Reinforce, "steps": arguments.steps}]
    experiment = {"seeds": arguments.seeds, "env": [{"id": "decisiongym/Bird-v0", "agents": agents}]}
    for row in dg.compare(experiment, out=arguments.out)["rows"]:
        print(f"{row['agent']:20}{row['score']:8.3f}   {row['reference_kind']} {row['reference']:.3f}")
    print(f"Report: {arguments.out}/report.html")
