"""A causal Transformer over embedded tokens, with a key-value cache for decoding."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from decisiongym.agents.common.networks import perceptron
from decisiongym.core.errors import InputError


class Block(nn.Module):
    """Attention, then a two-layer perceptron, each after a layer norm."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.perceptron = nn.Sequential(nn.LayerNorm(width), *perceptron(width, 4 * width, width, activation=nn.GELU))

    def forward(self, tokens: Tensor, cache: Tensor | None, start: int, mask: Tensor | None) -> Tensor:
        rows, count, width = tokens.shape
        parts = self.project(tokens).view(rows, count, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        queries, keys, values = parts
        if cache is not None:
            cache[:, :, :, start : start + count] = parts[1:].transpose(0, 1)
            keys, values = cache[:, :, :, : start + count].unbind(1)
        causal = mask is None and count > 1
        mixed = functional.scaled_dot_product_attention(queries, keys, values, mask, is_causal=causal)
        tokens = tokens + self.merge(mixed.transpose(1, 2).reshape(rows, count, width))
        return tokens + self.perceptron(tokens)


class CausalTransformer(nn.Module):
    """GPT-2's layout, with learned positions. The caller embeds the tokens and reads out the result."""

    def __init__(self, width: int, layers: int, heads: int, length: int) -> None:
        super().__init__()
        if width % heads:
            raise InputError(f"the width {width} is not a multiple of the {heads} heads")
        self.positions = nn.Parameter(0.02 * torch.randn(length, width))
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.cache_shape = (layers, 2, heads, length, width // heads)
        """Of one row's keys and values."""
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=0.02)
                nn.init.zeros_(layer.bias)

    def new_cache(self, rows: int) -> Tensor:
        """Room for the keys and values of this many sequences."""
        return self.positions.new_zeros(rows, *self.cache_shape)

    def forward(
        self,
        tokens: Tensor,
        cache: Tensor | None = None,
        start: int = 0,
        mask: Tensor | None = None,
        places: Tensor | None = None,
    ) -> Tensor:
        """Outputs for ``tokens``, which are (rows, count, width) and stand at the positions from ``start``.

        With a ``cache``, their keys and values are written to it, and they attend to the positions before them there.
        A boolean ``mask`` of what each token may attend to replaces the causal one, and ``places`` their positions.
        """
        count = tokens.shape[1]
        if mask is None and cache is not None and start and count > 1:
            mask = torch.ones(count, start + count, dtype=torch.bool, device=tokens.device).tril(start)
        tokens = tokens + self.positions[slice(start, start + count) if places is None else places]
        for layer, block in enumerate(self.blocks):
            tokens = block(tokens, None if cache is None else cache[:, layer], start, mask)
        return self.norm(tokens)
