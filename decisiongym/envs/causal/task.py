"""What both bandit tasks share: arms, rounds, and means that agents are not shown."""

import copy
import functools
from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from decisiongym.core.options import option
from decisiongym.core.task import Task, TaskOptions
from decisiongym.envs.common import hull

MOST_ARMS, MOST_REWARDS = 20_000, 8
# Every bandit's lane has these. ``choice`` is the arm, or one past the last for a query.
COMMON_FIELDS = (("arm", np.int32), ("choice", np.int32), ("rewards", np.float64, (MOST_REWARDS,)))

_FIRST_FRAMES, _FRAME_GROWTH = 5, 1.5


@dataclass(frozen=True)
class BanditOptions(TaskOptions):
    observation: str = option("sample", "`sample`, what the last round showed, or the privileged `state`.")
    rounds: Annotated[int, Field(ge=1, le=2_000_000_000)] = option(10_000, "Pulls in an episode.")


class BanditTask(Task):
    """One episode is one whole run of a bandit algorithm."""

    Options: ClassVar[type[BanditOptions]] = BanditOptions

    arms: list[dict[str, Any]]
    """Action i plays ``arms[i]``."""
    reward_names: tuple[str, ...]
    reward_range: np.ndarray
    """The least value of each reward, then the greatest."""
    weights: np.ndarray
    """Of the scalar reward."""
    floors: np.ndarray
    """On each reward's mean; −∞ where there is none."""
    queries: int = 0
    _blind = False

    @abstractmethod
    def compute_means(self) -> np.ndarray:
        """The exact mean of each reward under each arm."""

    def arm_name(self, arm: int) -> str:
        """For people to read."""
        return f"arm {arm}"

    def revealed(self) -> Self:
        """The task with its answers, for scoring and drawing."""
        return self._with_blindness(False)

    def for_agents(self) -> Self:
        return self._with_blindness(True)

    def _with_blindness(self, blind: bool) -> Self:
        if blind == self._blind:
            return self
        other = copy.copy(self)
        other._blind = blind
        return other

    def replace(self, **changes: Any) -> Self:
        return super().replace(**changes)._with_blindness(self._blind)

    def check_revealed(self, name: str) -> None:
        """Keep an agent from reading the answer by accident."""
        if self._blind:
            raise AttributeError(f"the task that an agent is handed does not give away its {name}")

    @functools.cached_property
    def _truth(self) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        means = self.compute_means()
        gaps = hull.gaps(means)
        means.flags.writeable = gaps.flags.writeable = False
        return means, gaps, hull.frontier(means)

    @property
    def means(self) -> np.ndarray:
        """The exact mean rewards, as (arms, rewards)."""
        self.check_revealed("means")
        return self._truth[0]

    @property
    def gaps(self) -> np.ndarray:
        """How far the best mixture of arms beats each arm in every reward at once."""
        self.check_revealed("gaps")
        return self._truth[1]

    @property
    def frontier(self) -> list[list[int]]:
        """The hull's undominated vertices, each as the arms that lie there."""
        self.check_revealed("frontier")
        return [group.tolist() for group in self._truth[2]]

    def is_filmed(self, step: int) -> bool:
        """The first rounds, then ever fewer, and the last."""
        filmed = _FIRST_FRAMES
        while filmed < step:
            filmed = int(filmed * _FRAME_GROWTH)
        return step <= _FIRST_FRAMES or step in (filmed, self.horizon)

    def reward_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Of an observed reward vector, which is 0 before the first round."""
        low, high = np.minimum(self.reward_range[0], 0), np.maximum(self.reward_range[1], 0)
        return low, np.where(high > low, high, low + 1)
