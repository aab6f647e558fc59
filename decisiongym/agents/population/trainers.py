"""The ways to train partners. Each is the one PPO, with networks that take roles in the team's seats."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from decisiongym.agents.population.freezing import freezable, freeze
from decisiongym.agents.population.wrappers import BiasRewards, RandomBursts
from decisiongym.agents.ppo.actions import DiscreteActions, apply_masks
from decisiongym.agents.ppo.learner import PPO
from decisiongym.agents.ppo.returns import Targets
from decisiongym.agents.ppo.rollout import Rollout, by_row
from decisiongym.agents.ppo.settings import PPOSettings
from decisiongym.core.errors import InputError
from decisiongym.core.limits import SmallCount
from decisiongym.core.lookup import make_task
from decisiongym.core.network import Network
from decisiongym.core.options import NonNegative, Probability, option
from decisiongym.core.simulator import Simulator
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask

_ROBUST_ENTROPY_WEIGHT = 0.021


@dataclass(frozen=True)
class TrainerSettings(PPOSettings):
    """The settings of a way to train partners. Each way reads those that apply to it."""

    size: SmallCount = option(1, "Partners that are trained together, by MEP and BRDiv.")
    robust: bool = option(False, "Whether teammates act at random in bursts, and the policies keep some entropy.")
    bias: dict[str, float] | None = option(None, "What the partner alone is paid for its events.")
    shaping: dict[str, float] | None = option(None, "What every seat is paid for its events, to help it learn.")
    self_play_share: Probability = option(0.4, "The share of the steps before a biased pair parts into two networks.")
    entropy_bonus: NonNegative = option(0.01, "MEP's α.")
    cross_play_weight: NonNegative = option(0.5, "BRDiv's x.")


class Pair(NamedTuple):
    """A partner, and the teammate that it was trained with."""

    partner: Network
    response: Network


class Trainer(PPO[TrainerSettings]):
    """Self-play of one network. A subclass gives the seats to several.

    Each lane keeps one seating throughout, in which the *response* holds some of the team's seats and the *partner*
    the others, just as an agent and a partner later will.
    """

    task: TeamTask
    trains_in_groups: ClassVar[bool] = False
    """Whether it trains ``size`` partners together, rather than one."""

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        task = make_task(task)
        super().__init__(task, seed, **freezable(type(self), task, settings))
        if self.settings.robust:
            self.least_entropy_weight = min(_ROBUST_ENTROPY_WEIGHT, self.settings.ent_coef)

    def pairs(self) -> list[Pair]:
        """Return the partners as they are now."""
        networks = [freeze(self, number) for number in range(self._network_count)]
        return [Pair(network, network) for network in networks]

    @property
    def _network_count(self) -> int:
        return 1

    def seated(self, task: TeamTask) -> TeamTask:
        return task.replace(partners=None, num_controlled=None)

    @functools.cached_property
    def _is_response(self) -> np.ndarray:
        """(lanes, seats): the response's seats. Each count of them is equally common, and so is each seat."""
        team_size = self.task.team_size
        lanes = self.settings.lanes
        rng = np.random.default_rng(derive_seed(self.seed, "seating"))
        is_response = np.zeros((lanes, self.task.seats), bool)
        for index, lane in enumerate(rng.permutation(lanes)):
            count = 1 + index // team_size % (team_size - 1)
            is_response[lane, (index + np.arange(count)) % team_size] = True
        return is_response

    def training_simulator(self) -> Simulator:
        simulator = super().training_simulator()
        if self.settings.shaping:
            simulator = BiasRewards(simulator, self.settings.shaping, np.ones_like(self._is_response))
            simulator.begin_paying()
        return RandomBursts(simulator, self._is_response, self.seed) if self.settings.robust else simulator


class BiasedPair(Trainer):
    """A partner that is also paid for its own events, and a response that is paid by the task alone.

    They begin as one network in self-play, without the bias. That learns twice as fast, and a penalty from the start
    would keep many pairs from ever finding the task's own reward.
    """

    @property
    def _network_count(self) -> int:
        return 2

    @functools.cached_property
    def _roles(self) -> np.ndarray:
        """(lanes, seats): 0 for the partner's network and 1 for the response's. The collector sees it change."""
        return np.zeros(self._is_response.shape, np.int64)

    def _network_by_seat(self) -> np.ndarray:
        return self._roles

    def pairs(self) -> list[Pair]:
        return [Pair(freeze(self, 0), freeze(self, int(self._roles.max())))]

    def training_simulator(self) -> Simulator:
        self._rewards = BiasRewards(super().training_simulator(), self.settings.bias or {}, ~self._is_response)
        return self._rewards

    def train(self, budget: int, done: int) -> Iterator[int]:
        for progress in super().train(budget, done):
            if progress >= self.settings.self_play_share * budget and not self._roles.any():
                self._part_roles()
            yield progress

    def _part_roles(self) -> None:
        partner, response = self.policy.networks
        response.weights.vector[...] = partner.weights.vector
        response.optimiser.load_state(partner.optimiser.state())
        response.weights_changed()
        self._roles[...] = self._is_response
        self._rewards.begin_paying()

    def estimate_returns(self, rollout: Rollout) -> Targets:
        """Each role's advantages get the same spread, so that a large bias does not drown the response's."""
        targets = super().estimate_returns(rollout)
        for role in (self._is_response, ~self._is_response):
            advantages = targets.advantages[:, role]
            targets.advantages[:, role] = (advantages - advantages.mean()) / (advantages.std() + np.float32(1e-8))
        return targets


class _GroupTrainer(Trainer):
    trains_in_groups = True
    _lanes_needed: int

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        size = self.settings.size
        if size < 2 or self.settings.lanes < self._lanes_needed:
            raise InputError(
                f"a population of {size} is trained together, which needs 2 members or more, "
                f"and {self._lanes_needed} lanes or more where there are {self.settings.lanes}"
            )


class MaximumEntropy(_GroupTrainer):
    """MEP's population (Zhao et al. 2023): self-play, with the bonus −α·log of the members' mean probability."""

    @property
    def _lanes_needed(self) -> int:  # type: ignore[override]
        return self.settings.size

    @property
    def _network_count(self) -> int:
        return self.settings.size

    def _network_by_seat(self) -> np.ndarray:
        member_by_lane = np.arange(self.settings.lanes) % self.settings.size
        return member_by_lane[:, None].repeat(self.task.seats, axis=1)

    def estimate_returns(self, rollout: Rollout) -> Targets:
        bonus = -self.settings.entropy_bonus * self.population_log_probs(rollout)
        rollout.rewards += np.float32(rollout.reward_scale) * bonus
        return super().estimate_returns(rollout)

    def population_log_probs(self, rollout: Rollout) -> np.ndarray:
        """(steps, lanes, seats): the log of the members' mean probability of each action that was taken."""
        distribution = self.policy.actions
        assert isinstance(distribution, DiscreteActions)
        inputs = by_row(rollout.inputs)
        first_columns = np.cumsum([0, *distribution.sizes[:-1]])
        taken = by_row(rollout.actions).astype(np.int64) + first_columns
        no_memory = np.zeros((len(inputs), 0), np.float32)
        total = np.zeros(len(inputs))
        for network in self.policy.networks:
            outputs = network.actor.forward(inputs, no_memory, by_row(rollout.starts))
            apply_masks(outputs, by_row(rollout.masks))
            probabilities = distribution.expected_features(outputs)
            total += np.take_along_axis(probabilities, taken, axis=1).prod(axis=1, dtype=np.float64)
        mean = np.maximum(total / self.settings.size, np.finfo(float).tiny)
        return np.log(mean).astype(np.float32).reshape(rollout.rewards.shape)


class BestResponseDiversity(_GroupTrainer):
    """BRDiv's population (Rahman et al. 2023): each of n partners does well with only one of n responses.

    Networks 0 to n − 1 are the partners, and n to 2n − 1 their responses. A critic sees the other's index.
    """

    central_critic = True

    @property
    def _lanes_needed(self) -> int:  # type: ignore[override]
        return self.settings.size**2

    @property
    def _network_count(self) -> int:
        return 2 * self.settings.size

    @property
    def _critic_features(self) -> int:
        return self.settings.size

    @functools.cached_property
    def _pairing(self) -> tuple[np.ndarray, np.ndarray]:
        """Each lane's partner and its response, as columns. All n² pairings are about equally common."""
        size = self.settings.size
        return np.divmod(np.arange(self.settings.lanes)[:, None] % size**2, size)

    def _network_by_seat(self) -> np.ndarray:
        partner, response = self._pairing
        return np.where(self._is_response, self.settings.size + response, partner)

    @functools.cached_property
    def _other_index(self) -> np.ndarray:
        partner, response = self._pairing
        other = np.where(self._is_response, partner, response)
        return np.eye(self.settings.size, dtype=np.float32)[other.ravel()]

    def _critic_view(self, simulator: Simulator) -> np.ndarray:
        return self._other_index

    def pairs(self) -> list[Pair]:
        size = self.settings.size
        return [Pair(freeze(self, number), freeze(self, size + number)) for number in range(size)]

    def estimate_returns(self, rollout: Rollout) -> Targets:
        """A mismatched pair earns the negative reward. Policy losses weigh (1 + 2x)·n/2, and x·n/(2(n − 1)) there."""
        n = self.settings.size
        x = self.settings.cross_play_weight
        partner, response = self._pairing
        is_matched = partner == response
        rollout.rewards *= np.where(is_matched, 1, -1).astype(np.float32)
        targets = super().estimate_returns(rollout)
        weights = np.where(is_matched, (1 + 2 * x) * n / 2, x * n / (2 * (n - 1)))
        return targets._replace(advantages=targets.advantages * weights.astype(np.float32))


def train_with_checkpoints(trainer: Trainer, budget: int, due: list[int], kept: list[list[Pair]]) -> Iterator[int]:
    """Train, and yield the steps so far. On reaching each number of steps in ``due``, add the pairs to ``kept``."""
    for progress in trainer.train(budget, 0):
        while len(kept) < len(due) and progress >= due[len(kept)]:
            kept.append(trainer.pairs())
        yield progress
