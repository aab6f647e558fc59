"""The diffusion policy on a mover's own view of the scene."""

from typing import TYPE_CHECKING

from decisiongym.agents.moving_out.diffusion import Diffusion

if TYPE_CHECKING:
    from decisiongym.agents.common.networks import Standardiser


class Egocentric(Diffusion):
    """A diffusion policy that also reads the bearing and the nearness of its partner and of each item.

    It computes them from its own observation. A grasp or a hand-off turns on a few hundredths of the arena's width,
    which these inputs show more plainly than coordinates do.
    """

    def build_standardiser(self) -> "Standardiser":
        from decisiongym.agents.moving_out.networks import EgocentricStandardiser

        return EgocentricStandardiser(self.inputs)
