"""What the SB3 agents share: training on our simulator, filters inside ``predict``, and weights as arrays."""

import functools
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces

from decisiongym.agents.common.optimiser_state import load_optimiser_arrays, optimiser_arrays
from decisiongym.core.agent import Agent, Callback, Memory
from decisiongym.core.errors import InputError, require_extra
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.options import Count, Natural, Positive, Probability, checked, option
from decisiongym.core.registry import name_of_agent
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.wrappers.filters import FilterChain
from decisiongym.wrappers.stack import parse_wrap


@dataclass(frozen=True)
class LearnerSettings:
    steps: Natural = option(500_000, "The default budget, in environment steps.")
    wrap: Any = option((), "Wrappers to train with. The agent applies the filters among them when it acts.")
    lanes: Count = option(256, "Environments stepped at once.")
    gamma: Probability = option(0.99, "The discount.")
    reward_scale: Positive = option(1.0, "Multiplies the rewards in training.")
    learning_rate: Positive = option(3e-3, "Adam's first step size. It falls linearly to 0 over a call of learn.")
    net_arch: tuple[Count, ...] = option((64, 64), "Widths of the hidden layers.")
    device: str = option("cpu", "Torch's device.")


class Learner(Agent):
    """An SB3 algorithm. ``model`` is the SB3 object itself."""

    Settings: ClassVar[type[Any]] = LearnerSettings
    resumable = True

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        require_extra("train", f"the agent {name_of_agent(type(self))!r}")
        if self.task.reward_space is not None:
            raise InputError(f"Stable-Baselines3 needs a scalar reward, and {self.task!r} gives a vector")
        self.default_steps = self.settings.steps
        filters = [layer for layer in parse_wrap(self.training_wrap()) if layer.is_filter]
        self._filters = FilterChain(self.task, [(layer.kind, layer.settings) for layer in filters])
        self._stored: dict[str, Any] | None = None
        self._resume_at = 0

    def training_wrap(self) -> list[Any]:
        """The wrappers of the training environment."""
        wrap = self.settings.wrap
        return list(wrap) if isinstance(wrap, list | tuple) else [wrap] if wrap else []

    def build(self, policy: str, env: Any, **common: Any) -> Any:
        """The SB3 model."""
        raise NotImplementedError

    def decide(self, features: Any, memory: Memory, episode_start: np.ndarray, deterministic: bool) -> np.ndarray:
        """Actions for a batch of the network's inputs. ``memory`` is the streams, then ``network_state``."""
        raise NotImplementedError

    def anneal(self, remaining: float) -> None:
        """Set what falls over a call of ``learn``, given the share of it that is left."""
        from stable_baselines3.common.utils import ConstantSchedule

        self.model.lr_schedule = ConstantSchedule(remaining * self.settings.learning_rate)

    def network_state(self, lanes: int) -> Memory:
        """The network's own memory."""
        return ()

    @functools.cached_property
    def model(self) -> Any:
        """Built on first use, so that checking an experiment does not load torch."""
        import torch

        from decisiongym.agents.sb3.training import training_env

        env, settings = training_env(self), self.settings
        with seeded_globals(0):  # SB3 reseeds the global generators.
            model = self.build(
                "MultiInput" if isinstance(env.observation_space, spaces.Dict) else "Mlp",
                env,
                gamma=settings.gamma,
                learning_rate=settings.learning_rate,
                seed=derive_seed(self.seed, "weights"),
                device=settings.device,
            )
        if self._stored is not None:
            weights = {name: torch.tensor(array) for name, array in self._stored["weights"].items()}
            model.policy.load_state_dict(weights)
            model.num_timesteps = self._stored["steps"]
        return model

    def learn(self, steps: int | None = None, callback: Callback | None = None) -> Self:
        from decisiongym.agents.sb3.training import run_training

        budget = self.default_steps if steps is None else checked(Natural, steps, "steps")
        done, self._resume_at = self._resume_at, 0
        if done < budget:
            run_training(self, budget, done, callback)
        return self

    def training_state(self) -> dict[str, Any]:
        return {"optimiser": optimiser_arrays(self.model.policy.optimizer)}

    def resume(self, state: dict[str, Any], steps: int) -> None:
        load_optimiser_arrays(self.model.policy.optimizer, state["optimiser"])
        self._resume_at = steps

    def initial_state(self, keys: Any) -> Memory:
        (streams,) = super().initial_state(keys)
        return streams, *self.network_state(len(streams)), *self._filters.initial_state(len(streams))

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        import torch

        own, filtering = memory[: -self._filters.arrays], memory[-self._filters.arrays :]
        features = self._filters.observe(filtering, observation, episode_start)
        self.model.policy.set_training_mode(False)
        with torch.no_grad():
            action = self.decide(self.model.policy.obs_to_tensor(features)[0], own, episode_start, deterministic)
        self._filters.note_action(filtering, action)
        return action

    def feedback(self, state: Memory, reward: Any) -> Memory:
        """Tell the filters the last step's reward."""
        return *state[: -self._filters.arrays], *self._filters.with_reward(state[-self._filters.arrays :], reward)

    def parameters(self) -> dict[str, Any]:
        weights = {name: tensor.cpu().numpy().copy() for name, tensor in self.model.policy.state_dict().items()}
        return {"weights": weights, "steps": self.model.num_timesteps}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        self._stored = parameters
        vars(self).pop("model", None)
        try:
            self.model  # noqa: B018  (Weights that do not fit fail here, not at the first action.)
        except RuntimeError as error:
            raise InputError(f"its weights do not fit its network: {error}") from None

    def __getstate__(self) -> dict[str, Any]:
        """The weights stand in for the model, which cannot be copied just after training."""
        state = dict(vars(self))
        if state.pop("model", None) is not None:
            state["_stored"] = self.parameters()
        return state
