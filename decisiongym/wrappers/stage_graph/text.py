"""The ``text`` wrapper."""

import string
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from decisiongym.core.errors import InputError
from decisiongym.core.lanes import RUNNING
from decisiongym.core.options import option
from decisiongym.core.simulator import SKIP, STEP, Buffers, Simulator, Wrapper
from decisiongym.envs.stage_graph import text
from decisiongym.envs.stage_graph.task import StageGraph

_PROMPT_CHARACTERS = string.ascii_letters + string.digits + " .:"
_COMPLETION_CHARACTERS = f"{string.digits} {text.STOP_WORD}"


@dataclass(frozen=True)
class TextSettings:
    """The settings of the ``text`` wrapper."""

    style: text.Style = option(
        "bare", "How the prompt is worded: `bare` is start, goal, start, and `sentence` asks in words."
    )


class Text(Wrapper):
    """Observes a prompt, and takes a whole completion as its one action.

    The completion is played move by move. A word that is no node, or an end without STOP, is an illegal move.

    Raises:
        InputError: The task is not a stage graph.
    """

    Settings = TextSettings
    task: StageGraph

    def __init__(self, inner: Simulator, settings: TextSettings) -> None:
        if not isinstance(inner.task, StageGraph):
            raise InputError(f"the wrapper 'text' is for decisiongym/StageGraph-v0, not {inner.task.name}")
        super().__init__(inner)
        self._style = settings.style
        nodes = self.task.graph.nodes
        longest_prompt = len(text.prompt(nodes, nodes, settings.style))
        longest_completion = self.task.horizon * len(f" {nodes}") + len(text.STOP_WORD)
        self.observation_space = spaces.Text(longest_prompt, charset=_PROMPT_CHARACTERS)
        self.action_space = spaces.Text(longest_completion, min_length=0, charset=_COMPLETION_CHARACTERS)
        self._completions = [""] * self.lanes

    def load_actions(self, actions: ArrayLike) -> None:
        """Hold one completion for each lane. Any text is taken, in or out of the action space."""
        given = np.asarray(actions, object)
        if given.size != self.lanes or not all(isinstance(action, str) for action in given.flat):
            raise InputError(f"an action is a completion, as text, for each of {self.lanes} lanes, not {actions!r:.60}")
        self._completions = list(given.flat)

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        playing = operations == STEP
        returns = np.zeros((self.lanes, 1))
        for moves in self._parse_completions(playing).T:
            # No node has an edge to itself, so staying put is an illegal move.
            self.inner.load_actions(np.where(moves == text.NOT_A_MOVE, self.states["current"], moves))
            after = self.inner.advance(operations, options)
            returns += after.reward
            playing &= self.states["status"] == RUNNING
            if not playing.any():
                break
            # Any resets were done with the first move.
            operations = np.where(playing, STEP, SKIP).astype(np.uint8)
            options = None
        return after._replace(observation=self._prompts(), reward=returns)

    def _parse_completions(self, playing: np.ndarray) -> np.ndarray:
        """The actions of the lanes that play, as (lanes, horizon), padded with ``NOT_A_MOVE``."""
        plans = np.full((self.lanes, self.task.horizon), text.NOT_A_MOVE)
        completions = [self._completions[lane] for lane in np.flatnonzero(playing)]
        plans[playing] = text.padded_actions(completions, self.task.graph.nodes, self.task.horizon)
        return plans

    def _prompts(self) -> np.ndarray:
        pairs = zip(self.states["start"].tolist(), self.states["goal"].tolist(), strict=True)
        return np.array([[text.prompt(start, goal, self._style)] for start, goal in pairs], object)
