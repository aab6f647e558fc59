"""A torch optimiser's moments as arrays, for checkpoints."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from torch.optim import Optimizer

OptimiserArrays = dict[str, dict[str, np.ndarray]]
"""By a parameter's index among the optimiser's, as text, and then by the name of the moment."""


def optimiser_arrays(optimiser: "Optimizer") -> OptimiserArrays:
    """Copy what the optimiser keeps for each parameter."""
    arrays = {}
    for index, moments in optimiser.state_dict()["state"].items():
        arrays[str(index)] = {name: tensor.cpu().numpy().copy() for name, tensor in moments.items()}
    return arrays


def load_optimiser_arrays(optimiser: "Optimizer", arrays: OptimiserArrays) -> None:
    """Take back what ``optimiser_arrays`` gave. The step size and the other options stay as they are."""
    import torch

    state = {}
    for index, moments in arrays.items():
        state[int(index)] = {name: torch.tensor(array) for name, array in moments.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
