"""The PPO: collect a rollout, estimate its returns, and update the networks."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from decisiongym.agents.common import schedules
from decisiongym.agents.ppo.agent import PolicyAgent, PPOSettingsT
from decisiongym.agents.ppo.batch import Batch
from decisiongym.agents.ppo.collector import Collector, Wiring, feature_rows
from decisiongym.agents.ppo.compiled.gradient import CompiledGradient
from decisiongym.agents.ppo.divergence import DivergedError
from decisiongym.agents.ppo.minibatches import Losses, LossWeights, row_groups, samples_of, shuffled
from decisiongym.agents.ppo.optimiser import StepSizes
from decisiongym.agents.ppo.returns import Targets, discounted_sums
from decisiongym.agents.ppo.rollout import Rollout
from decisiongym.core.devices import check_device
from decisiongym.core.errors import InputError, require_extra
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.jit.numerics import one_blas_thread
from decisiongym.core.simulator import Simulator
from decisiongym.core.spaces import by_row
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.stack import Wrap, make_simulator, with_opponents

if TYPE_CHECKING:
    from torch import Tensor, nn

Gradient = Callable[[Rollout, np.ndarray, np.ndarray, LossWeights], Losses]
"""A back end. It writes the gradient of a minibatch's loss to its network's weights."""


class PPO(PolicyAgent[PPOSettingsT]):
    """Our PPO, on a task with one seat or in one seat beside partners. It trains without torch.

    A method of your own is a subclass that overrides some of these:

    - ``build_trunk``, for another network;
    - ``estimate_returns``, for another estimator of returns;
    - ``extra_loss`` and ``build_extra_modules``, for a further term in the loss;
    - ``phases`` and ``phase_of``, for several actors that take turns in a seat;
    - ``training_task``, to train elsewhere, as in self-play.

    A subclass keeps the settings that are tuned for ``fast-ppo`` on each task.
    """

    critic_learns_from_partners: ClassVar[bool] = False
    """Whether the critic is fitted to the partners' seats too. The actor learns from the controlled seats alone."""
    least_entropy_weight: float = 0.0
    """Annealing does not take the entropy's weight below this."""
    team_value_weight: float = 0.0
    """β, the weight of ½(G − ΣV)², where G is the ``team_returns`` that ``estimate_returns`` gives."""

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self.backend = self._choose_backend()
        """``compiled`` or ``torch``."""
        self._collector: Collector | None = None
        self._resumed_episodes: dict[str, Any] | None = None
        self._reward_weights()  # Wrong weights and options are refused now, rather than when it learns.
        self.training_task()

    def training_task(self) -> Task:
        """Return the task that it trains on. It learns in every seat that no partner holds."""
        task = self.task.replace(observation=self.observation, **self.settings.train_options or {})
        return self.seated(task) if isinstance(task, TeamTask) else task

    def seated(self, task: TeamTask) -> TeamTask:
        """Return a team's task with the seats shared out for training: here one seat, beside the task's partners."""
        return task.with_partners().replace(num_controlled=1)

    def training_wrap(self) -> Wrap:
        """Return the wrappers that it trains behind. Opposed seats that nobody plays get random opponents."""
        return with_opponents(self.task, self.settings.wrap)

    def training_simulator(self) -> Simulator:
        """Build the simulator that it trains in."""
        return make_simulator(self.training_task(), self.settings.lanes, wrap=self.training_wrap())

    def _network_by_seat(self) -> np.ndarray:
        """(lanes, seats): the network that plays each seat in training, where there are several."""
        seats = self.task.seats
        in_one_lane = np.zeros(seats, np.int64) if self._shares_parameters else np.arange(seats)
        return np.tile(in_one_lane, (self.settings.lanes, 1))

    def _critic_view(self, simulator: Simulator) -> np.ndarray:
        """What a central critic sees beside the actor's inputs, with a row for each seat of each lane."""
        return feature_rows(simulator.task.forms["state"].space, by_row(simulator.observe("state")))

    def train(self, budget: int, done: int) -> Iterator[int]:
        settings = self.settings
        policy = self.policy
        gradients = [self._gradient_of(number) for number in range(len(policy.networks))]
        earlier = self.steps - done
        seed = derive_seed(self.seed, f"episodes from step {earlier}")
        collector = self._start_collecting(seed + done)
        self.note = f"trained on the {self.backend} back end"
        yield done
        while done < budget:
            rng = np.random.default_rng([seed, done])  # Of this update alone, so that a checkpoint need not hold it.
            remaining = schedules.linear(done, budget) if settings.anneal else 1.0
            rollout, mean_reward = collector.collect(rng, settings.gamma)
            targets = self.estimate_returns(rollout)
            losses = self._update(rollout, targets, gradients, remaining, rng)
            policy.update_moments()
            if not policy.is_finite():
                raise DivergedError("a weight or an observation")
            self.statistics = {"reward_per_step": mean_reward, **losses}
            done += settings.lanes * settings.n_steps
            yield done
        self._collector = None

    def estimate_returns(self, rollout: Rollout) -> Targets:
        """Return each row's advantage and the critic's target. These are GAE and the λ-return."""
        gamma = self.settings.gamma
        errors = rollout.rewards + gamma * rollout.next_values - rollout.values
        advantages = discounted_sums(errors, rollout.ended, gamma * self.settings.gae_lambda)
        return Targets(advantages, rollout.values + advantages)

    def extra_loss(self, batch: Batch, modules: "nn.ModuleDict") -> "Tensor":
        """Return a number to add to a minibatch's loss. A class that overrides this trains on the torch back end.

        Args:
            batch: The minibatch, with the partner's index and every seat's observation and action.
            modules: What ``build_extra_modules`` gave.
        """
        raise NotImplementedError

    def _update(
        self, rollout: Rollout, targets: Targets, gradients: list[Gradient], remaining: float, rng: np.random.Generator
    ) -> dict[str, float]:
        """Take the gradient steps of one rollout. Returns the last minibatch's losses."""
        settings = self.settings
        policy = self.policy
        sizes = StepSizes(remaining * settings.learning_rate, remaining * settings.muon_rate, settings.weight_decay)
        entropy_weight = max(remaining**settings.entropy_decay * settings.ent_coef, self.least_entropy_weight)
        weights = LossWeights(settings.clip_range, entropy_weight, settings.vf_coef, self.team_value_weight)
        if policy.teammates is not None:
            lanes = row_groups(np.ones_like(rollout.controlled), whole_sequences=True, whole_lanes=True)
            for rows in self._minibatches(lanes, rng):
                policy.teammates.set_gradient(rollout, rows)
                _check_finite("the teammate model's gradient", policy.teammates.optimiser.step(sizes))
                policy.teammates.weights_changed()

        samples = samples_of(rollout, targets, self.critic_learns_from_partners)
        losses = Losses(0, 0, 0)
        for number, (network, gradient) in enumerate(zip(policy.networks, gradients, strict=True)):
            learned = rollout.controlled | self.critic_learns_from_partners
            if len(policy.networks) > 1:
                learned &= self.phases * self._network_by_seat() + rollout.phases == number
            groups = row_groups(learned, network.has_memory, whole_lanes=bool(self.team_value_weight))
            for _ in range(settings.n_epochs):
                for rows in self._minibatches(groups, rng):
                    losses = gradient(rollout, samples, rows, weights)
                    _check_finite("the loss", sum(losses))
                    _check_finite("the gradient", network.optimiser.step(sizes))
                    network.weights_changed()
        return losses.logged(weights)

    def _minibatches(self, groups: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        count = self.settings.minibatches or max(round(groups.size / self.settings.batch_size), 1)
        return shuffled(groups, count, rng)

    def _start_collecting(self, seed: int) -> Collector:
        """A collector at the start of new episodes, or where the checkpoint that was opened had left them."""
        simulator = self.training_simulator()  # It comes first, since it refuses too many lanes.
        wiring = Wiring(
            network_by_seat=self._network_by_seat(),
            phases=self.phases,
            phase_of=self.phase_of if self.phases > 1 else None,
            critic_view=self._critic_view,
            reward_weights=self._reward_weights(),
            notes_partners_actions=self.models_teammates or self._overrides("extra_loss", PPO),
            keeps_memory=self.settings.keep_memory,
        )
        self._collector = Collector(self.policy, simulator, self.settings.n_steps, wiring)
        self._collector.begin(seed)
        if self._resumed_episodes is not None:
            try:
                self._collector.restore(self._resumed_episodes)
            except InputError:  # Another release's simulator stored them. Only the episodes under way are lost.
                self._collector.begin(seed)
            self._resumed_episodes = None
        return self._collector

    def _reward_weights(self) -> np.ndarray | None:
        given = self.settings.reward_weights
        objectives = 0 if self.task.reward_space is None else self.task.reward_space.shape[0]
        if given is None:
            return np.full(objectives, 1 / objectives) if objectives else None
        if len(given) != objectives:
            rewards = f"have {objectives} objectives" if objectives else "are no vectors"
            raise InputError(f"reward_weights has {len(given)} numbers, but the rewards of {self.task.name} {rewards}")
        return np.array(given)

    @property
    def _may_drop_inputs(self) -> bool:
        return super()._may_drop_inputs and self.backend == "compiled"

    def _choose_backend(self) -> str:
        needs = {
            "this network": self._has_torch_parts,
            "an extra loss": self._overrides("extra_loss", PPO),
            f"device={self.settings.device!r}": self.settings.device != "cpu",
        }
        reasons = [reason for reason, applies in needs.items() if applies]
        if reasons and self.settings.backend == "compiled":
            raise InputError(f"backend='compiled' does not cover {reasons[0]}: use 'auto' or 'torch'")
        return "torch" if reasons or self.settings.backend == "torch" else "compiled"

    def _gradient_of(self, number: int) -> Gradient:
        network = self.policy.networks[number]
        if self.backend == "compiled":
            return CompiledGradient(network, self.policy.actions)
        from decisiongym.agents.ppo.autograd.gradient import TorchGradient

        module = network.in_torch(lambda: self._build_in_torch(number))
        return TorchGradient(module, self.extra_loss if self._overrides("extra_loss", PPO) else None)

    def training_context(self) -> AbstractContextManager[object]:
        if self.backend == "torch":
            require_extra("train", "the PPO's torch back end", "torch")
            import torch  # noqa: F401  (It must be loaded before its generator can be seeded.)

            check_device(self.settings.device)  # This starts a GPU, whose generator is then seeded too.
        context = ExitStack()
        # Partners and modules of the user's may draw from the global generators.
        context.enter_context(seeded_globals(derive_seed(self.seed, f"training from step {self.steps}")))
        context.enter_context(one_blas_thread())
        return context

    def training_state(self) -> dict[str, Any]:
        episodes = None if self._collector is None else self._collector.state()
        return {"optimiser": self.policy.optimiser_state(), "episodes": episodes}

    def resume(self, state: dict[str, Any], steps: int) -> None:
        self.policy.load_optimiser_state(state["optimiser"])
        self._resumed_episodes = state.get("episodes")
        super().resume(state, steps)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_collector": None}


def _check_finite(what: str, value: float) -> None:
    if not math.isfinite(value):
        raise DivergedError(what)
