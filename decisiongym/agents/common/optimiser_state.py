"""A torch optimiser's moments as arrays, for checkpoints."""

from typing import Any

import numpy as np


def optimiser_arrays(optimiser: Any) -> dict[str, dict[str, np.ndarray]]:
    """By the place of each parameter."""
    state = optimiser.state_dict()["state"]
    return {str(place): {name: part.cpu().numpy().copy() for name, part in own.items()} for place, own in state.items()}


def load_optimiser_arrays(optimiser: Any, arrays: dict[str, dict[str, np.ndarray]]) -> None:
    """Take back what ``optimiser_arrays`` gave."""
    import torch

    state = {int(place): {name: torch.tensor(part) for name, part in own.items()} for place, own in arrays.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
