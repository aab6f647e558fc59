"""``BitGame-v0``."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from decisiongym.core.options import Count, option
from decisiongym.core.partner import SPLITS
from decisiongym.core.task import Form, Rules, View
from decisiongym.core.team import Keys, Pools, TeamOptions
from decisiongym.envs.teamwork.bit_game.rules import (
    NO_BIT,
    SEATS,
    BitLane,
    BitParams,
    observe_bits,
    observe_state,
    reset,
    step,
)
from decisiongym.envs.teamwork.task import Teamwork


@dataclass(frozen=True)
class BitGameOptions(TeamOptions):
    """The options of ``BitGame-v0``."""

    observation: str = option(
        "bits",
        "The observation form: `bits` is the seat's number and the last joint action, "
        "and the privileged `state` adds the time left.",
    )
    horizon: Count = option(25, "The number of steps after which an episode terminates.")


class BitGame(Teamwork[BitGameOptions]):
    """Three seats each pick a bit, and the team earns 3 when exactly one picks 1.

    Observation:
        A seat observes its own number and the last joint action, which is −1 for each seat at first. The form `state`
        adds the share of the episode that is left.

    Actions:
        Each seat picks 0 or 1.

    Reward:
        Every seat gets 3 when exactly one of the three picks 1, and otherwise 0.

    Ending:
        An episode terminates after `horizon` steps.

    Verified:
        The rewards are checked step by step against the rule. The bound on the score, and the score of fixed roles,
        are checked against their closed forms.

    Departures:
        None are known from the game of Wang et al. (2024). It has not been run beside their code.
    """

    Options = BitGameOptions
    seats = SEATS
    button = "pick 1"

    def prepare(self) -> None:
        self.action_space = spaces.Discrete(2)
        self.horizon = self.options.horizon

    @functools.cached_property
    def rules(self) -> Rules:
        return Rules(BitLane.dtype(), BitParams(self.horizon), reset, step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        # The seat, the three bits and the time left. The form "bits" leaves out the last.
        low = np.array([0, NO_BIT, NO_BIT, NO_BIT, 0], np.float32)
        high = np.array([SEATS - 1, 1, 1, 1, 1], np.float32)
        return {
            "bits": Form(spaces.Box(low[:-1], high[:-1]), observe_bits),
            "state": Form(spaces.Box(low, high), observe_state, privileged=True),
        }

    def default_partners(self) -> Pools:
        return dict.fromkeys(SPLITS, ("coin",))

    def action_for_keys(self, keys: Keys, state: Any, seat: int) -> int:
        return int(keys.button or keys.y > 0)

    def view(self) -> View:
        from decisiongym.envs.teamwork.bit_game.view import BitView

        return BitView(self.horizon)
