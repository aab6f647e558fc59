"""Scoring on any Gymnasium environment."""

from decisiongym.evaluation.scoring import Evaluation

_DEFAULT_EPISODES = 100


class GymnasiumReturn(Evaluation):
    """The mean return, with no reference. Such environments are slow, so a score takes fewer episodes than usual."""

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _DEFAULT_EPISODES
