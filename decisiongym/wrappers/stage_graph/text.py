"""The ``text`` wrapper."""

import string
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from decisiongym.core.errors import InputError
from decisiongym.core.lanes import RUNNING
from decisiongym.core.options import option
from decisiongym.core.simulator import SKIP, STEP, Buffers, Simulator, Wrapper
from decisiongym.envs.stage_graph import text
from decisiongym.envs.stage_graph.task import StageGraph

_LETTERS = string.ascii_letters + string.digits + " .:"


@dataclass(frozen=True)
class TextSettings:
    style: text.Style = option("bare", "The prompt: `s g s`, or a sentence that repeats the goal.")


class Text(Wrapper):
    """Observes a prompt, and takes a whole completion as its one action.

    The completion is played move by move. A word that is no node, or an end without STOP, is an illegal move.
    """

    Settings = TextSettings
    task: StageGraph

    def __init__(self, inner: Simulator, settings: TextSettings) -> None:
        if not isinstance(inner.task, StageGraph):
            raise InputError(f"the wrapper 'text' is for decisiongym/StageGraph-v0, not {inner.task.name}")
        super().__init__(inner)
        self._style, nodes = settings.style, self.task.graph.nodes
        longest = len(text.prompt(nodes, nodes, settings.style))
        self.observation_space = spaces.Text(longest, charset=_LETTERS)
        most = self.task.horizon * (1 + len(str(nodes))) + len(text.STOP_WORD)
        self.action_space = spaces.Text(most, min_length=0, charset=f"{string.digits} {text.STOP_WORD}")
        self._completions = [""] * self.lanes

    def load_actions(self, actions: Any) -> None:
        """Any text is taken, in or out of the action space."""
        given = np.asarray(actions, object)
        if given.size != self.lanes or not all(isinstance(one, str) for one in given.flat):
            raise InputError(f"an action is a completion, as text, for each of {self.lanes} lanes, not {actions!r:.60}")
        self._completions = list(given.flat)

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        plans = np.full((self.lanes, self.task.horizon), text.NOT_A_MOVE)
        playing, total = operations == STEP, np.zeros((self.lanes, 1))
        for lane in np.flatnonzero(playing):
            moves = text.parse_completion(self._completions[lane], self.task.graph.nodes)[: self.task.horizon]
            plans[lane, : len(moves)] = moves
        for move in plans.T:
            # Staying put is an illegal move.
            self.inner.load_actions(np.where(move == text.NOT_A_MOVE, self.states["current"], move))
            after = self.inner.advance(operations, options)
            total += after.reward
            playing &= self.states["status"] == RUNNING
            if not playing.any():
                break
            operations, options = np.where(playing, STEP, SKIP).astype(np.uint8), None
        pairs = zip(self.states["start"].tolist(), self.states["goal"].tolist(), strict=True)
        prompts = np.array([[text.prompt(start, goal, self._style)] for start, goal in pairs], object)
        return after._replace(observation=prompts, reward=total)
