"""PPO against the adversary."""

from dataclasses import dataclass
from typing import Any

from decisiongym.agents.sb3.algorithms import PPO, PPOSettings
from decisiongym.core.options import NonNegative, option
from decisiongym.wrappers.mepomdp.adversary import AdversarySettings


@dataclass(frozen=True)
class RobustPPOSettings(PPOSettings):
    """The settings of ``robust-ppo``."""

    adversary_rate: NonNegative = option(
        AdversarySettings.rate, "The step size with which the `adversary` wrapper shifts the starts' weights."
    )
    adversary_optimism: NonNegative = option(
        AdversarySettings.optimism, "How many more times the `adversary` wrapper's latest update counts."
    )


class RobustPPO(PPO):
    """PPO whose training starts shift toward the one that it does worst from."""

    Settings = RobustPPOSettings
    settings: RobustPPOSettings

    def training_wrap(self) -> list[Any]:
        adversary = {
            "name": "adversary",
            "rate": self.settings.adversary_rate,
            "optimism": self.settings.adversary_optimism,
        }
        return [adversary, *super().training_wrap()]
