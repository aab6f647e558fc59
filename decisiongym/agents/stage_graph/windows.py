"""The authors' batching, in which the windows that a model trains on drift against the demonstrations in them."""

import torch
from torch import Tensor

LINE_TOKENS = 32
"""The length to which each demonstration is padded, unless one is longer."""


def shifted_windows(lines: Tensor, order: Tensor) -> Tensor:
    """Join the padded lines in this order, and cut the text into consecutive windows of one token more than a line.

    So with lines of n tokens, one window in n begins on a prompt. A rest that is too short for a window is dropped.
    """
    size = lines.shape[1] + 1
    text = lines[order].flatten()
    if len(text) < size:  # A single line.
        text = torch.cat([text, text])
    return text.unfold(0, size, size)
