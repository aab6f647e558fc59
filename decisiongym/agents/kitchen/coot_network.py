"""CooT's network: a causal Transformer over a context of episodes, and then a few query states."""

import torch
from torch import Tensor, nn

from decisiongym.agents.common.networks import perceptron
from decisiongym.agents.common.transformer import CausalTransformer

_CONTEXT_GROUP = -1


class CoordinationTransformer(nn.Module):
    """A context token is the mean embedding of some consecutive steps. Blank tokens are hidden from attention.

    Its methods take ``tokens`` as (rows, context, width), and ``filled``, which says of each that it is not blank.

    Args:
        features: The length of a flat observation.
        actions: The number of actions.
        width: The number of features in a token.
        layers: The number of the Transformer's layers.
        heads: The number of attention heads.
        context: The number of tokens in a context.
        queries: The number of query states in a group.
        dropout: The Transformer's dropout.
    """

    def __init__(
        self,
        features: int,
        actions: int,
        width: int,
        layers: int,
        heads: int,
        context: int,
        queries: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.context = context
        self.queries = queries
        self.embed_step = perceptron(features + actions + 1, width, activate_output=True)
        self.embed_token = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.embed_query = perceptron(features, 2 * width, width)
        self.transformer = CausalTransformer(width, layers, heads, context + queries, dropout)
        self.logits = nn.Linear(width, actions)

    def forward(self, tokens: Tensor, filled: Tensor, queries: Tensor) -> Tensor:
        """Return the logits at each of ``queries``, which are (rows, groups, queries, features).

        The groups of a row share its context, and each is placed as if it came directly after it.
        """
        rows, groups = queries.shape[:2]
        sequence = torch.cat([self.embed_token(tokens), self.embed_query(queries).flatten(1, 2)], dim=1)
        context_positions = torch.arange(self.context, device=tokens.device)
        query_positions = torch.arange(self.context, self.context + self.queries, device=tokens.device)
        positions = torch.cat([context_positions, query_positions.repeat(groups)])
        outputs = self.transformer(sequence, mask=self._mask(filled, groups), places=positions)
        return self.logits(outputs[:, self.context :]).view(rows, groups, self.queries, -1)

    def read_context(self, tokens: Tensor, filled: Tensor) -> Tensor:
        """Return a key-value cache of the context."""
        cache = self.transformer.new_cache(len(tokens))
        self.transformer(self.embed_token(tokens), cache, mask=self._mask(filled, groups=0))
        return cache

    def answer(self, cache: Tensor, filled: Tensor, queries: Tensor) -> Tensor:
        """Return the logits at the last of (rows, queries, features). Only the queries pass through the network."""
        sees_context = filled[:, None].expand(-1, self.queries, -1)
        sees_queries = filled.new_ones(self.queries, self.queries).tril().expand(len(filled), -1, -1)
        mask = torch.cat([sees_context, sees_queries], dim=2)[:, None]
        outputs = self.transformer(self.embed_query(queries), cache, self.context, mask)
        return self.logits(outputs[:, -1])

    def _mask(self, filled: Tensor, groups: int) -> Tensor:
        """Return what each place may attend to, as (rows, 1, places, places), over a context and groups of queries.

        A place sees itself, and before it the context's filled tokens and its own group.
        """
        places = torch.arange(self.context + groups * self.queries, device=filled.device)
        group = (places - self.context).div(self.queries, rounding_mode="floor").clamp(min=_CONTEXT_GROUP)
        is_not_later = places[:, None] >= places
        is_context_or_own_group = (group == _CONTEXT_GROUP) | (group[:, None] == group)
        is_itself = places[:, None] == places
        is_filled = nn.functional.pad(filled, (0, groups * self.queries), value=True)[:, None]
        return (is_not_later & is_context_or_own_group & (is_filled | is_itself))[:, None]
