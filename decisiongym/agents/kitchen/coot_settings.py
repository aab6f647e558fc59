"""The settings of ``coot``."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from decisiongym.agents.common.torch_learner import TorchSettings
from decisiongym.core.limits import KeptEpisodes, Layers, PositiveSteps, SmallCount, Width
from decisiongym.core.options import NonNegative, Positive, Probability, option

PAPER_DATA: dict[str, Any] = {
    "context_episodes": 5,
    "chunks": 10,
    "keep_first_chunk": True,
    "blanking_power": 1.3,
    "detours": 0.0,
    # The authors play 30 episodes in 250 at each of the two rates, which is about one in eight.
    "slips": (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.15, 0.25),
}
"""How the authors play their episodes and make contexts of them."""

PAPER_RECIPE: dict[str, Any] = PAPER_DATA | {
    "observation": "lossless",
    "layers": 4,
    "width": 128,
    "tokens_per_episode": 200,
    "sampled_steps": None,
    "queries": 6,
    "episodes": 125,
    "batch_size": 120,
    "groups": 1,
    "learning_rate": 5e-5,
    "weight_decay": 0.001,
    "dropout": 0.3,
    "max_grad_norm": 0.25,
    "steps": 20 * 36 * 125 * 70 * 6,  # Epochs, partners, contexts of each, groups of each, and states in a group.
}
"""The defaults under ``recipe="paper"``."""


@dataclass(frozen=True)
class CootSettings(TorchSettings):
    """The defaults are those of the recipe ``small``."""

    recipe: Literal["small", "paper"] = option(
        "small", "The set of defaults: `small` trains on a CPU, and `paper` has the paper's sizes."
    )
    observation: str = option("compact", "The observation form that it sees.")
    layers: Layers = option(2, "The number of the Transformer's layers.")
    width: Width = option(64, "The number of features in a token. It must be a multiple of `heads`.")
    heads: SmallCount = option(2, "The number of attention heads in each layer.")
    context_episodes: SmallCount = option(3, "The number of recent episodes in the context.")
    tokens_per_episode: SmallCount = option(
        5,
        "The most tokens that an episode takes in the context. "
        "If it has more steps, a token is the mean embedding of consecutive ones.",
    )
    sampled_steps: SmallCount | None = option(
        None, "Training estimates each token from this many of its steps, drawn at random. None: it reads them all."
    )
    queries: SmallCount = option(2, "The number of query states: the present observation, and those just before it.")
    chunks: SmallCount = option(5, "Training cuts each episode of a context into this many chunks, and shuffles them.")
    keep_first_chunk: bool = option(False, "Whether that shuffle leaves each episode's first chunk in its place.")
    blanking_power: NonNegative = option(
        0.0, "Training blanks the first k episodes of a context, with odds of (k + 1) to the power of minus this."
    )
    episodes: KeptEpisodes = option(40, "The number of training episodes with each partner, in each seat.")
    detours: Probability = option(0.5, "The share of the training episodes that another partner's best response plays.")
    slips: Probability | Annotated[tuple[Probability, ...], Field(min_length=1)] = option(
        0.1, "The share of the actions in the training episodes that are random, or shares that episodes take in turn."
    )
    batch_size: SmallCount = option(16, "The number of contexts in an update.")
    groups: SmallCount = option(16, "The number of groups of query states that share a context in training.")
    learning_rate: Positive = option(3e-3, "Adam's largest step size. After a warm-up it falls to 0 along a cosine.")
    weight_decay: NonNegative = option(0.01, "The strength of AdamW's decoupled weight decay.")
    dropout: Probability = option(0.0, "The share of each attention's and perceptron's output that training drops.")
    max_grad_norm: Positive = option(1.0, "The norm to which each gradient is clipped.")
    steps: PositiveSteps = option(1_000_000, "Its default budget: labelled query states to train on, repeats included.")
