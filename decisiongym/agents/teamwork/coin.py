"""``coin``: the bit game's standard partner."""

from dataclasses import dataclass

import numpy as np

from decisiongym.agents.teamwork.scripted import Scripted
from decisiongym.core.agent import Memory
from decisiongym.core.jit.kernels import compiled
from decisiongym.core.options import Probability, option
from decisiongym.core.streams import draw
from decisiongym.envs.teamwork.bit_game.task import BitGame
from decisiongym.loading.seat_policies import SKIPPED_ROW


@dataclass(frozen=True)
class CoinSettings:
    """The settings of ``coin``."""

    probability: Probability = option(1 / 3, "The chance that it picks 1 in a step.")


class Coin(Scripted[CoinSettings]):
    """Picks 1 at random, whatever it sees."""

    Settings = CoinSettings
    plays = BitGame
    form = "bits"

    @property
    def styles(self) -> np.ndarray:
        return np.array([self.settings.probability], np.float64)

    def act_in_styles(
        self,
        styles: np.ndarray,
        style_by_row: np.ndarray,
        observation: np.ndarray,
        memory: Memory,
        episode_start: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        _toss(styles, style_by_row, memory[0], actions)


@compiled
def _toss(probabilities: np.ndarray, style_by_row: np.ndarray, streams: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(actions)):
        if style_by_row[row] != SKIPPED_ROW:
            actions[row] = draw(streams[row]) < probabilities[style_by_row[row]]
