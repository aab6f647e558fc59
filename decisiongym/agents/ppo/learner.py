"""The multi-agent PPO."""

from collections.abc import Iterator
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium import spaces

from decisiongym.agents.common.torch_learner import TorchLearner
from decisiongym.agents.ppo.settings import PAPER_RECIPE, TeamSettings
from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.registry import name_of_agent
from decisiongym.core.spaces import flatten_rows
from decisiongym.core.streams import derive_seed, uniforms
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.stack import make_simulator

if TYPE_CHECKING:
    from decisiongym.agents.ppo.losses import Credit
    from decisiongym.agents.ppo.rollouts import Memories, Rollout


class TeamPPO(TorchLearner):
    """All seats share one actor and one critic. The actor learns from the controlled seats, the critic from all."""

    Settings: ClassVar[type[Any]] = TeamSettings
    recipes = MappingProxyType({"paper": PAPER_RECIPE})
    with_partners: ClassVar[bool] = False
    central_critic: ClassVar[bool] = False
    models_teammates: ClassVar[bool] = False
    task: TeamTask

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        name = name_of_agent(type(self))
        if not isinstance(self.task, TeamTask) or self.task.team_size != self.task.seats:
            raise InputError(f"{name} needs a task whose seats are all one team's, and {self.task!r} is none")
        if not isinstance(self.action_space, spaces.Discrete | spaces.Box):
            raise InputError(f"{name} needs Discrete or Box actions, not {self.action_space}")
        self.default_steps = self.settings.steps
        self.observation = self.settings.observation or self.observation
        self.training_task()  # Wrong options are refused now.

    def training_task(self) -> TeamTask:
        """With the task's partners, or in self-play without any."""
        task = self.task.replace(observation=self.observation, **self.settings.train_options or {})
        return task.with_partners() if self.with_partners else task.replace(partners=None, num_controlled=None)

    def credit(self) -> "Credit":
        """How returns are made."""
        from decisiongym.agents.ppo.losses import Credit

        return Credit(self.settings.gamma, self.settings.gae_lambda)

    def build_network(self) -> Any:
        from decisiongym.agents.ppo.networks import TeamNetwork

        own, state = self.settings, spaces.flatdim(self.task.forms["state"].space) * self.central_critic
        shape = (own.width, own.recurrent, own.embedding * self.models_teammates)
        return TeamNetwork(spaces.flatdim(self.observation_space), state, self.action_space, self.task.seats, *shape)

    def train(self, budget: int, done: int) -> Iterator[int]:
        from decisiongym.agents.ppo.rollouts import Collector

        own, seed = self.settings, derive_seed(self.seed, f"episodes from step {self.steps}")
        collector = Collector(self.network, make_simulator(self.training_task(), own.lanes), seed)
        yield done
        while done < budget:
            remaining, memories = 1 - own.anneal * done / budget, collector.memories
            rollout, last_values = collector.collect(own.n_steps)
            self.statistics = {"reward_per_step": rollout.rewards.mean()}
            self.set_rate(remaining * own.learning_rate)
            self.improve(rollout, last_values, memories, remaining * own.ent_coef)
            done += own.lanes * own.n_steps
            yield done

    def improve(self, rollout: "Rollout", last_values: Any, memories: "Memories", entropy_weight: float) -> None:
        """Learn from one rollout, which began with these memories."""
        import torch

        from decisiongym.agents.ppo import losses

        own, network, credit = self.settings, self.network, self.credit()
        if self.models_teammates:
            for part, remembered in _minibatches(rollout, memories, own.minibatches):
                self.gradient_step(losses.teammate_loss(network, part, remembered))
        batch = losses.with_targets(rollout, last_values, self._reward_scale(rollout), credit)
        if not own.recurrent:  # Each step is a sequence of its own.
            batch = losses.Batch(*(part.flatten(0, 1)[None] for part in batch))
            memories = type(memories)(*[torch.zeros(*batch.starts.shape[1:], 0, device=own.device)] * len(memories))
        for _ in range(own.n_epochs):
            for part, remembered in _minibatches(batch, memories, own.minibatches):
                loss = losses.actor_loss(network, part, remembered, own.clip_range, entropy_weight)
                self.gradient_step(loss + losses.critic_loss(network, part, remembered, credit.beta))

    def _reward_scale(self, rollout: "Rollout") -> float:
        """One over the root mean square of the discounted rewards to a rollout's end, over all rollouts so far."""
        from decisiongym.agents.ppo.returns import advantages

        rewards, ended = (part[..., 0].cpu().numpy() for part in (rollout.rewards, rollout.ended))
        moments = self.network.returns
        moments.update(self.network.tensor(advantages(rewards, ended, self.settings.gamma).ravel()))
        return float((moments.variance + moments.mean**2 + 1e-8).rsqrt())

    def initial_state(self, keys: Any) -> Memory:
        """After the streams: the actor's memory, the encoder's, and the last action."""
        (streams,), own = super().initial_state(keys), self.settings
        modelling = np.array([own.embedding, spaces.flatdim(self.action_space)]) * self.models_teammates
        return streams, *(
            np.zeros((len(streams), width), np.float32) for width in (own.width * own.recurrent, *modelling)
        )

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        import torch

        network, (streams, *kept) = self.network, memory
        with torch.no_grad():
            actor, encoder, previous = map(network.tensor, kept)
            features = network.features(network.tensor(flatten_rows(self.observation_space, observation)))
            starts = network.tensor(np.array(episode_start))[None]
            inputs, encoder = network.inputs(features[None], previous[None], encoder, starts)
            outputs, actor = network.actor(inputs, actor, starts)
            draws = network.tensor(uniforms(streams, network.head.draws).astype(np.float32))
            actions = network.head.sample(outputs[0], None if deterministic else draws)
            previous = network.head.encode(actions) if self.models_teammates else previous
        for array, tensor in zip(kept, (actor, encoder, previous), strict=True):
            array[...] = tensor.cpu().numpy()
        return network.head.to_task(actions)


def _minibatches(data: Any, memories: "Memories", count: int) -> Iterator[tuple[Any, "Memories"]]:
    """Shuffled lanes, each with all its steps and seats."""
    import torch

    for lanes in torch.randperm(data.starts.shape[1], device=data.starts.device).chunk(count):
        part = type(data)(*(tensor.index_select(1, lanes) for tensor in data))
        yield part, type(memories)(*(memory[lanes] for memory in memories))
