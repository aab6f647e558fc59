"""RockSample as one would write it for Gymnasium in plain Python: the benchmark's peer, and a test's oracle."""

import math
import random
from typing import Any

import gymnasium

MOVES = ((-1, 0), (1, 0), (0, 1), (0, -1))
SAMPLE = 4
NONE, GOOD, BAD, NOTHING_YET = range(4)


class PlainRockSample(gymnasium.Env):
    """It uses Python's generator, which is faster than NumPy's for single draws."""

    def __init__(self, size: int, rocks: list[tuple[int, int]], good: int, horizon: int) -> None:
        self.size = size
        self.rocks = rocks
        self.good_count = good
        self.horizon = horizon
        self.observation_space = gymnasium.spaces.Discrete(4)
        self.action_space = gymnasium.spaces.Discrete(5 + len(rocks))
        self.random = random.Random()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        if seed is not None:
            self.random.seed(seed)
        self.good = set(self.random.sample(self.rocks, self.good_count))
        self.position = (0, 0)
        self.has_left = False
        self.steps = 0
        return NOTHING_YET, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        action = int(action)
        symbol = NONE
        reward = 0.0
        self.steps += 1
        if self.has_left:
            pass
        elif action < SAMPLE:
            down, right = MOVES[action]
            row = self.position[0] + down
            column = self.position[1] + right
            if column == self.size:
                self.has_left = True
                reward = 10.0
            elif 0 <= row < self.size and column >= 0:
                self.position = (row, column)
        elif action == SAMPLE:
            if self.position in self.rocks:
                reward = 10.0 if self.position in self.good else -10.0
                self.good.discard(self.position)
        else:
            rock = self.rocks[action - SAMPLE - 1]
            accuracy = round(0.5 + 0.5 * 2 ** (-math.dist(self.position, rock) / (self.size // 2)), 6)
            is_right = self.random.random() < accuracy
            symbol = GOOD if (rock in self.good) == is_right else BAD
        return symbol, reward, self.steps == self.horizon, False, {}
