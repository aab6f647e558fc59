"""PPO, recurrent PPO and DQN, with settings chosen for time to a good policy on a batched simulator."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.agents.sb3.learner import Learner, LearnerSettings
from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, Natural, NonNegative, Positive, Probability, option
from decisiongym.core.task import Task
from decisiongym.loading.sb3_sampling import recur, sample

Several = Annotated[int, Field(ge=2)]


@dataclass(frozen=True)
class PPOSettings(LearnerSettings):
    n_steps: Several = option(16, "Steps of each lane between updates.")
    batch_size: Several = option(1024, "Steps in a minibatch.")
    n_epochs: Count = option(4, "Passes over each rollout.")
    gae_lambda: Probability = option(0.9, "The λ of the advantages.")
    clip_range: Positive = option(0.2, "PPO's ε.")
    ent_coef: NonNegative = option(0.1, "First weight of the entropy bonus. It falls like the step size.")


class PPO(Learner):
    """Stable-Baselines3's PPO."""

    Settings = PPOSettings

    def _options(self) -> dict[str, Any]:
        names = ("n_steps", "batch_size", "n_epochs", "gae_lambda", "clip_range", "ent_coef")
        options = {name: getattr(self.settings, name) for name in names}
        options["batch_size"] = min(options["batch_size"], self.settings.lanes * self.settings.n_steps)
        return options

    def build(self, policy: str, env: Any, **common: Any) -> Any:
        import stable_baselines3

        network = {"net_arch": list(self.settings.net_arch)}
        return stable_baselines3.PPO(f"{policy}Policy", env, policy_kwargs=network, **self._options(), **common)

    def anneal(self, remaining: float) -> None:
        super().anneal(remaining)
        self.model.ent_coef = remaining * self.settings.ent_coef

    def decide(self, features: Any, memory: Memory, episode_start: np.ndarray, deterministic: bool) -> np.ndarray:
        return sample(self.action_space, self.model.policy.get_distribution(features), memory[0], deterministic)


@dataclass(frozen=True)
class RecurrentPPOSettings(PPOSettings):
    steps: Natural = option(300_000, "The default budget, in environment steps.")
    lanes: Count = option(128, "Environments stepped at once.")
    learning_rate: Positive = option(1e-2, "Adam's first step size. It falls linearly to 0 over a call of learn.")
    ent_coef: NonNegative = option(0.2, "First weight of the entropy bonus. It falls like the step size.")
    net_arch: tuple[Count, ...] = option((32,), "Widths of the hidden layers after the LSTM.")
    lstm_hidden_size: Count = option(32, "Width of the LSTM.")


class RecurrentPPO(PPO):
    """SB3-Contrib's PPO with an LSTM."""

    Settings = RecurrentPPOSettings

    def build(self, policy: str, env: Any, **common: Any) -> Any:
        import sb3_contrib

        network = {"net_arch": list(self.settings.net_arch), "lstm_hidden_size": self.settings.lstm_hidden_size}
        return sb3_contrib.RecurrentPPO(f"{policy}LstmPolicy", env, policy_kwargs=network, **self._options(), **common)

    def network_state(self, lanes: int) -> Memory:
        return tuple(np.zeros((2, lanes, self.settings.lstm_hidden_size), np.float32))

    def decide(self, features: Any, memory: Memory, episode_start: np.ndarray, deterministic: bool) -> np.ndarray:
        distribution = recur(self.model.policy, features, memory[1:], episode_start)
        return sample(self.action_space, distribution, memory[0], deterministic)


@dataclass(frozen=True)
class DQNSettings(LearnerSettings):
    buffer_size: Count = option(100_000, "Steps in the replay buffer.")
    learning_starts: Natural = option(4096, "Random steps before the first update.")
    batch_size: Count = option(512, "Steps in a minibatch.")
    gradient_steps: Count = option(1, "Updates after each step of all the lanes.")
    target_update_interval: Count = option(4096, "Environment steps between copies to the target network.")
    exploration_fraction: Annotated[float, Field(gt=0, le=1)] = option(0.4, "Share of the budget in which ε falls.")
    exploration_final_eps: Probability = option(0.1, "The last ε.")


class DQN(Learner):
    """Stable-Baselines3's DQN. It explores in training only, and acts greedily."""

    Settings = DQNSettings

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if not isinstance(self.action_space, spaces.Discrete):
            raise InputError(f"dqn needs discrete actions, and {self.task.name} has {self.action_space}")

    def build(self, policy: str, env: Any, **common: Any) -> Any:
        import stable_baselines3

        names = DQNSettings.__annotations__
        options = {name: getattr(self.settings, name) for name in names}
        network = {"net_arch": list(self.settings.net_arch)}
        return stable_baselines3.DQN(f"{policy}Policy", env, train_freq=1, policy_kwargs=network, **options, **common)

    def decide(self, features: Any, memory: Memory, episode_start: np.ndarray, deterministic: bool) -> np.ndarray:
        return self.model.q_net(features).argmax(dim=1).cpu().numpy()
