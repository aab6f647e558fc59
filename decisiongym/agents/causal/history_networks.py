"""Policies over a Bernoulli bandit's history, which has a token for each round.

With K arms, token 2·arm + reward says what the round before showed, and token 2K opens the episode. Both networks
take tokens as (rows, count) and give the next arm's logits after each, as (rows, count, arms). To go on from the
token at ``start``, they take what ``new_cache`` gave, in which they keep what they need of the earlier ones.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from decisiongym.agents.common.networks import perceptron
from decisiongym.agents.common.transformer import INITIAL_DEVIATION, CausalTransformer

_LAYERS = 2
_HEADS = 2


class CountsPerceptron(nn.Module):
    """One perceptron scores every arm from its wins, its losses, its posterior mean and the rounds that are left."""

    def __init__(self, arms: int, rounds: int, width: int) -> None:
        super().__init__()
        self.arms = arms
        self.rounds = rounds
        self.score = perceptron(4, width, width, 1)

    def new_cache(self, rows: int) -> Tensor:
        """Room for how often each token has come."""
        return next(self.parameters()).new_zeros(rows, 1, 2 * self.arms + 1)

    def forward(self, tokens: Tensor, cache: Tensor | None = None, start: int = 0) -> Tensor:
        counts = functional.one_hot(tokens, 2 * self.arms + 1).cumsum(dim=1).float()
        if cache is not None:
            counts += cache
            cache.copy_(counts[:, -1:])
        losses, wins = counts[..., :-1].unflatten(-1, (self.arms, 2)).unbind(-1)
        played = (wins + losses).sum(dim=-1, keepdim=True).expand_as(wins)
        posterior_mean = (wins + 1) / (wins + losses + 2)
        features = [wins.log1p(), losses.log1p(), 2 * posterior_mean - 1, 1 - played / self.rounds]
        return self.score(torch.stack(features, dim=-1)).squeeze(-1)


class HistoryTransformer(nn.Module):
    """A causal Transformer over the tokens themselves."""

    def __init__(self, arms: int, rounds: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(2 * arms + 1, width)
        nn.init.normal_(self.embed.weight, std=INITIAL_DEVIATION)
        self.body = CausalTransformer(width, _LAYERS, _HEADS, rounds)
        self.head = nn.Linear(width, arms)
        nn.init.normal_(self.head.weight, std=INITIAL_DEVIATION)
        nn.init.zeros_(self.head.bias)

    def new_cache(self, rows: int) -> Tensor:
        """Room for the keys and values."""
        return self.body.new_cache(rows)

    def forward(self, tokens: Tensor, cache: Tensor | None = None, start: int = 0) -> Tensor:
        return self.head(self.body(self.embed(tokens), cache, start))
