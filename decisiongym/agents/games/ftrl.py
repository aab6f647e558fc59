"""Follow the regularised leader with the entropy, and the adaptive FTRL+ of Legacci et al."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from typing_extensions import TypeVar

from decisiongym.agents.games.base import GameAgent
from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.guards import MOST_COUNTED, require_within
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.options import Positive, Probability, option
from decisiongym.core.registry import name_of_agent
from decisiongym.core.streams import draw
from decisiongym.core.task import Task

_ADAPTIVE = 0.0
"""The ``rate`` of an agent that has no fixed one."""


class FTRLParams(NamedTuple):
    """An agent's settings, as kernels read them."""

    rate: float
    lookahead: float
    first_scores: np.ndarray
    """Empty if they are drawn."""


class FTRLMemory(NamedTuple):
    """The memory of a batch, with a row for each seat that the agent plays."""

    streams: np.ndarray
    rounds: np.ndarray
    """How many rounds have been played."""
    scores: np.ndarray
    """y, the first scores plus all the payoff vectors that were learned from."""
    last_payoffs: np.ndarray
    """The latest of those vectors."""
    guesses: np.ndarray
    """g, the guess at the next one."""
    squared_errors: np.ndarray
    """E, the sum of the guesses' squared errors."""


RoundKernel = Callable[[FTRLParams, FTRLMemory, int, np.ndarray, np.ndarray], None]
"""A kernel that takes a row of the memory and the last round's payoff vector, and writes the next action."""


@kernel
def _begin(params: FTRLParams, memory: FTRLMemory, row: int) -> None:
    """Zero scores would start at the centre of a game with uniform weights, so they are drawn, by Box and Muller."""
    for action in range(memory.scores.shape[1]):
        if len(params.first_scores):
            memory.scores[row, action] = params.first_scores[action]
        else:
            radius = math.sqrt(-2 * math.log(1 - draw(memory.streams[row])))
            memory.scores[row, action] = radius * math.cos(2 * math.pi * draw(memory.streams[row]))
        memory.last_payoffs[row, action] = 0.0
        memory.guesses[row, action] = 0.0
    memory.squared_errors[row] = 0.0


@kernel
def _play_softmax(memory: FTRLMemory, row: int, rate: float, guess_weight: float, out: np.ndarray) -> None:
    """Write the action that stands for the strategy softmax(η(y + guess_weight·g)).

    The task normalises it, so the likeliest action gets 1, and a probability of 0 is −1.
    """
    highest = -np.inf
    for action in range(len(out)):
        highest = max(highest, memory.scores[row, action] + guess_weight * memory.guesses[row, action])
    for action in range(len(out)):
        score = memory.scores[row, action] + guess_weight * memory.guesses[row, action]
        out[action] = 2 * math.exp(rate * (score - highest)) - 1


@kernel
def ftrl_round(params: FTRLParams, memory: FTRLMemory, row: int, payoffs: np.ndarray, out: np.ndarray) -> None:
    """Add the payoff vector to the scores, and play softmax(ηy) with η = 1/√t."""
    if memory.rounds[row] == 0:
        _begin(params, memory, row)
    else:
        for action in range(len(out)):
            memory.scores[row, action] += payoffs[action]
    memory.rounds[row] += 1
    rate = 1 / math.sqrt(memory.rounds[row]) if params.rate == _ADAPTIVE else params.rate
    _play_softmax(memory, row, rate, 0.0, out)


@kernel
def _learn(memory: FTRLMemory, row: int, payoffs: np.ndarray) -> None:
    """y ← y + v, and E ← E + (max(v − g) − min(v − g))²."""
    highest_error = -np.inf
    lowest_error = np.inf
    for action in range(len(payoffs)):
        error = payoffs[action] - memory.guesses[row, action]
        highest_error = max(highest_error, error)
        lowest_error = min(lowest_error, error)
        memory.scores[row, action] += payoffs[action]
        memory.last_payoffs[row, action] = payoffs[action]
    memory.squared_errors[row] += (highest_error - lowest_error) ** 2


@kernel
def ftrl_plus_round(params: FTRLParams, memory: FTRLMemory, row: int, payoffs: np.ndarray, out: np.ndarray) -> None:
    """Play softmax(η(y + g)) with η = 1/√(1 + E).

    With a lookahead, an iteration has two rounds. The first plays the base strategy softmax(ηy), and its payoff vector
    goes into the guess alone.
    """
    played = memory.rounds[row]
    is_base_round = params.lookahead > 0 and played % 2 == 0
    follows_base_round = params.lookahead > 0 and not is_base_round
    if played == 0:
        _begin(params, memory, row)
    elif not follows_base_round:
        _learn(memory, row, payoffs)
    if not is_base_round:
        for action in range(len(out)):
            last = memory.last_payoffs[row, action]
            memory.guesses[row, action] = params.lookahead * payoffs[action] + (1 - params.lookahead) * last
    memory.rounds[row] += 1
    rate = 1 / math.sqrt(1 + memory.squared_errors[row]) if params.rate == _ADAPTIVE else params.rate
    _play_softmax(memory, row, rate, 0.0 if is_base_round else 1.0, out)


@functools.cache
def _row_loop(play_round: RoundKernel) -> Callable[..., None]:
    @compiled
    def act_in_rows(params: FTRLParams, memory: FTRLMemory, observations: np.ndarray, actions: np.ndarray) -> None:
        count = actions.shape[1]
        for row in range(len(actions)):
            play_round(params, memory, row, observations[row, count:], actions[row])

    return act_in_rows


@dataclass(frozen=True)
class FTRLSettings:
    """The settings of ``ftrl``."""

    rate: Positive | None = option(None, "A fixed η. None: 1/√t for `ftrl`, and the adaptive one for `ftrl-plus`.")
    first_scores: tuple[float, ...] | None = option(
        None, "The scores that every seat begins with, one for each action. None: standard normal draws."
    )


@dataclass(frozen=True)
class FTRLPlusSettings(FTRLSettings):
    """The settings of ``ftrl-plus``."""

    lookahead: Probability = option(
        0.0, "λ, the weight of the base strategy's payoff vector in the guess. Above 0, an iteration takes two rounds."
    )


FTRLSettingsT = TypeVar("FTRLSettingsT", bound=FTRLSettings, default=FTRLSettings, covariant=True)


class FTRL(GameAgent[FTRLSettingsT]):
    """Follow the regularised leader: exponential weights on the sum of the payoff vectors.

    It learns within an episode, so ``learn`` has nothing to do and ``episode_start`` clears its memory.
    """

    Settings: ClassVar[type[FTRLSettings]] = FTRLSettings
    play_round: ClassVar[RoundKernel] = ftrl_round

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if self.task.is_bandit:
            raise InputError(f"{name_of_agent(type(self))} needs payoff vectors, and so feedback='full'")
        first_scores = self.settings.first_scores
        count = self.task.action_count
        if first_scores is not None and len(first_scores) != count:
            raise InputError(f"first_scores has {len(first_scores)} numbers, but a seat has {count} actions")
        self.params = FTRLParams(self.settings.rate or _ADAPTIVE, 0.0, np.array(first_scores or (), np.float64))

    def initial_state(self, keys: Any) -> Memory:
        (streams,) = super().initial_state(keys)
        rows = len(streams)
        shape = (rows, self.task.action_count)
        memory = FTRLMemory(
            streams=streams,
            rounds=np.zeros(rows, np.int64),
            scores=np.zeros(shape),
            last_payoffs=np.zeros(shape),
            guesses=np.zeros(shape),
            squared_errors=np.zeros(rows),
        )
        return tuple(memory)

    def guard_memory(self, memory: Memory) -> None:
        require_within(FTRLMemory(*memory).rounds, 0, MOST_COUNTED, "rounds")

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        named = FTRLMemory(*memory)
        named.rounds[episode_start] = 0
        actions = np.zeros(named.scores.shape, np.float32)
        _row_loop(type(self).play_round)(self.params, named, observation, actions)
        return actions


class FTRLPlus(FTRL[FTRLPlusSettings]):
    """Adaptive FTRL+: it guesses the next payoff vector, and lowers its rate only as far as the guesses err."""

    Settings = FTRLPlusSettings
    play_round = ftrl_plus_round

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self.params = self.params._replace(lookahead=self.settings.lookahead)
