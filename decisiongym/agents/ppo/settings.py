"""The settings of the multi-agent PPO. The defaults are a short recipe for a CPU."""

from dataclasses import dataclass
from typing import Any, Literal

from decisiongym.agents.common.torch_learner import TorchSettings
from decisiongym.core.options import Count, Natural, NonNegative, Positive, Probability, option

PAPER_RECIPE = {
    "steps": 20_000_000,
    "learning_rate": 5e-4,
    "anneal": False,
    "gamma": 0.99,
    "clip_range": 0.1,
    "ent_coef": 0.05,
    "n_epochs": 5,
    "n_steps": 100,
    "minibatches": 1,
    "recurrent": True,
    "embedding": 64,
}


@dataclass(frozen=True)
class TeamSettings(TorchSettings):
    recipe: Literal["short", "paper"] = option("short", "'paper' makes the NAHT authors' values the defaults.")
    steps: Natural = option(1_000_000, "The default budget, in joint environment steps.")
    observation: str | None = option(None, "The form that it learns on. None: the task's.")
    train_options: dict[str, Any] | None = option(None, "Options of the task that differ in training.")
    lanes: Count = option(128, "Environments stepped at once.")
    n_steps: Count = option(32, "Steps of each lane between updates.")
    n_epochs: Count = option(3, "Passes over each rollout.")
    minibatches: Count = option(4, "Updates in each pass.")
    learning_rate: Positive = option(3e-3, "Adam's first step size.")
    ent_coef: NonNegative = option(0.02, "The first weight of the entropy bonus.")
    anneal: bool = option(True, "Whether those two fall linearly to 0 over a call of learn.")
    gamma: Probability = option(0.99, "The discount.")
    gae_lambda: Probability = option(0.95, "The λ of the returns.")
    clip_range: Positive = option(0.2, "PPO's ε.")
    width: Count = option(64, "Of the actor's and the critic's two hidden layers.")
    recurrent: bool = option(False, "Whether the second of those is a GRU.")
    embedding: Count = option(32, "Width of POAM's encoder and of its embedding. Other methods have none.")


@dataclass(frozen=True)
class BanzhafSettings(TeamSettings):
    gae_lambda: Probability = option(0.85, "The λ of the returns.")
    terms: Count | None = option(None, "m: the longest return, in steps. None: 2^M − 1 for M seats.")


@dataclass(frozen=True)
class ShapleySettings(BanzhafSettings):
    alpha: NonNegative = option(0.01, "The weight of the teammates' values in a seat's reward.")
    beta: NonNegative = option(0.01, "The weight of the loss that makes the values add up to the team's return.")
    sign: Literal["paper", "code"] = option("paper", "The paper subtracts the α term; the released code adds it.")
