"""``Tiger-v0``, after Kaelbling, Littman and Cassandra (1998)."""

import numpy as np

from decisiongym.core.task import View
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.task import ModelTask

_HEARING = 0.85
_LISTENING, _TREASURE, _MAULING = -1.0, 10.0, -100.0


def tiger() -> Model:
    """The tiger starts behind whichever door the adversary likes."""
    anew = np.full((2, 2), 0.5)
    return Model(
        [np.eye(2), anew, anew],
        [[[_HEARING, 1 - _HEARING], [1 - _HEARING, _HEARING]], anew, anew],
        [[_LISTENING, _LISTENING], [_MAULING, _TREASURE], [_TREASURE, _MAULING]],
        initial_states=[0, 1],
        states=["tiger-left", "tiger-right"],
        actions=["listen", "open-left", "open-right"],
        observations=["hear-left", "hear-right"],
    )


class Tiger(ModelTask):
    """Listen, or open one of two doors."""

    def build_model(self) -> Model:
        return tiger()

    def view(self) -> View:
        from decisiongym.envs.mepomdp.views.tiger import TigerView

        return TigerView(self)
