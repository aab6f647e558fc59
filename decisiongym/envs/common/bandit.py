"""What every bandit task has: arms, rounds, and exact means that agents are not shown."""

import functools
from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field
from typing_extensions import TypeVar

from decisiongym.core.errors import InputError
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import Lane, stored
from decisiongym.core.options import option
from decisiongym.core.task import TaskOptions
from decisiongym.envs.common import hull
from decisiongym.envs.common.answers import TaskWithAnswers

MOST_ARMS = 20_000
MOST_REWARDS = 8
MOST_ROUNDS = 2_000_000_000
UNBOUNDED_VALUE = float(np.finfo(np.float32).max)
"""Stands for infinity in a space, where Gymnasium's checker would warn of the real one."""

_FIRST_FRAMES = 5
_FRAME_GROWTH = 1.5


class BanditLane(Lane):
    """The last round of a bandit. Before the first round, ``arm`` and ``choice`` are the number of arms."""

    arm: int = stored(np.int32)
    """The arm that was played."""
    choice: int = stored(np.int32)
    """What the agent chose: that arm, or the number of arms for a query that played it."""
    rewards: np.ndarray = stored(np.float64, MOST_REWARDS)
    """What the arm paid, in the order of the task's ``reward_names``."""


@kernel
def observe_last_round(lane: BanditLane, out: np.ndarray) -> None:
    """Write the part of the observation that every bandit shows: the arm and its rewards."""
    out[0].arm = lane.arm
    for reward in range(len(out[0].rewards)):
        out[0].rewards[reward] = lane.rewards[reward]


@dataclass(frozen=True)
class BanditOptions(TaskOptions):
    """The options of every bandit."""

    observation: str = option(
        "sample", "The observation form: `sample`, what the last round showed, or the privileged `state`."
    )
    rounds: Annotated[int, Field(ge=1, le=MOST_ROUNDS)] = option(10_000, "The number of pulls in an episode.")


class _Answers(NamedTuple):
    """What an agent is meant to find out."""

    means: np.ndarray
    gaps: np.ndarray
    frontier: list[np.ndarray]


OptionsT = TypeVar("OptionsT", bound=BanditOptions, default=BanditOptions, covariant=True)


class BanditTask(TaskWithAnswers[OptionsT]):
    """A bandit, of which one episode is one whole run of an algorithm.

    A subclass sets the attributes below in ``prepare``, and defines ``compute_means``. Its lane is a ``BanditLane``,
    and its form ``sample`` shows at least what ``observe_last_round`` writes.
    """

    Options: ClassVar[type[BanditOptions]] = BanditOptions

    arms: list[dict[str, Any]]
    """Action i plays ``arms[i]``."""
    reward_names: tuple[str, ...]
    reward_range: np.ndarray
    """Two rows: the least value of each reward, and the greatest. They are infinite if the rewards are unbounded."""
    reward_scale: np.ndarray
    """Each reward's sub-Gaussian scale σ: under no arm are its tails heavier than a normal's with this deviation."""
    weights: np.ndarray
    """The weight of each reward in the scalar reward."""
    floors: np.ndarray
    """The least mean that is allowed for each reward, or −∞."""
    queries: int = 0
    """How often in an episode an agent may ask for the round's best arm, by the action after the last arm's."""

    @abstractmethod
    def compute_means(self) -> np.ndarray:
        """The exact mean of each reward under each arm, as (arms, rewards)."""

    def prepare_bernoulli_reward(self) -> None:
        """Set the attributes of the rewards, for a single one that is 0 or 1."""
        self.reward_names = ("reward",)
        self.reward_range = np.array([[0.0], [1.0]])
        self.reward_scale = np.full(1, 0.5)
        self.weights = np.ones(1)
        self.floors = np.full(1, -np.inf)

    @property
    def has_bounded_rewards(self) -> bool:
        """Whether every reward has a least and a greatest value."""
        return bool(np.isfinite(self.reward_range).all())

    @property
    def reward_labels(self) -> tuple[str, ...]:
        """The rewards' names in pictures and tables."""
        return self.reward_names

    def arm_name(self, arm: int) -> str:
        """The arm's name in pictures and tables."""
        return f"arm {arm}"

    def arms_of_kind(self, kind: str) -> np.ndarray:
        """The indices of the arms of one kind, to which an agent's setting ``arms`` keeps it.

        Raises:
            InputError: The task does not have all arms of this kind.
        """
        raise InputError(f"the setting 'arms' chooses a kind of arms, and {self.name} has no kinds")

    @functools.cached_property
    def _answers(self) -> _Answers:
        means = self.compute_means()
        gaps = hull.gaps(means)
        means.flags.writeable = False
        gaps.flags.writeable = False
        return _Answers(means, gaps, hull.frontier(means))

    @property
    def means(self) -> np.ndarray:
        """The exact mean rewards, as (arms, rewards)."""
        self.check_revealed("means")
        return self._answers.means

    @property
    def gaps(self) -> np.ndarray:
        """How far the best mixture of arms beats each arm in every reward at once."""
        self.check_revealed("gaps")
        return self._answers.gaps

    @property
    def frontier(self) -> list[list[int]]:
        """The hull's undominated vertices, each as the arms that lie there."""
        self.check_revealed("frontier")
        return [vertex.tolist() for vertex in self._answers.frontier]

    def is_filmed(self, step: int) -> bool:
        """A rollout draws the first rounds, then ever fewer, and the last."""
        if step <= _FIRST_FRAMES or step == self.horizon:
            return True
        filmed = _FIRST_FRAMES
        while filmed < step:
            filmed = int(filmed * _FRAME_GROWTH)
        return step == filmed

    def reward_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper bounds of an observed reward vector, which is 0 before the first round."""
        least, greatest = self.reward_range.clip(-UNBOUNDED_VALUE, UNBOUNDED_VALUE)
        low = np.minimum(least, 0)
        high = np.maximum(greatest, 0)
        return low, np.where(high > low, high, low + 1)
