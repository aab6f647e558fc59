"""A causal Transformer over embedded tokens, with a key-value cache for decoding."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from decisiongym.agents.common.networks import perceptron
from decisiongym.core.errors import InputError
from decisiongym.core.limits import check_weights

INITIAL_DEVIATION = 0.02
"""The standard deviation of the initial weights, as in GPT-2."""


class Block(nn.Module):
    """Attention, then a two-layer perceptron. Each follows a layer norm, and is added to its input."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.dropout = nn.Dropout(dropout)
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.perceptron = nn.Sequential(nn.LayerNorm(width), *perceptron(width, 4 * width, width, activation=nn.GELU))

    def forward(self, tokens: Tensor, cache: Tensor | None, start: int, mask: Tensor | None) -> Tensor:
        """Transform the tokens. The arguments are ``CausalTransformer.forward``'s, with this layer's cache."""
        tokens = tokens + self.dropout(self._attend(tokens, cache, start, mask))
        return tokens + self.dropout(self.perceptron(tokens))

    def _attend(self, tokens: Tensor, cache: Tensor | None, start: int, mask: Tensor | None) -> Tensor:
        rows, count, width = tokens.shape
        # The axes are (query, key or value; row; head; token; feature).
        projections = self.project(tokens).view(rows, count, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        queries, keys, values = projections
        if cache is not None:
            end = start + count
            cache[:, :, :, start:end] = projections[1:].transpose(0, 1)
            keys, values = cache[:, :, :, :end].unbind(1)
        is_causal = mask is None and count > 1
        attended = functional.scaled_dot_product_attention(queries, keys, values, mask, is_causal=is_causal)
        return self.merge(attended.transpose(1, 2).reshape(rows, count, width))


class CausalTransformer(nn.Module):
    """GPT-2's layout, with learned positions. The caller embeds the tokens and reads out the result.

    Args:
        width: How many features a token has.
        layers: How many blocks there are.
        heads: How many attention heads each block has.
        length: The most tokens in a sequence.
        dropout: In training mode, the share that is dropped of what each attention and each perceptron adds.

    Raises:
        InputError: The width is not a multiple of the number of heads, or the network is too large.
    """

    def __init__(self, width: int, layers: int, heads: int, length: int, dropout: float = 0.0) -> None:
        super().__init__()
        if width % heads:
            raise InputError(f"the width {width} is not a multiple of the {heads} heads")
        check_weights(length * width + layers * 12 * width**2)  # A block has 4 width² in attention, and 8 after it.
        self.positions = nn.Parameter(INITIAL_DEVIATION * torch.randn(length, width))
        self.blocks = nn.ModuleList(Block(width, heads, dropout) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.cache_shape = (layers, 2, heads, length, width // heads)
        """The shape of one row's keys and values."""
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=INITIAL_DEVIATION)
                nn.init.zeros_(layer.bias)

    def new_cache(self, rows: int) -> Tensor:
        """Make room for the keys and values of this many sequences."""
        return self.positions.new_zeros(rows, *self.cache_shape)

    def forward(
        self,
        tokens: Tensor,
        cache: Tensor | None = None,
        start: int = 0,
        mask: Tensor | None = None,
        places: Tensor | None = None,
    ) -> Tensor:
        """Compute an output for each token.

        Args:
            tokens: Embedded tokens, as (rows, count, width).
            cache: What ``new_cache`` gave. The tokens' keys and values are written to it, and the tokens also attend
                to the earlier positions that it holds.
            start: The position of the first token.
            mask: Booleans that say what each token may attend to, in place of the causal mask.
            places: The position of each token, in place of those that count up from ``start``.

        Returns:
            The outputs, in the shape of ``tokens``.
        """
        count = tokens.shape[1]
        end = start + count
        follows_cached_tokens = cache is not None and start > 0
        if mask is None and follows_cached_tokens and count > 1:
            # Torch's own causal mask would align the first query with the first key.
            mask = torch.ones(count, end, dtype=torch.bool, device=tokens.device).tril(start)
        positions = self.positions[start:end] if places is None else self.positions[places]
        tokens = tokens + positions
        for layer, block in enumerate(self.blocks):
            layer_cache = None if cache is None else cache[:, layer]
            tokens = block(tokens, layer_cache, start, mask)
        return self.norm(tokens)
