"""What the SB3 agents share: training on our simulator, filters inside ``predict``, and weights as arrays."""

import functools
import itertools
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike
from typing_extensions import TypeVar

from decisiongym.agents.common.learner import Learner
from decisiongym.agents.common.optimiser_state import load_optimiser_arrays, optimiser_arrays
from decisiongym.agents.common.schedules import linear
from decisiongym.agents.common.weights import load_weight_arrays, weight_arrays
from decisiongym.core.agent import Callback, Memory
from decisiongym.core.devices import check_device
from decisiongym.core.errors import InputError, require_extra
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.limits import Lanes, Steps, Widths, check_memory, check_weights
from decisiongym.core.options import Positive, Probability, option
from decisiongym.core.registry import name_of_agent
from decisiongym.core.spaces import allocate
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.loading.sb3_spaces import from_plain_actions, to_plain_observations
from decisiongym.wrappers.filters import FilterChain
from decisiongym.wrappers.stack import parse_wrap

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.type_aliases import PyTorchObs
    from stable_baselines3.common.vec_env import VecEnv


@dataclass(frozen=True)
class SB3Settings:
    """The settings of every Stable-Baselines3 agent."""

    steps: Steps = option(500_000, "The default budget, in environment steps.")
    wrap: Any = option((), "The wrappers to train with. The agent applies the filters among them when it acts.")
    lanes: Lanes = option(256, "How many environments are stepped at once.")
    gamma: Probability = option(0.99, "The discount of future rewards.")
    reward_scale: Positive = option(1.0, "A factor by which the rewards are multiplied in training.")
    learning_rate: Positive = option(3e-3, "Adam's first step size. It falls linearly to 0 over a call of learn.")
    net_arch: Widths = option((64, 64), "The widths of the hidden layers.")
    device: str = option("cpu", "The PyTorch device that the network runs on, such as `cpu`, `cuda:1` or `mps`.")
    reward_weights: tuple[float, ...] | None = option(
        None, "Where the reward is a vector: each objective's weight in the reward that it learns from."
    )


SB3SettingsT = TypeVar("SB3SettingsT", bound=SB3Settings, default=SB3Settings, covariant=True)


class SB3Learner(Learner[SB3SettingsT]):
    """A Stable-Baselines3 algorithm as an agent. A subclass defines ``build`` and ``decide``.

    Its memory is the lanes' random streams, then the network's state, then the filters'.

    Raises:
        InputError: ``reward_weights`` does not have one weight for each objective of a vector reward.
    """

    Settings: ClassVar[type[Any]] = SB3Settings

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        require_extra("train", f"the agent {name_of_agent(type(self))!r}")
        objectives = 0 if self.task.reward_space is None else self.task.reward_space.shape[0]
        weights = self.settings.reward_weights or ()
        if weights and not objectives:
            raise InputError(f"reward_weights are for vector rewards, and {self.task.name} has a single reward")
        if len(weights) != objectives:
            raise InputError(
                f"Stable-Baselines3 needs a scalar reward, and {self.task!r} gives a vector: give reward_weights, "
                f"one for each of its {objectives} objectives"
            )
        self.default_steps = self.settings.steps
        filters = [(layer.kind, layer.settings) for layer in parse_wrap(self.training_wrap()) if layer.is_filter]
        self._filters = FilterChain(self.task, filters)
        self._stored: dict[str, Any] | None = None
        """The parameters that the model is given when it is next built."""

    def training_wrap(self) -> list[Any]:
        """List the wrappers of the training environment."""
        wrap = self.settings.wrap
        if isinstance(wrap, list | tuple):
            return list(wrap)
        return [wrap] if wrap else []

    def build(self, policy: str, env: "VecEnv", **common: Any) -> "BaseAlgorithm":
        """Build the SB3 model.

        Args:
            policy: The beginning of the policy's name in SB3: ``Mlp``, ``MultiInput`` or ``Cnn``.
            env: The training environment.
            common: The keyword arguments that every SB3 algorithm takes.
        """
        raise NotImplementedError

    def decide(
        self, features: "PyTorchObs", memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        """Choose actions from the model's own space. ``memory`` is the streams, then ``network_state``."""
        raise NotImplementedError

    def anneal(self, remaining: float) -> None:
        """Set the values that fall over a call of ``learn``, given the share of its budget that is left."""
        from stable_baselines3.common.utils import ConstantSchedule

        self.model.lr_schedule = ConstantSchedule(remaining * self.settings.learning_rate)

    def buffer_bytes(self, observation_bytes: int) -> int:
        """Estimate the size of the rollout or replay buffer, given that of one observation."""
        return 0

    def network_state(self, lanes: int) -> Memory:
        """Make the fresh state of a recurrent network, with a row for each lane."""
        return ()

    @functools.cached_property
    def model(self) -> "BaseAlgorithm":
        """The SB3 object. It is built on first use, so that checking an experiment does not load torch."""
        from decisiongym.agents.sb3.training import SinglePrecision, training_env

        settings = self.settings
        if settings.device != "auto":  # SB3 has that name too. It would take the CPU for a missing GPU in silence.
            check_device(settings.device)
        env = training_env(
            self.task, settings.lanes, self.training_wrap(), settings.reward_scale, settings.reward_weights or None
        )
        self._check_sizes(env.observation_space)
        if settings.device.startswith("mps"):
            env = SinglePrecision(env)
        with seeded_globals(0, start_gpus=True):  # SB3 reseeds the global generators, and this puts them back.
            model = self.build(
                self._policy_name(env.observation_space),
                env,
                gamma=settings.gamma,
                learning_rate=settings.learning_rate,
                seed=derive_seed(self.seed, "weights"),
                device=settings.device,
            )
        if self._stored is not None:
            load_weight_arrays(model.policy, self._stored["weights"])
            model.num_timesteps = self._stored["steps"]
        return model

    def _policy_name(self, observed: spaces.Space) -> str:
        """The beginning of the name of SB3's policy for these observations. A filter may have flattened a picture."""
        if isinstance(observed, spaces.Dict):
            return "MultiInput"
        form = self.task.forms[self.task.options.observation]
        return "Cnn" if form.is_picture and observed == form.space else "Mlp"

    def _check_sizes(self, observed: spaces.Space) -> None:
        """Refuse a network or a buffer that is too large, before SB3 allocates it."""
        widths = (spaces.flatdim(observed), *self.settings.net_arch)
        check_weights(sum(inputs * outputs for inputs, outputs in itertools.pairwise(widths)))
        check_memory(self.buffer_bytes(allocate(observed, 1).nbytes), "the buffer of steps")

    def _training_seed(self) -> int:
        return derive_seed(self.seed, f"training from step {self.model.num_timesteps}")

    def training_context(self) -> AbstractContextManager[object]:
        return seeded_globals(self._training_seed())

    def run_training(self, budget: int, done: int, report: Callback) -> None:
        """Run SB3's own loop for the rest of the budget, rounded up to a whole rollout."""
        from stable_baselines3.common.logger import Logger

        from decisiongym.agents.sb3.training import BetweenUpdates

        model = self.model
        earlier_steps = model.num_timesteps - done

        def between_updates() -> None:
            progress = model.num_timesteps - earlier_steps
            # SB3's own schedules run over all calls together; here each call gets the whole schedule.
            self.anneal(linear(progress, budget))
            self.statistics = self._logged_statistics()
            report(progress)

        model.set_logger(Logger(None, []))  # The default one leaves a folder behind for each run.
        self._restart_episodes(self._training_seed())
        model.learn(budget - done, BetweenUpdates(between_updates), reset_num_timesteps=False)

    def _restart_episodes(self, seed: int) -> None:
        env = self.model.get_env()
        assert env is not None
        env.seed(seed)
        self.model.action_space.seed(seed)
        self.model.set_env(env)  # This makes SB3 reset it.

    def _logged_statistics(self) -> dict[str, float]:
        logged = self.model.logger.name_to_value
        return {name.removeprefix("train/"): value for name, value in logged.items() if name.startswith("train/")}

    def training_state(self) -> dict[str, Any]:
        return {"optimiser": optimiser_arrays(self.model.policy.optimizer)}

    def resume(self, state: dict[str, Any], steps: int) -> None:
        load_optimiser_arrays(self.model.policy.optimizer, state["optimiser"])
        super().resume(state, steps)

    def initial_state(self, keys: ArrayLike) -> Memory:
        (streams,) = super().initial_state(keys)
        lanes = len(streams)
        return streams, *self.network_state(lanes), *self._filters.initial_state(lanes)

    def _split_memory(self, memory: Memory) -> tuple[Memory, Memory]:
        """Part the policy's arrays from the filters'."""
        boundary = len(memory) - self._filters.arrays
        return memory[:boundary], memory[boundary:]

    def guard_memory(self, memory: Memory) -> None:
        _, filter_memory = self._split_memory(memory)
        self._filters.guard_memory(filter_memory)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        import torch

        from decisiongym.agents.sb3.training import single_precision

        policy_memory, filter_memory = self._split_memory(memory)
        filtered = self._filters.observe(filter_memory, observation, episode_start)
        policy = self.model.policy
        policy.set_training_mode(False)
        shown = single_precision(to_plain_observations(self._filters.space, filtered))
        features, _ = policy.obs_to_tensor(shown)  # type: ignore[arg-type]
        with torch.no_grad():
            action = self.decide(features, policy_memory, episode_start, deterministic)
        action = from_plain_actions(self.action_space, action)
        self._filters.note_action(filter_memory, action)
        return action

    def feedback(self, state: Memory, reward: np.ndarray | float) -> Memory:
        """Tell the filters the last step's reward, and return the memory that holds it."""
        policy_memory, filter_memory = self._split_memory(state)
        return *policy_memory, *self._filters.with_reward(filter_memory, reward)

    def parameters(self) -> dict[str, Any]:
        return {"weights": weight_arrays(self.model.policy), "steps": self.model.num_timesteps}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        self._stored = parameters
        vars(self).pop("model", None)
        try:
            # Building the model now makes weights that do not fit fail here, not at the first action.
            self.steps = self.model.num_timesteps
        except RuntimeError as error:
            raise InputError(f"its network cannot be built: {error}") from None

    def __getstate__(self) -> dict[str, Any]:
        """The weights stand in for the model, which cannot be copied just after training."""
        state = dict(vars(self))
        if "model" in state:
            del state["model"]
            state["_stored"] = self.parameters()
        return state
