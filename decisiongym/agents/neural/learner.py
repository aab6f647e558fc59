"""The base of our own PyTorch agents: a network built on first use, and a loop over updates."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from decisiongym.agents.neural.optimiser_state import load_optimiser_arrays, optimiser_arrays
from decisiongym.core.agent import Agent, Callback
from decisiongym.core.errors import InputError, require_extra
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.options import Natural, checked, option
from decisiongym.core.registry import name_of_agent
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task


@dataclass(frozen=True)
class NeuralSettings:
    device: str = option("cpu", "Torch's device.")


class NeuralAgent(Agent):
    """A subclass defines ``build_network``, ``train`` and ``act``, and imports torch only inside them.

    Building one is cheap, since an experiment builds each of its agents to check it.
    """

    Settings: ClassVar[type[Any]] = NeuralSettings
    extra: ClassVar[str] = "train"
    resumable = True

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        require_extra(self.extra, f"the agent {name_of_agent(type(self))!r}")
        self.steps = 0
        """How many it has learned from, in all calls of ``learn``."""
        self._resume_at = 0

    def build_network(self) -> Any:
        """One ``torch.nn.Module`` with everything that is learned and saved, buffers included."""
        raise NotImplementedError

    def train(self, budget: int, done: int) -> Iterator[int]:
        """Go on from ``done`` of ``budget`` steps, and yield the steps done so far after each update.

        ``done`` is above 0 after a checkpoint was opened. The global generators are seeded.
        """
        raise NotImplementedError

    @functools.cached_property
    def network(self) -> Any:
        """The torch module."""
        import torch

        try:
            torch.zeros(1, device=self.settings.device)
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"device = {self.settings.device!r}: {error}") from None
        with seeded_globals(derive_seed(self.seed, "weights")):
            return self.build_network().to(self.settings.device)

    @functools.cached_property
    def optimiser(self) -> Any:
        """Adam over the whole network. ``train`` sets its step size with ``set_rate``."""
        import torch

        return torch.optim.AdamW(
            [part for part in self.network.parameters() if part.requires_grad], weight_decay=0, fused=True
        )

    def set_rate(self, learning_rate: float, weight_decay: float = 0.0) -> None:
        """Set the optimiser's step size, and its decoupled weight decay."""
        for group in self.optimiser.param_groups:
            group["lr"], group["weight_decay"] = learning_rate, weight_decay

    def descend(self, loss: Any, clip: float | None = 1.0) -> None:
        """One step down the gradient, whose norm is clipped first."""
        import torch

        self.statistics = {**self.statistics, "loss": loss.detach()}
        self.optimiser.zero_grad()
        loss.backward()
        if clip is not None:
            torch.nn.utils.clip_grad_norm_(self.optimiser.param_groups[0]["params"], clip, foreach=True)
        self.optimiser.step()

    def learn(self, steps: int | None = None, callback: Callback | None = None) -> Self:
        budget = self.default_steps if steps is None else checked(Natural, steps, "steps")
        done, self._resume_at = self._resume_at, 0
        if done < budget:
            self.network  # noqa: B018  (Torch must be loaded before its generator can be seeded.)
            before = self.steps - done
            with seeded_globals(derive_seed(self.seed, f"training from step {self.steps}")):
                for progress in self.train(budget, done):
                    self.steps = before + progress
                    if callback is not None:
                        callback(progress)
        return self

    def training_state(self) -> dict[str, Any]:
        return {"optimiser": optimiser_arrays(self.optimiser)}

    def resume(self, state: dict[str, Any], steps: int) -> None:
        load_optimiser_arrays(self.optimiser, state["optimiser"])
        self._resume_at = steps

    def parameters(self) -> dict[str, Any]:
        weights = {name: tensor.cpu().numpy().copy() for name, tensor in self.network.state_dict().items()}
        return {"weights": weights, "steps": self.steps}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        import torch

        try:
            self.network.load_state_dict({name: torch.tensor(array) for name, array in parameters["weights"].items()})
        except RuntimeError as error:
            raise InputError(f"its weights do not fit its network: {error}") from None
        self.steps = parameters["steps"]
