"""An actor and a critic with their weights and their optimiser, whichever back end trains them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from decisiongym.agents.ppo.actions import FIRST_LOG_DEVIATION, Actions, BoxActions
from decisiongym.agents.ppo.compiled.layers import dense_weights
from decisiongym.agents.ppo.compiled.towers import BUILT_IN, Tower, build_tower, tower_weights
from decisiongym.agents.ppo.optimiser import Optimiser
from decisiongym.agents.ppo.weights import Weights

if TYPE_CHECKING:
    from decisiongym.agents.ppo.autograd.modules import TorchNetwork

_FIRST_POLICY_GAIN = 0.01  # The policy begins nearly uniform.
_LOG_DEVIATIONS = "head.log_deviation"


class Architecture(NamedTuple):
    """The sizes of an actor and a critic."""

    actor: str
    """One of ``BUILT_IN``, or anything else for a trunk in torch."""
    critic: str | None
    """Likewise. None: the value is one more output of the actor."""
    actor_inputs: int
    critic_inputs: int
    width: int

    def actor_outputs(self, actions: Actions) -> int:
        """The distribution's parameters, and then perhaps the value."""
        return actions.width + (self.critic is None)


class Forward(Protocol):
    """A tower, as far as acting needs one."""

    memory_width: int

    def forward(self, inputs: np.ndarray, memory: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The outputs for each row, which the next call may overwrite. ``memory`` is updated in place."""


class ActorCritic:
    """The built-in towers run compiled, also while torch trains them. Only a trunk of the user's acts through torch.

    Args:
        module: The same network in torch, where parts of it exist only there.
        logits: The actor's first outputs, if they are not 0.
    """

    def __init__(
        self,
        architecture: Architecture,
        actions: Actions,
        uses_muon: bool,
        rng: np.random.Generator,
        module: "TorchNetwork | None",
        logits: np.ndarray | None = None,
    ) -> None:
        self.architecture = architecture
        initial = _initial_weights(architecture, actions, rng, module)
        if logits is not None:
            initial["actor.last.bias"][: actions.width] = logits
        hidden = [name for name, array in initial.items() if array.ndim > 1 and _is_in_trunk(name)]
        self.weights = Weights(initial, hidden)
        self.optimiser = Optimiser(self.weights, uses_muon)
        self.module = module
        if module is not None:
            module.bind(self.weights)
        self.actor = self._tower("actor", architecture.actor)
        self.critic = None if architecture.critic is None else self._tower("critic", architecture.critic)
        self.compiled_towers = [tower for tower in (self.actor, self.critic) if isinstance(tower, Tower)]
        self.has_memory = any(tower.memory_width for tower in (self.actor, self.critic) if tower is not None)
        self.log_deviations = self.deviation_slopes = np.zeros(0, np.float32)
        if _LOG_DEVIATIONS in initial:
            self.log_deviations = self.weights[_LOG_DEVIATIONS]
            self.deviation_slopes = self.weights.part(self.weights.gradient, _LOG_DEVIATIONS)

    def _tower(self, name: str, kind: str) -> Forward:
        if kind in BUILT_IN:
            return build_tower(self.weights, name, kind)
        assert self.module is not None
        return self.module.acting_tower(name)

    def in_torch(self, build: Callable[[], "TorchNetwork"]) -> "TorchNetwork":
        """The torch module on these weights. If there is none yet, ``build`` makes it."""
        if self.module is None:
            self.module = build()
            self.module.bind(self.weights)
        return self.module

    def weights_changed(self) -> None:
        """Bring the copies of them up to date: the layers' own, and any on another device."""
        for tower in self.compiled_towers:
            tower.weights_changed()
        if self.module is not None:
            self.module.pull()

    def arrays(self) -> dict[str, np.ndarray]:
        """The weights by name, and the buffers of the user's modules. Writing to them changes the network."""
        named = {name: self.weights[name] for name in self.weights.names}
        return named if self.module is None else named | self.module.host_buffers()


def _is_in_trunk(name: str) -> bool:
    tower, layer = name.split(".")[:2]
    return tower in ("actor", "critic") and layer != "last"


def _initial_weights(
    architecture: Architecture, actions: Actions, rng: np.random.Generator, module: "TorchNetwork | None"
) -> dict[str, np.ndarray]:
    initial = {}
    if isinstance(actions, BoxActions):
        initial[_LOG_DEVIATIONS] = np.full(actions.width, FIRST_LOG_DEVIATION)
    from_torch = {} if module is None else module.initial_weights()
    towers = (
        ("actor", architecture.actor, architecture.actor_inputs, architecture.actor_outputs(actions)),
        ("critic", architecture.critic, architecture.critic_inputs, 1),
    )
    for name, kind, inputs, outputs in towers:
        if kind in BUILT_IN:
            initial |= tower_weights(name, kind, inputs, architecture.width, outputs, rng)
        elif kind is not None:
            features = from_torch[f"{name}.last.weight"].shape[1]
            initial |= dense_weights(f"{name}.last", features, outputs, 1.0, rng)
    initial["actor.last.weight"][: actions.width] *= _FIRST_POLICY_GAIN
    return initial | {name: array for name, array in from_torch.items() if name not in initial}
