"""TRL's training arguments, held to one device.

Left to themselves they take ``cuda:0``, and TRL then refuses to train if another GPU is visible.
"""

from typing import Any

import torch
import transformers
import trl


class _OnOneDevice(transformers.TrainingArguments):
    def __init__(self, device: torch.device, **arguments: Any) -> None:
        self._device = device
        # Set up as for the CPU, they look for no GPU and start none.
        super().__init__(use_cpu=True, dataloader_pin_memory=False, **arguments)
        self.use_cpu = device.type == "cpu"
        self.distributed_state.device = device  # Accelerate puts the models and the batches here.

    @property
    def device(self) -> torch.device:
        """The device that is trained on."""
        _ = super().device  # The first reading sets Accelerate up.
        return self._device

    @property
    def n_gpu(self) -> int:
        """How many GPUs are trained on."""
        return int(self._device.type != "cpu")


class SFTArguments(_OnOneDevice, trl.SFTConfig):
    """``SFTConfig``, which takes the device as its first argument."""


class GRPOArguments(_OnOneDevice, trl.GRPOConfig):
    """``GRPOConfig``, which takes the device as its first argument."""
