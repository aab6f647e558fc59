"""PPO against the adversary."""

from dataclasses import dataclass
from typing import Any

from decisiongym.agents.sb3.algorithms import PPO, PPOSettings
from decisiongym.core.options import NonNegative, option
from decisiongym.wrappers.mepomdp.adversary import AdversarySettings


@dataclass(frozen=True)
class RobustPPOSettings(PPOSettings):
    adversary_rate: NonNegative = option(AdversarySettings.rate, "The step size of the `adversary` wrapper.")
    adversary_optimism: NonNegative = option(AdversarySettings.optimism, "Its optimism.")


class RobustPPO(PPO):
    """PPO whose training starts shift toward the one that it does worst from."""

    Settings = RobustPPOSettings

    def training_wrap(self) -> list[Any]:
        adversary = {"rate": self.settings.adversary_rate, "optimism": self.settings.adversary_optimism}
        return [{"name": "adversary", **adversary}, *super().training_wrap()]
