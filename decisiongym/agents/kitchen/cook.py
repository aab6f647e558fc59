"""``cook``: the scripted partner."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from decisiongym.agents.kitchen.habits import DRAWS, JOBS, NOTES, SCENE, STYLE, choose_actions
from decisiongym.agents.kitchen.plan import PLACES, ROUTES, Plan, plan_for
from decisiongym.core.agent import Agent, Memory
from decisiongym.core.options import Probability, option
from decisiongym.core.streams import new_streams, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.kitchen.task import Kitchen


@dataclass(frozen=True)
class Style:
    job: Literal["any", "fill", "serve", "pass", "take"] = option(
        "any",
        "Whatever is needed, only filling pots, or only serving. `pass` only puts ingredients on a counter, "
        "and `take` gets them nowhere else.",
    )
    pot: Literal["any", "first", "last"] = option("any", "The pot that it keeps to, counted from the left.")
    route: Literal["shortest", "clockwise", "anticlockwise"] = option("shortest", "Which way round it walks.")
    counter: Literal["any", "first", "middle", "last"] = option(
        "any", "The counter that it hands things over on, and takes them from."
    )
    idle: Probability = option(0.0, "The chance that it stands still in a step.")
    noise: Probability = option(0.0, "The chance of a random action.")


def style_rows(styles: Sequence[Style]) -> np.ndarray:
    """Styles as the kernel reads them."""
    rows = [
        (
            JOBS.index(one.job),
            PLACES.index(one.pot),
            ROUTES.index(one.route),
            PLACES.index(one.counter),
            one.idle,
            one.noise,
        )
        for one in styles
    ]
    return np.array(rows, STYLE)


class Cook(Agent):
    """A scripted cook with habits, for any layout."""

    Settings = Style
    uses_model = True
    task: Kitchen

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self.observation = "lossless"
        self.styles = style_rows([self.settings])
        """One for all lanes. A search over styles puts one for each lane here."""

    @functools.cached_property
    def plan(self) -> Plan:
        """What it knows of the layout."""
        return plan_for(self.task.layout, self.task.options.cooking == "auto")

    @functools.cached_property
    def _scratch(self) -> np.ndarray:
        return np.zeros(1, SCENE)

    def initial_state(self, keys: Any) -> Memory:
        streams = new_streams(keys)
        return streams, np.zeros((len(streams), NOTES), np.int64)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        streams, notes = memory
        notes[episode_start] = 0
        seen = observation.reshape(len(notes), len(self.plan.tiles), -1)
        actions = np.zeros(len(notes), np.int64)
        choose_actions(self.plan, self.styles, seen, notes, uniforms(streams, DRAWS), self._scratch, actions)
        return actions
