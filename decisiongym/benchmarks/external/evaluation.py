"""Scoring on any Gymnasium environment."""

from decisiongym.evaluation.scoring import Evaluation


class GymnasiumReturn(Evaluation):
    """The mean return, with no reference. The environments are slow, so there are fewer episodes."""

    @property
    def episodes(self) -> int:
        return self.settings.episodes or 100
