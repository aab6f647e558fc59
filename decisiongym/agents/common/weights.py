"""A torch module's weights as arrays, for saved agents."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from decisiongym.core.errors import InputError

if TYPE_CHECKING:
    from torch import nn


def weight_arrays(module: "nn.Module") -> dict[str, np.ndarray]:
    """Copy the module's parameters and buffers, by name. NumPy has no bfloat16, so that becomes float32, exactly."""
    import torch

    arrays = {}
    for name, tensor in module.state_dict().items():
        dtype = torch.float32 if tensor.dtype == torch.bfloat16 else tensor.dtype
        arrays[name] = tensor.cpu().to(dtype).numpy().copy()
    return arrays


def load_weight_arrays(module: "nn.Module", arrays: Mapping[str, np.ndarray]) -> None:
    """Take back what ``weight_arrays`` gave.

    Raises:
        InputError: The names or the shapes are not the module's.
    """
    import torch

    try:
        module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise InputError(f"its weights do not fit its network: {error}") from None
