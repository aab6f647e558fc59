"""What the two tasks of communication share."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces
from pydantic import Field
from typing_extensions import TypeVar

from decisiongym.core.errors import InputError
from decisiongym.core.options import Probability, option
from decisiongym.core.task import Form
from decisiongym.core.team import TeamOptions, TeamTask
from decisiongym.envs.communication.protocol import (
    ACT,
    LISTEN,
    Channel,
    CommunicationLane,
    observe_heard,
    observe_state,
)

MOST_SEATS = 64
BUDGET = "budget"
"""The key of the budget in a reference's ``details``."""
FRONTIERS = "frontiers"
"""The key there of the curves of the best reward against the cost: by label, a list of (cost, reward)."""

Seats = Annotated[int, Field(ge=2, le=MOST_SEATS)]
Hops = Annotated[int, Field(ge=0, le=MOST_SEATS)]
Ranges = Annotated[tuple[Hops, ...], Field(min_length=1, max_length=MOST_SEATS + 1)]
Penalty = Annotated[float, Field(ge=0, le=1e9)]


@dataclass(frozen=True)
class CommunicationOptions(TeamOptions):
    """The options of both tasks."""

    observation: str = option(
        "heard",
        "The observation form: `heard` has the features of the seats within range, and the privileged `state` of all.",
    )
    range: Literal["adaptive"] | Hops = option(
        "adaptive", "How many hops every seat listens over, or `adaptive` for each to choose before it acts."
    )
    ranges: Ranges = option((0, 1, 2, 3, 4), "The numbers of hops that an adaptive seat chooses among, rising.")
    budget: Probability = option(0.25, "The mean cost that is allowed.")


OptionsT = TypeVar("OptionsT", bound=CommunicationOptions, default=CommunicationOptions, covariant=True)


class Communication(TeamTask[OptionsT]):
    """A team on a graph, in which a seat hears those within its range.

    A subclass's ``prepare`` sets the four attributes that describe its world, and then calls ``connect``.
    """

    setting = "communication"
    info_fields = ("cost",)
    seat_info_fields = info_fields

    channel: Channel

    world_actions: int
    """How many actions a seat has in the world."""
    decisions: int
    """How many there are in a whole episode."""
    world_steps: int
    """The steps of the world in a whole episode, by which the score divides the return."""
    feature_space: spaces.Box
    """The features of one seat."""

    def connect(self, hops: np.ndarray, shows_place: bool) -> None:
        """Set the seats, the channel, the action space and the horizon.

        Args:
            hops: (seats, seats): the distance between two seats.
            shows_place: Whether a seat observes which it is.

        Raises:
            InputError: The option ``ranges`` does not rise.
        """
        options = self.options
        if (np.diff(options.ranges) <= 0).any():
            raise InputError(f"ranges = {options.ranges}: each must be greater than the one before")
        self.seats = len(hops)
        ranges = np.array(options.ranges if self.is_adaptive else [options.range], np.int64)
        others_within = (hops[:, :, None] <= ranges).sum(axis=1) - 1
        if self.is_adaptive:
            self.action_space = spaces.MultiDiscrete([len(ranges), self.world_actions])
            self.horizon = 2 * self.decisions
        else:
            self.action_space = spaces.Discrete(self.world_actions)
            self.horizon = self.decisions
        self.channel = Channel(
            hops=hops,
            ranges=ranges,
            costs=others_within / (self.seats - 1),
            first_phase=LISTEN if self.is_adaptive else ACT,
            places=self.seats if shows_place else 0,
            horizon=self.horizon,
        )

    @property
    def is_adaptive(self) -> bool:
        """Whether a decision begins with a step in which each seat chooses its range."""
        return self.options.range == "adaptive"

    @property
    def penalty(self) -> float:
        """What the score loses for each unit of mean cost above the budget."""
        raise NotImplementedError

    @property
    def scored_starts(self) -> list[dict[str, Any]]:
        """The reset options that the episodes behind a score take in turn."""
        return [{}]

    @property
    def controlled_counts(self) -> tuple[int, ...]:
        """An agent is scored in all seats, unless the user gives it partners or fewer seats."""
        if self.options.num_controlled is None and not self.given_partners():
            return (self.seats,)
        return super().controlled_counts

    def lane_dtype(self, lane: type[CommunicationLane], **shapes: tuple[int, ...]) -> np.dtype:
        """Return the dtype of a task's lane, given the shapes of its own fields."""
        seats = self.seats
        return lane.dtype(features=(seats, *self.feature_space.shape), reach=(seats,), cost=(seats,), **shapes)

    def join_actions(self, choices: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Return a batch of the task's actions, from the indices of ranges and the actions in the world."""
        return np.stack([choices, actions], axis=1) if self.is_adaptive else actions

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        def limits(features: np.ndarray, flag: int) -> np.ndarray:
            row = [*features, flag]
            return np.array([flag, *features, *[flag] * self.channel.places, *row * (self.seats - 1), flag], np.float32)

        # The last number is the time, which only the state has.
        low = limits(self.feature_space.low, 0)
        high = limits(self.feature_space.high, 1)
        return {
            "heard": Form(spaces.Box(low[:-1], high[:-1]), observe_heard),
            "state": Form(spaces.Box(low, high), observe_state, privileged=True),
        }
