"""``coin``: the bit game's standard partner."""

from dataclasses import dataclass

import numpy as np

from decisiongym.agents.teamwork.scripted import Scripted
from decisiongym.core.agent import Memory
from decisiongym.core.jit.kernels import compiled
from decisiongym.core.options import Probability, option
from decisiongym.core.streams import draw
from decisiongym.envs.teamwork.bit_game.task import BitGame


@dataclass(frozen=True)
class CoinSettings:
    """The settings of ``coin``."""

    probability: Probability = option(1 / 3, "The chance that it picks 1 in a step.")


class Coin(Scripted[CoinSettings]):
    """Picks 1 at random, whatever it sees."""

    Settings = CoinSettings
    plays = BitGame
    form = "bits"

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        streams = memory[0]
        actions = np.empty(len(streams), np.int64)
        _toss(self.settings.probability, streams, actions)
        return actions


@compiled
def _toss(probability: float, streams: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(actions)):
        actions[row] = draw(streams[row]) < probability
