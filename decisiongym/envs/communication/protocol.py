"""The protocol that both tasks follow: who hears whom, what that costs, and what a seat then observes."""

from typing import NamedTuple, Protocol

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import Lane, stored

# The values of ``lane.phase``, and the component of an adaptive action that counts in each.
LISTEN = 0
ACT = 1

# Columns of an observation.
PHASE = 0
OWN_FEATURES = 1


class Channel(NamedTuple):
    """How the seats can hear one another."""

    hops: np.ndarray
    """(seats, seats): the distance between two seats."""
    ranges: np.ndarray
    """The numbers of hops that a seat chooses among. A fixed range is the only entry."""
    costs: np.ndarray
    """(seats, ranges): the share of the other seats that lie within each range."""
    first_phase: int
    """The phase in which a decision begins: ``LISTEN``, or ``ACT`` where the range is fixed."""
    places: int
    """The length of the one-hot vector that tells a seat its place. It is 0 where all places are alike."""
    horizon: int


class ChannelParams(Protocol):
    """What the parameters of each task begin with."""

    @property
    def channel(self) -> Channel: ...


class CommunicationLane(Lane):
    """The fields with which the lane of each task begins. Their sizes depend on the options."""

    phase: int = stored(np.int64)
    features: np.ndarray = stored(np.float32, 1, 1)
    """(seats, features): what each seat knows by itself, and what others hear from it."""
    reach: np.ndarray = stored(np.int64, 1)
    """Each seat's range in the latest decision, in hops."""
    cost: np.ndarray = stored(np.float64, 1)
    """What that range costs each seat."""
    decisions: int = stored(np.int64)
    """How many have been completed."""
    total_cost: float = stored(np.float64)
    """The sum over those decisions of the seats' mean cost."""
    team_return: float = stored(np.float64)


@kernel
def open_channel(channel: Channel, lane: CommunicationLane) -> None:
    """Begin an episode's first decision."""
    lane.phase = channel.first_phase
    lane.decisions = 0
    lane.total_cost = 0.0
    lane.team_return = 0.0
    is_fixed = channel.first_phase == ACT
    for seat in range(len(lane.reach)):
        lane.reach[seat] = channel.ranges[0] if is_fixed else 0
        lane.cost[seat] = channel.costs[seat, 0] if is_fixed else 0.0


@kernel
def listen(channel: Channel, lane: CommunicationLane, choices: np.ndarray) -> None:
    """Give each seat the range that it chose, as an index into ``channel.ranges``."""
    lane.phase = ACT
    for seat in range(len(choices)):
        lane.reach[seat] = channel.ranges[choices[seat]]
        lane.cost[seat] = channel.costs[seat, choices[seat]]


@kernel
def close_decision(channel: Channel, lane: CommunicationLane, reward: float, rewards: np.ndarray) -> None:
    """Pay every seat the team's reward, count the decision's cost, and begin the next."""
    seats = len(rewards)
    for seat in range(seats):
        rewards[seat] = reward
        lane.total_cost += lane.cost[seat] / seats
    lane.team_return += reward
    lane.decisions += 1
    lane.phase = channel.first_phase


@kernel
def _write_view(channel: Channel, lane: CommunicationLane, seat: int, shows_unheard: bool, out: np.ndarray) -> None:
    """Write the phase, the seat's features and place, and then each other seat's features and whether it is heard."""
    seats, width = lane.features.shape
    out[PHASE] = lane.phase
    for feature in range(width):
        out[OWN_FEATURES + feature] = lane.features[seat, feature]
    column = OWN_FEATURES + width
    for place in range(channel.places):
        out[column + place] = place == seat
    column += channel.places
    for offset in range(1, seats):
        other = seat + offset if seat + offset < seats else seat + offset - seats
        is_heard = lane.phase == ACT and channel.hops[seat, other] <= lane.reach[seat]
        for feature in range(width):
            out[column + feature] = lane.features[other, feature] if is_heard or shows_unheard else 0.0
        out[column + width] = is_heard
        column += width + 1


@kernel
def observe_heard(params: ChannelParams, lane: CommunicationLane, out: np.ndarray) -> None:
    """Write what each seat knows and hears."""
    for seat in range(len(out)):
        _write_view(params.channel, lane, seat, False, out[seat])


@kernel
def observe_state(params: ChannelParams, lane: CommunicationLane, out: np.ndarray) -> None:
    """Write the same with the unheard seats' features too, and then the share of the episode that has passed."""
    for seat in range(len(out)):
        _write_view(params.channel, lane, seat, True, out[seat])
        out[seat, -1] = lane.steps / params.channel.horizon
