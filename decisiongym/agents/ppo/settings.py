"""The settings of the PPO. Their defaults are the recipe ``fast``."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from decisiongym.core.limits import Steps
from decisiongym.core.options import Count, NonNegative, Positive, Probability, option

Width = Annotated[int, Field(ge=1, le=8192)]

_SHORT = {
    "optimiser": "adam",
    "share_trunk": False,
    "ignore_constants": False,
    "action_bins": None,
    "steps": 1_000_000,
    "n_epochs": 3,
    "minibatches": 4,
    "learning_rate": 3e-3,
    "ent_coef": 0.02,
    "entropy_decay": 1.0,
}
_PAPER = _SHORT | {
    "steps": 20_000_000,
    "learning_rate": 5e-4,
    "anneal": False,
    "gamma": 0.99,
    "clip_range": 0.1,
    "ent_coef": 0.05,
    "n_epochs": 5,
    "lanes": 256,
    "n_steps": 100,
    "minibatches": 1,
    "recurrent": True,
    "embedding": 64,
}
RECIPES = {"short": _SHORT, "paper": _PAPER}


@dataclass(frozen=True)
class PPOSettings:
    """What every method that is built on ``PPO`` can be given."""

    recipe: Literal["fast", "short", "paper"] = option(
        "fast", "Other defaults: 'short' is a textbook PPO with Adam, and 'paper' has the NAHT authors' values."
    )
    backend: Literal["auto", "compiled", "torch"] = option(
        "auto", "What computes the gradient. 'auto' is compiled, unless a network, loss or device needs torch."
    )
    device: str = option("cpu", "The device of the torch back end.")
    steps: Steps = option(2_000_000, "The default budget, in joint environment steps.")

    observation: str | None = option(None, "The observation form that it learns on. None: the task's.")
    train_options: dict[str, Any] | None = option(None, "Options of the task that differ in training.")
    wrap: Any = option((), "Wrappers to train with. The agent applies the filters among them when it acts.")
    reward_weights: tuple[float, ...] | None = option(
        None, "The weight of each objective, where rewards are vectors. None: their mean."
    )

    network: str = option("mlp", "`mlp`, `mingru`, `gru`, `cnn`, or the import path of your own torch module.")
    recurrent: bool = option(False, "Whether `mlp` stands for `gru`.")
    keep_memory: bool = option(
        False, "Whether the network's memory lasts through all episodes with one partner, not just through one."
    )
    width: Width = option(64, "Units in each hidden layer.")
    share_trunk: bool = option(True, "Whether actor and critic share their hidden layers. A central critic never does.")
    share_parameters: bool | None = option(
        None, "Whether one network plays all seats. None: yes, unless it trains in opposed seats."
    )
    ignore_constants: bool = option(
        True, "Whether a feature counts only once it has varied in training. Leaving out the others saves arithmetic."
    )
    action_bins: Annotated[int, Field(ge=2, le=1024)] | None = option(
        None, "For continuous actions: how many values each component chooses among. None: a Gaussian."
    )
    embedding: Width = option(32, "The width of POAM's encoder and of its embedding. Other methods have none.")

    lanes: Count = option(128, "Environments stepped at once.")
    n_steps: Count = option(32, "Steps of each lane between updates.")
    n_epochs: Count = option(1, "Passes over each rollout.")
    batch_size: Count = option(2048, "Rows in a minibatch. A row is one step of one seat.")
    minibatches: Count | None = option(None, "Minibatches in each pass, in place of batch_size.")

    optimiser: Literal["muon", "adam"] = option("muon", "For the hidden layers' matrices. All else uses Adam.")
    muon_rate: Positive = option(0.05, "Muon's first step size.")
    weight_decay: NonNegative = option(0.03, "Muon's decoupled weight decay, without which it can collapse.")
    learning_rate: Positive = option(0.01, "Adam's first step size.")
    ent_coef: NonNegative = option(0.03, "The first weight of the entropy bonus.")
    anneal: bool = option(True, "Whether both step sizes and that weight fall to 0 over a call of learn.")
    entropy_decay: Positive = option(1.0, "The entropy's weight falls with this power of the budget that is left.")
    gamma: Probability = option(0.99, "The discount factor of future rewards.")
    gae_lambda: Probability = option(0.95, "The λ of the returns: 0 trusts the critic, and 1 the rewards alone.")
    clip_range: Positive = option(0.2, "PPO's ε: how far an action's probability may change in an update, as a share.")
    vf_coef: NonNegative = option(1.0, "The weight of the critic's loss, ½(return − V)².")


@dataclass(frozen=True)
class BanzhafSettings(PPOSettings):
    """The settings of the Banzhaf Machine."""

    gae_lambda: Probability = option(0.85, "The λ of the returns: 0 trusts the critic, and 1 the rewards alone.")
    terms: Count | None = option(None, "m: the longest return, in steps. None: 2^M − 1 for M seats.")


@dataclass(frozen=True)
class ShapleySettings(BanzhafSettings):
    """The settings of the Shapley Machine."""

    alpha: NonNegative = option(0.01, "The weight of the teammates' values in a seat's reward.")
    beta: NonNegative = option(0.01, "The weight of the loss that makes the values add up to the team's return.")
    sign: Literal["paper", "code"] = option("paper", "The paper subtracts the α term; the released code adds it.")
    standardise: bool = option(
        False, "Whether the α term is in standard units, as in the released code: of V(t), of V(t+1) and of the reward."
    )
