"""PPO, recurrent PPO and DQN, with settings chosen for time to a good policy on a batched simulator."""

from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated, Any, cast

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.agents.sb3.learner import SB3Learner, SB3Settings
from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.limits import MOST_COUNT, BatchSize, Lanes, Steps, Width, Widths
from decisiongym.core.options import Count, NonNegative, Positive, Probability, option
from decisiongym.core.task import Task
from decisiongym.loading.sb3_sampling import recur, sample

if TYPE_CHECKING:
    import stable_baselines3
    from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
    from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
    from stable_baselines3.common.type_aliases import PyTorchObs
    from stable_baselines3.common.vec_env import VecEnv

AtLeastTwo = Annotated[int, Field(ge=2, le=MOST_COUNT)]

_BYTES_BESIDE_AN_OBSERVATION = 20  # The least that a buffer keeps of a step's action, reward and ending.
# The CNN ends in a wide layer of its own, and needs smaller steps than a perceptron does.
_FOR_PICTURES = {"net_arch": (), "lanes": 32, "batch_size": 128, "learning_rate": 5e-4}


@dataclass(frozen=True)
class PPOSettings(SB3Settings):
    """The settings of ``ppo``."""

    n_steps: AtLeastTwo = option(16, "How many steps each lane takes between updates.")
    batch_size: AtLeastTwo = option(1024, "How many steps a minibatch has.")
    n_epochs: Count = option(4, "How many passes are made over each rollout.")
    gae_lambda: Probability = option(0.9, "The λ of generalised advantage estimation.")
    clip_range: Positive = option(0.2, "PPO's ε: the probability ratio is clipped to 1 ± ε.")
    ent_coef: NonNegative = option(0.1, "The first weight of the entropy bonus. It falls to 0 over a call of learn.")
    entropy_decay: Positive = option(1.0, "The entropy's weight falls with this power of the budget that is left.")


class PPO(SB3Learner[PPOSettings]):
    """Stable-Baselines3's PPO."""

    Settings = PPOSettings
    picture_settings = MappingProxyType(_FOR_PICTURES | {"n_steps": 16, "n_epochs": 3, "ent_coef": 0.02})
    model: "OnPolicyAlgorithm"

    def _ppo_arguments(self) -> dict[str, Any]:
        settings = self.settings
        return {
            "n_steps": settings.n_steps,
            "batch_size": min(settings.batch_size, settings.lanes * settings.n_steps),
            "n_epochs": settings.n_epochs,
            "gae_lambda": settings.gae_lambda,
            "clip_range": settings.clip_range,
            "ent_coef": settings.ent_coef,
        }

    def build(self, policy: str, env: "VecEnv", **common: Any) -> "OnPolicyAlgorithm":
        import stable_baselines3

        network = {"net_arch": list(self.settings.net_arch)}
        return stable_baselines3.PPO(f"{policy}Policy", env, policy_kwargs=network, **self._ppo_arguments(), **common)

    def buffer_bytes(self, observation_bytes: int) -> int:
        return self.settings.lanes * self.settings.n_steps * (observation_bytes + _BYTES_BESIDE_AN_OBSERVATION)

    def anneal(self, remaining: float) -> None:
        super().anneal(remaining)
        self.model.ent_coef = remaining**self.settings.entropy_decay * self.settings.ent_coef

    def decide(
        self, features: "PyTorchObs", memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        (streams,) = memory
        distribution = self.model.policy.get_distribution(features)
        return sample(self.model.action_space, distribution, streams, deterministic)


@dataclass(frozen=True)
class RecurrentPPOSettings(PPOSettings):
    """The settings of ``recurrent-ppo``."""

    steps: Steps = option(300_000, "The default budget, in environment steps.")
    lanes: Lanes = option(128, "How many environments are stepped at once.")
    learning_rate: Positive = option(1e-2, "Adam's first step size. It falls linearly to 0 over a call of learn.")
    ent_coef: NonNegative = option(0.2, "The first weight of the entropy bonus. It falls to 0 over a call of learn.")
    net_arch: Widths = option((32,), "The widths of the hidden layers after the LSTM.")
    lstm_hidden_size: Width = option(32, "The width of the LSTM.")


class RecurrentPPO(PPO):
    """SB3-Contrib's PPO with an LSTM."""

    Settings = RecurrentPPOSettings
    settings: RecurrentPPOSettings

    def build(self, policy: str, env: "VecEnv", **common: Any) -> "OnPolicyAlgorithm":
        import sb3_contrib

        network = {"net_arch": list(self.settings.net_arch), "lstm_hidden_size": self.settings.lstm_hidden_size}
        return sb3_contrib.RecurrentPPO(
            f"{policy}LstmPolicy", env, policy_kwargs=network, **self._ppo_arguments(), **common
        )

    def network_state(self, lanes: int) -> Memory:
        hidden = np.zeros((lanes, self.settings.lstm_hidden_size), np.float32)
        cell = np.zeros_like(hidden)
        return hidden, cell

    def decide(
        self, features: "PyTorchObs", memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        streams, hidden, cell = memory
        policy = cast("RecurrentActorCriticPolicy", self.model.policy)
        distribution = recur(policy, features, (hidden, cell), episode_start)
        return sample(self.model.action_space, distribution, streams, deterministic)


@dataclass(frozen=True)
class DQNSettings(SB3Settings):
    """The settings of ``dqn``."""

    buffer_size: Count = option(100_000, "How many steps the replay buffer holds.")
    learning_starts: Steps = option(4096, "How many random steps are taken before the first update.")
    batch_size: BatchSize = option(512, "How many steps a minibatch has.")
    gradient_steps: Count = option(1, "How many updates follow each step of all the lanes.")
    target_update_interval: Count = option(4096, "How many steps pass between copies to the target network.")
    exploration_fraction: Annotated[float, Field(gt=0, le=1)] = option(
        0.4, "The share of the budget over which ε, the chance of a random action, falls to its last value."
    )
    exploration_final_eps: Probability = option(0.1, "The last value of ε, the chance of a random action.")


class DQN(SB3Learner[DQNSettings]):
    """Stable-Baselines3's DQN. It explores in training only, and acts greedily.

    Raises:
        InputError: The task's actions are not discrete.
    """

    Settings = DQNSettings
    picture_settings = MappingProxyType(_FOR_PICTURES | {"buffer_size": 20_000})
    model: "stable_baselines3.DQN"

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if not isinstance(self.action_space, spaces.Discrete):
            raise InputError(f"dqn needs discrete actions, and {self.task.name} has {self.action_space}")

    def build(self, policy: str, env: "VecEnv", **common: Any) -> "stable_baselines3.DQN":
        import stable_baselines3

        settings = self.settings
        return stable_baselines3.DQN(
            f"{policy}Policy",
            env,
            train_freq=1,
            policy_kwargs={"net_arch": list(settings.net_arch)},
            buffer_size=settings.buffer_size,
            learning_starts=settings.learning_starts,
            batch_size=settings.batch_size,
            gradient_steps=settings.gradient_steps,
            target_update_interval=settings.target_update_interval,
            exploration_fraction=settings.exploration_fraction,
            exploration_final_eps=settings.exploration_final_eps,
            **common,
        )

    def buffer_bytes(self, observation_bytes: int) -> int:
        return self.settings.buffer_size * (2 * observation_bytes + _BYTES_BESIDE_AN_OBSERVATION)

    def decide(
        self, features: "PyTorchObs", memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        return self.model.q_net(features).argmax(dim=1).cpu().numpy()
