"""The half of the PPO that builds its policy, acts with it and saves it. ``learner`` has the half that trains."""

import dataclasses
import functools
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces
from typing_extensions import TypeVar

from decisiongym.agents.common.learner import Learner
from decisiongym.agents.ppo.actions import actions_for, apply_masks
from decisiongym.agents.ppo.collector import feature_rows
from decisiongym.agents.ppo.compiled.teammates import TeammateModel
from decisiongym.agents.ppo.compiled.towers import BUILT_IN
from decisiongym.agents.ppo.networks import ActorCritic, Architecture
from decisiongym.agents.ppo.policy import Policy
from decisiongym.agents.ppo.rollout import NetworkMemory
from decisiongym.agents.ppo.settings import RECIPES, PPOSettings
from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError, require_extra, unknown_name
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.guards import require_within
from decisiongym.core.importing import load_object
from decisiongym.core.masked_agent import MaskedAgent
from decisiongym.core.registry import name_of_agent
from decisiongym.core.spaces import shape_of
from decisiongym.core.streams import derive_seed, new_streams, uniforms
from decisiongym.core.task import Task
from decisiongym.wrappers.filters import FilterChain
from decisiongym.wrappers.opponents import opposed_seats
from decisiongym.wrappers.stack import parse_wrap

if TYPE_CHECKING:
    from torch import nn

    from decisiongym.agents.ppo.autograd.modules import TorchNetwork, TorchTower

PPOSettingsT = TypeVar("PPOSettingsT", bound=PPOSettings, default=PPOSettings, covariant=True)

_CUSTOM = "custom"


class ActingMemory(NamedTuple):
    """The agent's memory, with a row for each seat that it plays. The arrays of any filters follow these."""

    streams: np.ndarray
    actor: np.ndarray
    encoder: np.ndarray
    last_action: np.ndarray
    seats: np.ndarray
    masks: np.ndarray
    """The actions that are allowed in this step. On a task without masks it has no columns."""


_ACTING_ARRAYS = len(ActingMemory._fields)


def _grid_form(task: Task, tuned_form: str | None) -> str | None:
    """The setting ``observation`` for the CNN: the tuned one if that is a grid or a picture, or else a form that is."""
    grids = [name for name, form in task.forms.items() if len(shape_of(form.space)) == 3]
    if not grids or (tuned_form or task.options.observation) in grids:
        return tuned_form
    return grids[0]


class PolicyAgent(Learner[PPOSettingsT], MaskedAgent[PPOSettingsT]):
    """Acts without torch, unless a part of its network is a torch module of the user's."""

    Settings: ClassVar[type[Any]] = PPOSettings
    recipes = MappingProxyType(RECIPES)
    picture_settings = MappingProxyType(
        {
            "observation": None,
            "network": "cnn",
            "lanes": 32,
            "n_steps": 16,
            "batch_size": 128,
            "muon_rate": 0.03,
            "learning_rate": 0.003,
        }
    )
    central_critic: ClassVar[bool] = False
    """Whether the critic sees the privileged form ``state`` too."""
    plays_opposed_seats: ClassVar[bool] = False
    """Whether it learns in the seats outside its team too. Then each seat has its own network, by default."""
    models_teammates: ClassVar[bool] = False
    """Whether actor and critic are given POAM's embedding of the teammates."""
    phases: ClassVar[int] = 1
    """How many kinds of step a decision has, as ``phase_of`` tells them apart. Each has its own actor and critic."""

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self.default_steps = self.settings.steps
        self.observation = self.settings.observation or self.observation
        self._distribution = actions_for(self.action_space, self.settings.action_bins)
        network = self.settings.network
        if network not in (*BUILT_IN, "cnn") and ":" not in network:
            raise InputError(f"{unknown_name('network', network, [*BUILT_IN, 'cnn'])}; or module:Class for your own")
        if network == "cnn" and self.models_teammates:
            raise InputError(f"{name_of_agent(type(self))} joins an embedding to its inputs, so it cannot use a cnn")
        if self.phases > 1 and self._trunk_kind != "mlp":
            raise InputError(f"{name_of_agent(type(self))} has a network for each phase, and each must be a plain mlp")
        if self._has_torch_parts:
            require_extra("train", f"the agent {name_of_agent(type(self))!r} with this network", "torch")

        observed_task = self.task.replace(observation=self.observation)
        filters = [(layer.kind, layer.settings) for layer in parse_wrap(self.settings.wrap) if layer.is_filter]
        chain = FilterChain(observed_task, filters)
        self._filters = chain if filters else None
        self._input_space = chain.space
        if filters:
            self.feedback = self._tell_filters
        self._has_masks = self.task.action_masks(np.zeros(1, self.task.rules.lane)) is not None
        self._stored: dict[str, Any] | None = None

    @classmethod
    def resolve_settings(cls, task: Task, settings: Mapping[str, Any]) -> Any:
        resolved = super().resolve_settings(task, settings)
        if resolved.network == "cnn" and "observation" not in settings:
            form = _grid_form(task, resolved.observation)
            resolved = super().resolve_settings(task, {**settings, "observation": form})
        if "batch_size" in settings and "minibatches" not in settings:  # A recipe's count must not outrank it.
            return dataclasses.replace(resolved, minibatches=None)
        return resolved

    def build_trunk(self, space: spaces.Box) -> "nn.Module":
        """Build the hidden layers in torch. Override it for another network, or name a module in ``network``.

        Args:
            space: Of one row of the inputs, which are standardised.

        Returns:
            A module that maps (rows, *space.shape) to (rows, features). The PPO adds the output layer. A module with
            an attribute ``memory_width`` is called as ``module(inputs, memory)`` for one step, and returns both anew.
        """
        from decisiongym.agents.ppo.autograd.modules import CNN

        kind = CNN if self.settings.network == "cnn" else load_object(self.settings.network)
        return kind(space, self.settings.width)

    def build_extra_modules(self) -> "Mapping[str, nn.Module]":
        """Build the torch modules that ``extra_loss`` needs, by name. They are trained and saved with the network."""
        return {}

    def phase_of(self, observations: np.ndarray) -> np.ndarray:
        """Return the phase, from 0 up, of each of a batch of observations. No filter has been applied to them."""
        raise NotImplementedError

    def initial_logits(self, phase: int) -> np.ndarray | None:
        """Return the logits, or the means, with which a phase's actor begins. None: all are 0."""
        return None

    def _overrides(self, method: str, base: type) -> bool:
        return getattr(type(self), method) is not getattr(base, method)

    @property
    def _trunk_kind(self) -> str:
        network = self.settings.network
        if network not in BUILT_IN or self._overrides("build_trunk", PolicyAgent):
            return _CUSTOM
        return "gru" if network == "mlp" and self.settings.recurrent else network

    @property
    def _has_torch_parts(self) -> bool:
        return self._trunk_kind == _CUSTOM or self._overrides("build_extra_modules", PolicyAgent)

    @property
    def _may_drop_inputs(self) -> bool:
        """Whether nothing but the compiled towers reads the inputs."""
        return not (self._has_torch_parts or self.models_teammates)

    @property
    def _shares_parameters(self) -> bool:
        if self.settings.share_parameters is not None:
            return self.settings.share_parameters or self.task.seats == 1
        return not (self.plays_opposed_seats and opposed_seats(self.task))

    @property
    def _network_count(self) -> int:
        return 1 if self._shares_parameters else self.task.seats

    @property
    def _critic_features(self) -> int:
        """How many features a central critic sees beside the actor's."""
        return spaces.flatdim(self.task.forms["state"].space)

    @functools.cached_property
    def policy(self) -> Policy:
        """All that it learns. It is built on first use."""
        settings = self.settings
        rng = np.random.default_rng(derive_seed(self.seed, "weights"))
        uses_muon = settings.optimiser == "muon"
        features = spaces.flatdim(self._input_space)
        architecture = self._architecture()
        networks = []
        for number in range(self._network_count * self.phases):
            module = self._build_in_torch(number) if self._has_torch_parts else None
            logits = self.initial_logits(number % self.phases)
            networks.append(ActorCritic(architecture, self._distribution, uses_muon, rng, module, logits))
        teammates = None
        if self.models_teammates:
            sizes = (self.task.seats, settings.embedding, settings.width)
            teammates = TeammateModel(features, self._distribution, *sizes, uses_muon, rng)
        state_features = architecture.critic_inputs - architecture.actor_inputs
        constants = (settings.ignore_constants, self._may_drop_inputs)
        policy = Policy(self._distribution, features, state_features, networks, teammates, *constants)
        if self._stored is not None:
            policy.load(self._stored["weights"])
            policy.load_optimiser_state(self._stored["optimiser"])
            self._stored = None
        return policy

    def _architecture(self) -> Architecture:
        inputs = spaces.flatdim(self._input_space)
        if self.models_teammates:
            inputs += self.settings.embedding
        actor = self._trunk_kind
        if self.central_critic:
            critic_inputs = inputs + self._critic_features
            critic = actor if actor in BUILT_IN else "mlp"
            return Architecture(actor, critic, inputs, critic_inputs, self.settings.width)
        return Architecture(actor, None if self.settings.share_trunk else actor, inputs, inputs, self.settings.width)

    def _build_in_torch(self, number: int) -> "TorchNetwork":
        """The torch twin of the policy's network with this number."""
        from decisiongym.agents.ppo.autograd.modules import BuiltInTower, CustomTower, TorchNetwork

        architecture = self._architecture()

        def tower(kind: str, inputs: int, outputs: int) -> "TorchTower":
            if kind in BUILT_IN:
                return BuiltInTower(kind, inputs, architecture.width, outputs)
            keeps_shape = isinstance(self._input_space, spaces.Box) and not self.models_teammates
            space = spaces.Box(-np.inf, np.inf, self._input_space.shape if keeps_shape else (inputs,))
            return CustomTower(self.build_trunk(space), space, outputs)

        with seeded_globals(derive_seed(self.seed, f"torch weights {number}")):
            actor = tower(architecture.actor, architecture.actor_inputs, architecture.actor_outputs(self._distribution))
            critic = None if architecture.critic is None else tower(architecture.critic, architecture.critic_inputs, 1)
            return TorchNetwork(self._distribution, actor, critic, self.build_extra_modules(), self.settings.device)

    def initial_state(self, keys: Any) -> Memory:
        streams = new_streams(keys)
        rows = len(streams)
        networks = self.policy.new_memory(rows)
        masks = np.ones((rows, self._distribution.width if self._has_masks else 0), bool)
        seats = np.zeros(rows, np.int64)
        acting = ActingMemory(streams, networks.actor, networks.encoder, networks.last_action, seats, masks)
        return (*acting, *self._filters.initial_state(rows)) if self._filters else tuple(acting)

    def take_seats(self, state: Memory, seats: np.ndarray) -> None:
        """Note in place which seat each row plays. That matters only where each seat has a network of its own."""
        self._guard_seats(seats)
        ActingMemory(*state[:_ACTING_ARRAYS]).seats[...] = seats

    def guard_memory(self, memory: Memory) -> None:
        self._guard_seats(ActingMemory(*memory[:_ACTING_ARRAYS]).seats)
        if self._filters:
            self._filters.guard_memory(memory[_ACTING_ARRAYS:])

    def _guard_seats(self, seats: np.ndarray) -> None:
        networks = self._network_count
        if networks > 1:
            require_within(np.asarray(seats), 0, networks - 1, "seats")

    def with_masks(self, state: Memory, masks: np.ndarray) -> Memory:
        """It heeds masks only on a task that has them. There it needs them, having learned nothing of other actions."""
        if not self._has_masks:
            return state
        acting = ActingMemory(*state[:_ACTING_ARRAYS])
        if masks.size != acting.masks.size:
            raise InputError(f"action_masks must have the shape {acting.masks.shape}, not {masks.shape}")
        return *acting._replace(masks=masks.reshape(acting.masks.shape)), *state[_ACTING_ARRAYS:]

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        policy = self.policy
        distribution = self._distribution
        acting = ActingMemory(*memory[:_ACTING_ARRAYS])
        rows = len(observation)
        starts = np.array(episode_start)
        networks = acting.seats
        if self.phases > 1:
            networks = self.phase_of(observation) + (0 if self._shares_parameters else self.phases * acting.seats)
        if self._filters:
            observation = self._filters.observe(memory[_ACTING_ARRAYS:], observation, starts)

        if self.settings.keep_memory:
            starts = np.zeros_like(starts)  # Memory is fresh from ``initial_state``, and is never cleared.
        inputs = np.empty((rows, policy.actor_inputs), np.float32)
        encoder_inputs = np.empty((rows, policy.features + acting.last_action.shape[1]), np.float32)
        network_memory = NetworkMemory(acting.actor, acting.encoder, acting.last_action, critic=acting.actor[:, :0])
        policy.check_memory(network_memory)
        policy.encode(feature_rows(self._input_space, observation), network_memory, starts, inputs, encoder_inputs)
        outputs = policy.outputs(inputs, acting.actor, starts, networks)
        apply_masks(outputs, acting.masks)
        acting.masks.fill(True)

        noise = distribution.noise_from(uniforms(acting.streams, distribution.components))
        if deterministic:
            actions = distribution.mode(outputs)
        else:
            actions = np.empty((rows, distribution.components), np.float32)
            policy.sample(outputs, noise, networks, actions, np.empty(rows, np.float32))
        if self.models_teammates:
            acting.last_action[...] = distribution.features(actions)
        played = distribution.to_task(actions)
        if self._filters:
            self._filters.note_action(memory[_ACTING_ARRAYS:], played)
        return played

    def _tell_filters(self, state: Memory, reward: Any) -> Memory:
        """The memory with the last step's reward. It is the agent's ``feedback``, where there are filters."""
        assert self._filters is not None
        return *state[:_ACTING_ARRAYS], *self._filters.with_reward(state[_ACTING_ARRAYS:], reward)

    def parameters(self) -> dict[str, Any]:
        weights = {name: np.array(array, order="C") for name, array in self.policy.arrays().items()}
        return {"weights": weights, "steps": self.steps}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        self.policy.load(parameters["weights"])
        self.steps = parameters["steps"]

    def __getstate__(self) -> dict[str, Any]:
        """Arrays stand in for the policy, since a copy of it would not keep its views of one vector."""
        state = dict(vars(self))
        if state.pop("policy", None) is not None:
            state["_stored"] = self.parameters() | {"optimiser": self.policy.optimiser_state()}
        return state
