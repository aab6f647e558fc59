"""The PPO's networks as torch modules, which work on the PPO's own vector of weights."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from decisiongym.agents.common.heads import Categorical, Gaussian
from decisiongym.agents.ppo.actions import Actions, DiscreteActions
from decisiongym.agents.ppo.weights import Weights
from decisiongym.core.devices import check_device
from decisiongym.core.errors import InputError

_CHANNELS = 32
_LARGEST_MAP = 8  # Cells along a side. The CNN halves larger maps.


class CNN(nn.Sequential):
    """3 × 3 convolutions over (height, width, channels), at least two of them, and then a dense layer."""

    def __init__(self, space: spaces.Box, width: int) -> None:
        if len(space.shape) != 3:
            raise InputError(f"network='cnn' needs observations of (height, width, channels), not {space.shape}")
        rows, columns, channels = space.shape
        layers: list[nn.Module] = []
        while len(layers) < 4 or max(rows, columns) > _LARGEST_MAP:
            stride = 2 if max(rows, columns) > _LARGEST_MAP else 1
            layers += [nn.Conv2d(channels, _CHANNELS, 3, stride, padding=1), nn.ReLU()]
            rows = -(-rows // stride)
            columns = -(-columns // stride)
            channels = _CHANNELS
        super().__init__(*layers, nn.Flatten(), nn.Linear(rows * columns * channels, width), nn.ReLU())

    def forward(self, images: Tensor) -> Tensor:
        return super().forward(images.permute(0, 3, 1, 2))


class TorchTower(nn.Module):
    """A trunk with a linear layer on top. Rows are the steps of ``len(memory)`` sequences, as in the compiled one."""

    last: nn.Linear
    inputs: int
    memory_width: int

    def trunk_forward(self, inputs: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """The last hidden layer, and the memory after the last step."""
        raise NotImplementedError

    def forward(self, inputs: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The outputs, the last hidden layer, and the memory after the last step."""
        hidden, memory = self.trunk_forward(inputs[:, : self.inputs], memory, starts)
        return self.last(hidden), hidden, memory


def _unroll(
    cell: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]], inputs: Tensor, memory: Tensor, starts: Tensor
) -> tuple[Tensor, Tensor]:
    outputs = []
    for step, first in zip(inputs.split(len(memory)), starts.split(len(memory)), strict=True):
        output, memory = cell(step, memory.masked_fill(first[:, None], 0))
        outputs.append(output)
    return torch.cat(outputs), memory


class BuiltInTower(TorchTower):
    """The twin of a compiled ``mlp``, ``gru`` or ``mingru``."""

    def __init__(self, kind: str, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.kind = kind
        self.inputs = inputs
        self.memory_width = 0 if kind == "mlp" else width
        self.first = nn.Linear(inputs, width)
        self.last = nn.Linear(width, outputs)
        self.second: nn.Module
        if kind == "gru":
            self.second = nn.GRUCell(width, width)
        elif kind == "mingru":
            self.second = nn.Linear(width, 2 * width)
            self.third = nn.Linear(width, width)
        else:
            self.second = nn.Linear(width, width)

    def trunk_forward(self, inputs: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.first(inputs).relu_()
        if self.kind == "mlp":
            return self.second(hidden).relu_(), memory
        if self.kind == "gru":
            return _unroll(self._gru_step, hidden, memory, starts)
        hidden, memory = _unroll(self._min_gru_step, self.second(hidden), memory, starts)
        return self.third(hidden).relu_(), memory

    def _gru_step(self, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        memory = self.second(inputs, memory)
        return memory, memory

    def _min_gru_step(self, projected: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        gate, candidate = projected.chunk(2, dim=1)
        memory = torch.lerp(memory, candidate, gate.sigmoid())
        return memory, memory


class CustomTower(TorchTower):
    """A trunk of the user's. It is tried once, to find how many features it gives."""

    def __init__(self, trunk: nn.Module, space: spaces.Box, outputs: int) -> None:
        super().__init__()
        if not isinstance(trunk, nn.Module):
            raise InputError(f"a network is a torch module, not {trunk!r:.60}")
        self.trunk = trunk.eval()
        self.inputs = spaces.flatdim(space)
        self.memory_width = int(getattr(trunk, "memory_width", 0))
        self._shape = space.shape
        with torch.no_grad():
            blank = torch.zeros(2, self.inputs), torch.zeros(2, self.memory_width), torch.zeros(2, dtype=torch.bool)
            features, _ = self.trunk_forward(*blank)
        if not isinstance(features, Tensor) or features.ndim != 2 or len(features) != 2:
            raise InputError(f"{type(trunk).__name__} must give a tensor of (rows, features), not {features!r:.60}")
        self.last = nn.Linear(features.shape[1], outputs)

    def trunk_forward(self, inputs: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        inputs = inputs.unflatten(1, self._shape)
        return _unroll(self.trunk, inputs, memory, starts) if self.memory_width else (self.trunk(inputs), memory)


class ActingTower:
    """A torch tower that takes and gives arrays, as a compiled one does."""

    def __init__(self, tower: TorchTower, device: torch.device) -> None:
        self._tower = tower
        self._device = device
        self.memory_width = tower.memory_width

    def forward(self, inputs: np.ndarray, memory: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The outputs for each row. ``memory`` is updated in place."""
        with torch.no_grad():
            tensors = (torch.as_tensor(array, device=self._device) for array in (inputs, memory, starts))
            outputs, _, after = self._tower(*tensors)
        memory[...] = after.cpu().numpy()
        return outputs.contiguous().cpu().numpy()


class TorchNetwork(nn.Module):
    """Actor, critic and any modules of an extra loss. It is in training mode only while a gradient is taken."""

    def __init__(
        self,
        actions: Actions,
        actor: TorchTower,
        critic: TorchTower | None,
        extra: Mapping[str, nn.Module],
        device: str,
    ) -> None:
        super().__init__()
        self.head = Categorical(actions.sizes) if isinstance(actions, DiscreteActions) else Gaussian(actions.width)
        self.actor = actor
        self.critic = critic
        self.extra = nn.ModuleDict(extra)
        check_device(device)
        self.device = torch.device(device)
        self.to(self.device).eval()

    def _learned(self) -> dict[str, nn.Parameter]:
        return {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}

    def _fixed(self) -> dict[str, Tensor]:
        frozen = {name: parameter.data for name, parameter in self.named_parameters() if not parameter.requires_grad}
        return frozen | dict(self.named_buffers())

    def initial_weights(self) -> dict[str, np.ndarray]:
        """The learned parameters, as torch has initialised them."""
        return {name: parameter.detach().cpu().numpy() for name, parameter in self._learned().items()}

    def bind(self, weights: Weights) -> None:
        """Work on these weights. On the CPU the parameters become views of them, and elsewhere copies."""
        self._hosted: list[tuple[nn.Parameter, Tensor, Tensor]] = []
        for name, parameter in self._learned().items():
            values = torch.from_numpy(weights[name])
            gradient = torch.from_numpy(weights.part(weights.gradient, name))
            parameter.data = values.to(self.device)
            self._hosted.append((parameter, values, gradient))

    def pull(self, buffers: bool = False) -> None:
        """Copy the weights to the device, and with ``buffers`` also the arrays that ``host_buffers`` last gave."""
        if self.device.type != "cpu":
            for parameter, values, _ in self._hosted:
                parameter.data.copy_(values)
        if buffers:
            for name, tensor in self._fixed().items():
                tensor.copy_(torch.from_numpy(self._host_buffers[name]))

    def push_gradient(self, loss: Tensor) -> None:
        """Write the loss's gradient to the weights' own."""
        slopes = torch.autograd.grad(loss, [parameter for parameter, _, _ in self._hosted], materialize_grads=True)
        for (_, _, gradient), slope in zip(self._hosted, slopes, strict=True):
            gradient.copy_(slope)

    def host_buffers(self) -> dict[str, np.ndarray]:
        """Copies of what is saved but not learned by gradient: buffers and frozen parameters."""
        self._host_buffers = {name: tensor.cpu().numpy().copy() for name, tensor in self._fixed().items()}
        return self._host_buffers

    def acting_tower(self, name: str) -> ActingTower:
        """``actor`` or ``critic``."""
        return ActingTower(getattr(self, name), self.device)
