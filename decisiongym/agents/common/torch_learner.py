"""The base of our own PyTorch agents: a network built on first use, and a loop over updates."""

import functools
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from typing_extensions import TypeVar

from decisiongym.agents.common.learner import Learner
from decisiongym.agents.common.optimiser_state import load_optimiser_arrays, optimiser_arrays
from decisiongym.agents.common.weights import load_weight_arrays, weight_arrays
from decisiongym.core.devices import check_device
from decisiongym.core.errors import require_extra
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.options import option
from decisiongym.core.registry import name_of_agent
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task

if TYPE_CHECKING:
    from torch import Tensor, nn, optim


@dataclass(frozen=True)
class TorchSettings:
    """The settings of every agent that has a PyTorch network."""

    device: str = option("cpu", "The PyTorch device that the network runs on, such as `cpu`, `cuda:1` or `mps`.")


TorchSettingsT = TypeVar("TorchSettingsT", bound=TorchSettings, default=Any, covariant=True)


class TorchLearner(Learner[TorchSettingsT]):
    """A learner with one PyTorch network and one optimiser, which it saves and checkpoints.

    A subclass defines ``build_network``, ``train`` and ``act``, and imports torch only inside them.
    """

    Settings: ClassVar[type[Any]] = TorchSettings
    extra: ClassVar[str] = "train"
    """The package's extra that installs what it needs."""

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        require_extra(self.extra, f"the agent {name_of_agent(type(self))!r}")

    def build_network(self) -> "nn.Module":
        """Build one module with everything that is learned and saved, buffers included."""
        raise NotImplementedError

    @functools.cached_property
    def network(self) -> Any:
        """What ``build_network`` gives, seeded and on the device. A subclass annotates it with its own class."""
        import torch  # noqa: F401  (It must be loaded before its generator can be seeded.)

        check_device(self.settings.device)
        with seeded_globals(derive_seed(self.seed, "weights")):
            return self.build_network().to(self.settings.device)

    @functools.cached_property
    def optimiser(self) -> "optim.Optimizer":
        """AdamW over the whole network. ``train`` sets its step size with ``set_rate``."""
        import torch

        trainable = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        return torch.optim.AdamW(trainable, weight_decay=0, fused=True)

    def set_rate(self, learning_rate: float, weight_decay: float = 0.0) -> None:
        """Set the optimiser's step size, and its decoupled weight decay."""
        for group in self.optimiser.param_groups:
            group["lr"] = learning_rate
            group["weight_decay"] = weight_decay

    def gradient_step(self, loss: "Tensor", clip: float | None = 1.0) -> None:
        """Take one step down the gradient of ``loss``, whose norm is first clipped to ``clip`` unless that is None."""
        import torch

        self.statistics = {**self.statistics, "loss": loss.detach()}
        self.optimiser.zero_grad()
        loss.backward()
        if clip is not None:
            torch.nn.utils.clip_grad_norm_(self.optimiser.param_groups[0]["params"], clip)
        self.optimiser.step()

    def training_context(self) -> AbstractContextManager[object]:
        self.network  # noqa: B018  (Torch must be loaded before its generator can be seeded.)
        return seeded_globals(derive_seed(self.seed, f"training from step {self.steps}"))

    def training_state(self) -> dict[str, Any]:
        return {"optimiser": optimiser_arrays(self.optimiser)}

    def resume(self, state: dict[str, Any], steps: int) -> None:
        load_optimiser_arrays(self.optimiser, state["optimiser"])
        super().resume(state, steps)

    def parameters(self) -> dict[str, Any]:
        return {"weights": weight_arrays(self.network), "steps": self.steps}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        load_weight_arrays(self.network, parameters["weights"])
        self.steps = parameters["steps"]
