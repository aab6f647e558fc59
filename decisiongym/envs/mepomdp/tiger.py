"""``Tiger-v0``, after Kaelbling, Littman and Cassandra (1998)."""

import numpy as np

from decisiongym.core.task import View
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.task import ModelTask

_HEARING_ACCURACY = 0.85
_LISTEN_REWARD = -1.0
_TREASURE_REWARD = 10.0
_TIGER_REWARD = -100.0


def tiger() -> Model:
    """The Tiger model, with one start for each side that the tiger can be on."""
    stays = np.eye(2)
    uniform = np.full((2, 2), 0.5)
    hearing = np.array([[_HEARING_ACCURACY, 1 - _HEARING_ACCURACY], [1 - _HEARING_ACCURACY, _HEARING_ACCURACY]])
    return Model(
        transitions=[stays, uniform, uniform],
        emissions=[hearing, uniform, uniform],
        rewards=[
            [_LISTEN_REWARD, _LISTEN_REWARD],
            [_TIGER_REWARD, _TREASURE_REWARD],
            [_TREASURE_REWARD, _TIGER_REWARD],
        ],
        initial_states=[0, 1],
        states=["tiger-left", "tiger-right"],
        actions=["listen", "open-left", "open-right"],
        observations=["hear-left", "hear-right"],
    )


class Tiger(ModelTask):
    """Listen, or open one of two doors.

    Observation:
        `Discrete(3)`: hear-left, hear-right, or 2 before the first action. After listening it names the tiger's
        side 85% of the time, and after opening a door it is random. The privileged form `state` is the tiger's side.

    Actions:
        `Discrete(3)`: listen, open-left and open-right. After a door is opened, the tiger is placed anew at random.

    Reward:
        Listening costs 1. Opening a door pays +10, or −100 if the tiger is behind it.

    Ending:
        An episode terminates after `horizon` actions.

    Verified:
        The model is compared with the classic file `tiger.95.POMDP`. Its optimum is compared with a dynamic
        program over the count of growls, up to horizon 5,000.

    Departures:
        An adversary picks the tiger's first side, which the classic problem draws uniformly. The default discount
        is 1, where the classic file has 0.95.
    """

    def build_model(self) -> Model:
        return tiger()

    def view(self) -> View:
        from decisiongym.envs.mepomdp.views.tiger import TigerView

        return TigerView(self.model, self.horizon, self.discount)
