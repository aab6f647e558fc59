"""The bit game's standard partner."""

from dataclasses import dataclass

import numpy as np

from decisiongym.agents.teamwork.scripted import Scripted
from decisiongym.core.agent import Memory
from decisiongym.core.options import Probability, option
from decisiongym.core.streams import uniforms
from decisiongym.envs.teamwork.bit_game import BitGame


@dataclass(frozen=True)
class CoinSettings:
    probability: Probability = option(1 / 3, "Of picking 1.")


class Coin(Scripted):
    """Picks 1 at random, whatever it sees."""

    Settings, plays, form = CoinSettings, BitGame, "bits"

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        return (uniforms(memory[0])[:, 0] < self.settings.probability).astype(np.int64)
