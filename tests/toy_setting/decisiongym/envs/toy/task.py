"""``Toy-v0``."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, Lane
from decisiongym.core.task import Form, Rules, Task


class ToyParams(NamedTuple):
    pay: float


@kernel
def reset(params, lane):
    pass


@kernel
def step(params, lane, actions, rewards):
    rewards[0] = params.pay * actions[0]
    return RUNNING


@kernel
def observe(params, lane, out):
    out[0] = lane.steps


class ToyView:
    def draw(self, trail):
        return np.full((8, 8, 3), 50 * len(trail), np.uint8)


class Toy(Task):
    """Press a button.

    Observation:
        The number of steps so far.

    Actions:
        1 presses the button, and 0 waits.

    Reward:
        1 for each press.

    Ending:
        The episode is truncated after three steps.
    """

    setting = "toy"

    def prepare(self):
        self.action_space = spaces.Discrete(2)
        self.horizon = 3

    @property
    def rules(self):
        return Rules(Lane.dtype(), ToyParams(pay=1.0), reset, step)

    @property
    def forms(self):
        return {"state": Form(spaces.Discrete(self.horizon + 1), observe, privileged=True)}

    def view(self):
        return ToyView()
