"""``FriendOrFoe-v0``: identify an approaching aircraft before it reaches the base."""

from dataclasses import dataclass
from typing import Any

from decisiongym.core.options import option
from decisiongym.core.task import View
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.aircraft import friend_or_foe
from decisiongym.envs.mepomdp.task import HORIZON_DOC, Horizon, ModelOptions, ModelTask


@dataclass(frozen=True)
class FriendOrFoeOptions(ModelOptions):
    """The options of ``FriendOrFoe-v0``."""

    horizon: Horizon = option(6, HORIZON_DOC)
    initial_states: Any = option(
        None, "A list of states, by index or name, each of which is a start. None: foe-d1-v0, foe-d2-v4, friend-d2-v0."
    )


class FriendOrFoe(ModelTask[FriendOrFoeOptions]):
    """Find out whether an approaching aircraft is a friend or a foe, without giving the base away.

    Observation:
        `Discrete(23)`: 0 for no report, 1 once the encounter is over, 2 + 10·foe + distance for a noisy report, or 22
        before the first action. The privileged form `state` is one of four endings, or 4 + 50·foe + 5·distance +
        the base's visibility.

    Actions:
        `Discrete(4)`: the active sensor, which is accurate and makes the base more visible; the passive one, which is
        neither; wait; and attack, which hits with probability ((10 − distance)/10)².

    Reward:
        Shooting down a foe pays +20, and a friend −30. A foe that arrives destroys the base with probability
        0.25 + 0.1·visibility, which pays −100.

    Ending:
        An episode terminates after `horizon` actions. Once the encounter is over, nothing more happens until then.

    Verified:
        Its optima are compared with 20 values that Brice et al. (arXiv 2605.07537) published.

    Departures:
        Their code lets the agent halt for a reward of 0. Ours cannot, so negative values differ, as with the default
        starts.
    """

    Options = FriendOrFoeOptions

    def build_model(self) -> Model:
        model = friend_or_foe()
        starts = self.options.initial_states
        return model if starts is None else model.with_initial_states(starts)

    def view(self) -> View:
        from decisiongym.envs.mepomdp.views.friend_or_foe import FriendOrFoeView

        return FriendOrFoeView(self.model, self.horizon, self.discount)
