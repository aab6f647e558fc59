"""A plain PyTorch agent, written outside the package, which then competes in a comparison.

It inherits nothing from decisiongym. Run this file, or name the class on the command line:

    decisiongym compare --env decisiongym/Bird-v0 --agents random bayes scripts/custom_agent.py:Reinforce
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

import decisiongym as dg

ENTROPY_WEIGHT = 0.02
WORST_START_EMPHASIS = 5


class Episodes(NamedTuple):
    """One episode in each lane. All but ``starts`` have the step first, and then the lane."""

    starts: torch.Tensor
    log_probabilities: torch.Tensor
    """Those of the actions that were taken."""
    entropies: torch.Tensor
    rewards: torch.Tensor
    """Already discounted."""


class Reinforce:
    """A GRU over observations and own actions. Each update leans toward the starts that it does worst from."""

    default_steps = 600_000

    def __init__(self, task: Any, seed: int = 0, width: int = 32, lanes: int = 512, rate: float = 0.02) -> None:
        self.task = task
        self.seed = seed
        self.lanes = lanes
        self.width = width
        self.generator = torch.Generator().manual_seed(seed)
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            self.embed_observation = nn.Embedding(task.observation_space.n, width)
            self.embed_action = nn.Embedding(task.action_space.n, width)
            self.cell = nn.GRUCell(width, width)
            self.head = nn.Linear(width, task.action_space.n)
        modules = nn.ModuleList([self.embed_observation, self.embed_action, self.cell, self.head])
        self.optimiser = torch.optim.Adam(modules.parameters(), rate)

    def step(self, observation: np.ndarray, hidden: torch.Tensor, greedy: bool = False) -> tuple[torch.Tensor, ...]:
        """The actions, the log-probabilities of all actions, and the next hidden state."""
        hidden = self.cell(self.embed_observation(torch.as_tensor(observation)), hidden)
        log_policy = self.head(hidden).log_softmax(-1)
        action = log_policy.argmax(-1) if greedy else log_policy.exp().multinomial(1, generator=self.generator)[:, 0]
        return action, log_policy, hidden + self.embed_action(action)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, tuple[np.ndarray]]:
        """Act with Stable-Baselines3's signature. It is all that evaluating and rendering need."""
        batch = np.atleast_1d(observation)
        hidden = torch.zeros(len(batch), self.width) if state is None else torch.tensor(state[0])
        if episode_start is not None:
            hidden[torch.tensor(np.atleast_1d(episode_start), dtype=torch.bool)] = 0
        with torch.no_grad():
            action, _, hidden = self.step(batch, hidden, deterministic)
        return action.numpy().reshape(np.shape(observation)), (hidden.numpy(),)

    def learn(self, steps: int | None = None, callback: Callable[[int], object] | None = None) -> "Reinforce":
        """Train. Calling ``callback`` with the steps so far gives the report its learning curve."""
        budget = self.default_steps if steps is None else steps
        steps_per_update = self.lanes * self.task.horizon
        batches = self.collect()
        for done in range(0, budget, steps_per_update):
            self.update(next(batches))
            if callback:
                callback(done + steps_per_update)
        return self

    def collect(self) -> Iterator[Episodes]:
        """Play batch after batch of episodes with the present policy."""
        env = dg.make_vec(self.task, self.lanes, autoreset_mode="same-step")
        observation, info = env.reset(seed=self.seed)
        while True:
            starts = torch.as_tensor(info["start"])
            hidden = torch.zeros(self.lanes, self.width)
            log_probabilities = []
            entropies = []
            rewards = []
            for time in range(self.task.horizon):  # Every episode here lasts exactly the horizon.
                action, log_policy, hidden = self.step(observation, hidden)
                observation, reward, _, _, info = env.step(action.numpy())
                log_probabilities.append(log_policy.gather(1, action[:, None])[:, 0])
                entropies.append(-(log_policy.exp() * log_policy).sum(-1))
                rewards.append(torch.as_tensor(reward).float() * self.task.discount**time)
            yield Episodes(starts, torch.stack(log_probabilities), torch.stack(entropies), torch.stack(rewards))

    def update(self, episodes: Episodes) -> None:
        """Take one step of REINFORCE, with the mean return from the same start as the baseline."""
        returns = episodes.rewards.flip(0).cumsum(0).flip(0)
        returns = returns / (returns[0].std() + 1e-8)
        has_start = nn.functional.one_hot(episodes.starts.long()).float()
        mean_by_start = returns @ has_start / has_start.sum(0).clamp(min=1)
        baseline = mean_by_start @ has_start.T
        emphasis = (-WORST_START_EMPHASIS * baseline[0]).softmax(0)
        objective = episodes.log_probabilities * (returns - baseline) + ENTROPY_WEIGHT * episodes.entropies
        loss = -(emphasis * objective).sum()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()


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
