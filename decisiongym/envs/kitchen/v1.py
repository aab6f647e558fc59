"""``Kitchen-v1``."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from decisiongym.core.options import option
from decisiongym.core.shipped import TaskWithTrainedPools
from decisiongym.envs.kitchen.task import Kitchen, KitchenOptions

EventRewards = dict[str, float]


@dataclass(frozen=True)
class KitchenV1Options(KitchenOptions):
    """The options of ``Kitchen-v1``."""

    observation: str = option(
        "compact",
        "The observation form: the `compact` features for fast learners, Overcooked-AI's `lossless` grid, "
        "an image as `pixels`, or the privileged `state`.",
    )
    horizon: Annotated[int, Field(ge=1, le=2_000_000_000)] = option(
        200, "The number of steps after which an episode is truncated."
    )
    event_rewards: EventRewards | tuple[EventRewards, EventRewards] | None = option(  # type: ignore[assignment]
        None, "What a cook alone is paid for each of its own events, by the event's name; or one such table by seat."
    )


class KitchenV1(TaskWithTrainedPools[KitchenV1Options], Kitchen):
    """The kitchen beside trained partners, each held-out one with its best response.

    Observation:
        Each form shows the whole kitchen, with the observing cook first. `compact` is a vector of features in [0, 1],
        without the clock. `lossless`, `pixels` and `state` are those of `Kitchen-v0`.

    Actions:
        Each cook picks one of six: north, south, east, west, stay and interact.

    Reward:
        Both seats get the value of each soup that is served, which is 20 on the built-in layouts. The options
        `shaping`, `event_rewards` and `task_weight` add to this or scale it.

    Ending:
        An episode never terminates. It is truncated after `horizon` steps.

    Verified:
        The rules are those of `Kitchen-v0`. The tests measure each shipped partner's competence and its best response
        again.

    Departures:
        The partners are our own, so scores do not compare with those of ZSC-Eval or JaxAHT. Pools ship for the five
        built-in layouts, and `decisiongym pool` trains one for any other.
    """

    Options = KitchenV1Options
    options: KitchenV1Options
    setting = "kitchen-pools"
    may_lose = False
