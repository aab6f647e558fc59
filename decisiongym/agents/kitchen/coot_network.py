"""CooT's network: a causal Transformer over a context of episodes, and then a few query states."""

import torch
from torch import Tensor, nn

from decisiongym.agents.common.transformer import CausalTransformer


class CoordinationTransformer(nn.Module):
    """A context token is the mean embedding of some consecutive steps. Blank tokens are hidden from attention."""

    def __init__(
        self, features: int, actions: int, width: int, layers: int, heads: int, context: int, queries: int
    ) -> None:
        super().__init__()
        self.context, self.queries = context, queries
        self.embed_step = nn.Sequential(nn.Linear(features + actions + 1, width), nn.ReLU())
        self.embed_token = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.embed_query = nn.Sequential(nn.Linear(features, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
        self.transformer = CausalTransformer(width, layers, heads, context + queries)
        self.logits = nn.Linear(width, actions)

    def _mask(self, filled: Tensor, groups: int) -> Tensor:
        """Over the context and then groups of queries, none of which sees another group."""
        places = torch.arange(self.context + groups * self.queries, device=filled.device)
        group = (places - self.context).div(self.queries, rounding_mode="floor").clamp(min=-1)
        allowed = (places[:, None] >= places) & ((group[:, None] == group) | (group < 0))
        visible = nn.functional.pad(filled, (0, groups * self.queries), value=True)
        return (allowed & (visible[:, None] | (places[:, None] == places)))[:, None]

    def forward(self, pooled: Tensor, filled: Tensor, queries: Tensor) -> Tensor:
        """Logits at each of ``queries``, which are (rows, groups, queries, features). Groups share a context."""
        rows, groups = queries.shape[:2]
        tokens = torch.cat([self.embed_token(pooled), self.embed_query(queries).flatten(1, 2)], dim=1)
        places = torch.arange(self.context + self.queries, device=tokens.device)
        places = torch.cat([places[: self.context], places[self.context :].repeat(groups)])
        outputs = self.transformer(tokens, mask=self._mask(filled, groups), places=places)
        return self.logits(outputs[:, self.context :]).view(rows, groups, self.queries, -1)

    def read_context(self, pooled: Tensor, filled: Tensor) -> Tensor:
        """A key-value cache of the context."""
        cache = self.transformer.new_cache(len(pooled))
        self.transformer(self.embed_token(pooled), cache, mask=self._mask(filled, 0))
        return cache

    def answer(self, cache: Tensor, filled: Tensor, queries: Tensor) -> Tensor:
        """Logits at the last of (rows, queries, features). Only the queries pass through the network."""
        own = filled.new_ones(self.queries, self.queries).tril().expand(len(filled), -1, -1)
        mask = torch.cat([filled[:, None].expand(-1, self.queries, -1), own], dim=2)[:, None]
        return self.logits(self.transformer(self.embed_query(queries), cache, self.context, mask)[:, -1])
