"""The methods, each a small difference from its baseline."""

from typing import TYPE_CHECKING

from decisiongym.agents.ppo.learner import TeamPPO
from decisiongym.agents.ppo.settings import BanzhafSettings, ShapleySettings

if TYPE_CHECKING:
    from decisiongym.agents.ppo.losses import Credit


class IPPO(TeamPPO):
    """PPO in self-play with shared parameters, each seat with its own view for the critic."""


class MAPPO(TeamPPO):
    """PPO in self-play with shared parameters, and a critic that sees the state too."""

    central_critic = True


class IPPONAHT(TeamPPO):
    """IPPO beside the task's partners. The critic learns from their seats too."""

    with_partners = True


class POAM(IPPONAHT):
    """ippo-naht with an embedding that is trained to predict the teammates' observations and actions."""

    models_teammates = True


class BanzhafIPPO(IPPONAHT):
    """The Banzhaf Machine on ippo-naht: λ-returns that are cut after 2^M − 1 terms."""

    Settings = BanzhafSettings

    def credit(self) -> "Credit":
        return super().credit()._replace(terms=self.settings.terms or 2**self.task.seats - 1)


class BanzhafPOAM(BanzhafIPPO):
    """The Banzhaf Machine on poam."""

    models_teammates = True


class ShapleyIPPO(BanzhafIPPO):
    """The Shapley Machine on ippo-naht: also shaped rewards, and values that add up to the team's return."""

    Settings = ShapleySettings

    def credit(self) -> "Credit":
        alpha = self.settings.alpha if self.settings.sign == "paper" else -self.settings.alpha
        return super().credit()._replace(alpha=alpha, beta=self.settings.beta)


class ShapleyPOAM(ShapleyIPPO):
    """The Shapley Machine on poam."""

    models_teammates = True
