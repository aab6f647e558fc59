"""The settings of ``coot``."""

from dataclasses import dataclass
from typing import Any, Literal

from decisiongym.agents.common.torch_learner import TorchSettings
from decisiongym.core.limits import KeptEpisodes, Layers, PositiveSteps, SmallCount, Width
from decisiongym.core.options import NonNegative, Positive, Probability, option

PAPER_RECIPE: dict[str, Any] = {
    "observation": "lossless",
    "layers": 4,
    "width": 128,
    "context_episodes": 5,
    "tokens_per_episode": 200,
    "queries": 6,
    "chunks": 10,
    "episodes": 125,
    "detours": 0.0,
    "slips": 0.0,
    "learning_rate": 3e-4,
    "steps": 200_000_000,
}
"""The defaults under ``recipe="paper"``. The Transformer's and the context's sizes are the paper's."""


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
    queries: SmallCount = option(2, "The number of query states: the present observation, and those just before it.")
    chunks: SmallCount = option(5, "Training cuts each episode of a context into this many chunks, and shuffles them.")
    episodes: KeptEpisodes = option(40, "The number of training episodes with each partner, in each seat.")
    detours: Probability = option(0.5, "The share of the training episodes that another partner's best response plays.")
    slips: Probability = option(0.1, "The share of the actions in the training episodes that are random.")
    batch_size: SmallCount = option(16, "The number of contexts in an update.")
    groups: SmallCount = option(16, "The number of groups of query states that share a context in training.")
    learning_rate: Positive = option(3e-3, "Adam's largest step size. After a warm-up it falls to 0 along a cosine.")
    weight_decay: NonNegative = option(0.01, "The strength of AdamW's decoupled weight decay.")
    steps: PositiveSteps = option(1_000_000, "Its default budget: labelled query states to train on, repeats included.")
