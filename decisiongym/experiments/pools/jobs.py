"""The jobs that make a pool. Each returns one archive, and reads nothing but its own fields."""

import dataclasses
import itertools
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from decisiongym.agents.population.freezing import freezable, freeze
from decisiongym.agents.population.trainers import (
    BestResponseDiversity,
    BiasedPair,
    MaximumEntropy,
    Pair,
    Trainer,
    train_with_checkpoints,
)
from decisiongym.agents.ppo.learner import PPO
from decisiongym.agents.ppo.methods import IPPONAHT
from decisiongym.core.io.archive import pack
from decisiongym.core.network import Network
from decisiongym.core.partner import Partner
from decisiongym.core.streams import derive_seed
from decisiongym.core.team import TeamTask
from decisiongym.episodes.runner import EpisodeRunner
from decisiongym.evaluation.best_response import response_agent
from decisiongym.evaluation.cross_play import returns_by_seating
from decisiongym.evaluation.rollouts import frames_of
from decisiongym.experiments.execution.jobs import Job
from decisiongym.experiments.execution.records import ATTACHMENT
from decisiongym.experiments.pools.recipe import Method
from decisiongym.experiments.pools.trials import beside, try_pair
from decisiongym.viz.video import gif_bytes

TRAINERS: dict[Method, type[Trainer]] = {
    "self-play": Trainer,
    "event-rewards": BiasedPair,
    "mep": MaximumEntropy,
    "brdiv": BestResponseDiversity,
}
Response = Network | dict[str, Any]
"""A network, or the table of a scripted agent."""

_CHECKPOINT_SHARE = 0.65  # Of a candidate's budget.
# Steps of play for each seating, so that short episodes are repeated more often.
_CHOOSING_STEPS = 40_000
_MEASURING_STEPS = 120_000
_CROSS_PLAY_STEPS = 12_000
_ANIMATED_STEPS = 60


@dataclass(frozen=True)
class PoolJob(Job):
    """A job whose result is a record with arrays in it."""

    task: TeamTask
    evaluation_settings: dict[str, Any] = dataclasses.field(default_factory=dict, kw_only=True)

    @property
    def wants_attachment(self) -> bool:
        return True

    def inputs(self) -> dict[str, Any]:
        """Return all that its result depends on, beside the task."""
        names = [field.name for field in dataclasses.fields(self) if field.name != "task"]
        return {name: getattr(self, name) for name in names}

    def run(self) -> Mapping[str, object]:
        return {ATTACHMENT: pack(self.work())}

    @abstractmethod
    def work(self) -> dict[str, Any]:
        """Do the work, and return its record."""

    def _returns(self, response: Response, partners: Sequence[Network], seed: int, steps: int) -> np.ndarray:
        """The response's mean return as (seatings, partners), over about this many steps in each."""
        task = self.task.for_scoring().replace(partners=_as_pool(partners))
        runner = EpisodeRunner(response_agent(response, task), task)
        return returns_by_seating(runner, seed, -(-steps // task.horizon)).mean(axis=0)


def _as_pool(networks: Sequence[Network]) -> list[Partner]:
    return [Partner(str(number), network) for number, network in enumerate(networks)]


@dataclass(frozen=True)
class CandidateJob(PoolJob):
    """Trains one candidate, or one group of them, and tests each at a checkpoint and at the end."""

    method: Method
    seed: int
    steps: int
    settings: dict[str, Any]

    def trainer(self) -> Trainer:
        """Build what trains them, or raise an ``InputError`` for a wrong setting."""
        return TRAINERS[self.method](self.task, self.seed, **self.settings)

    def work(self) -> dict[str, Any]:
        trainer = self.trainer()
        kept: list[list[Pair]] = []
        due = [round(_CHECKPOINT_SHARE * self.steps), self.steps]
        with trainer.training_context():
            for _ in train_with_checkpoints(trainer, self.steps, due, kept):
                pass
        checkpoint, final = kept
        return {"checkpoint": list(map(self._tested, checkpoint)), "final": list(map(self._tested, final))}

    def _tested(self, pair: Pair) -> dict[str, Any]:
        trial = try_pair(self.task.for_scoring(), pair, derive_seed(self.seed, "trial"))
        return pair._asdict() | {"trial": trial._asdict()}


@dataclass(frozen=True)
class LearnerJob(PoolJob):
    """Trains the PPO beside some partners, from scratch or from ``parameters``."""

    partners: list[Network]
    seed: int
    steps: int
    settings: dict[str, Any]
    parameters: dict[str, Any] | None = None

    def learner(self) -> PPO:
        """Build the agent, or raise an ``InputError`` for a wrong setting."""
        task = self.task.replace(partners=_as_pool(self.partners) or "random")
        # In a larger team, one seat alone may seldom find the reward. ippo-naht's critic sees the partners find it.
        kind = IPPONAHT if task.seats == task.team_size > 2 else _TeamLearner
        return kind(task, self.seed, **freezable(kind, task, self.settings))

    def work(self) -> dict[str, Any]:
        learner = self.learner()
        if self.parameters is not None:
            learner.set_parameters(self.parameters)
        learner.learn(self.steps)
        return {"network": freeze(learner), "parameters": learner.parameters()}


class _TeamLearner(PPO):
    """The PPO in any number of the team's seats, as it is scored."""

    def seated(self, task: TeamTask) -> TeamTask:
        return task


@dataclass(frozen=True)
class BestResponseJob(PoolJob):
    """Picks the best of some responses to a partner, and measures it again on other episodes."""

    partner: Network
    responses: dict[str, Response]
    """By how they were found."""
    seed: int

    def work(self) -> dict[str, Any]:
        seed = derive_seed(self.seed, "choosing")
        tried = {
            origin: float(self._returns(response, [self.partner], seed, _CHOOSING_STEPS).mean())
            for origin, response in self.responses.items()
        }
        best = max(tried, key=lambda origin: tried[origin])
        other_seed = derive_seed(self.seed, "measuring")
        returns = self._returns(self.responses[best], [self.partner], other_seed, _MEASURING_STEPS)
        return {"origin": best, "tried": tried, "returns": returns.reshape(self.task.team_size, -1)}


@dataclass(frozen=True)
class CrossPlayRowJob(PoolJob):
    """Measures one response beside each of some partners."""

    response: Response
    partners: list[Network]
    seed: int

    def work(self) -> dict[str, Any]:
        return {"returns": self._returns(self.response, self.partners, self.seed, _CROSS_PLAY_STEPS).mean(axis=0)}


@dataclass(frozen=True)
class RolloutJob(PoolJob):
    """Draws the beginning of an episode of a partner with a response."""

    partner: Network
    response: Response

    def work(self) -> dict[str, Any]:
        task = beside(self.task.for_scoring(), self.partner)
        runner = EpisodeRunner(response_agent(self.response, task), task)
        frames = frames_of(runner, 0, 1, task.frames_per_second, {"num_controlled": 1}, [])
        return {"gif": gif_bytes(itertools.islice(frames, _ANIMATED_STEPS))}
