"""``cook``: the scripted partner."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from decisiongym.agents.kitchen.plan import PLACES, ROUTES, Plan, plan_for
from decisiongym.agents.kitchen.scripted_policy import JOBS, NOTES, SCENE, STYLE, choose_actions
from decisiongym.core.agent import Agent, Memory
from decisiongym.core.errors import InputError
from decisiongym.core.options import Probability, option
from decisiongym.core.streams import new_streams
from decisiongym.core.task import Task
from decisiongym.envs.kitchen.observations import CHANNELS
from decisiongym.envs.kitchen.task import Kitchen

_compiled: list[Callable[..., None]] = []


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
        self._scratch = np.zeros(1, SCENE)
        self.styles = style_rows([self.settings])
        """One for all lanes. A search over styles puts one for each lane here."""

    @functools.cached_property
    def plan(self) -> Plan:
        """What it knows of the layout."""
        return plan_for(self.task.layout, self.task.options.cooking == "auto")

    def initial_state(self, keys: Any) -> Memory:
        streams = new_streams(keys)
        return streams, np.zeros((len(streams), NOTES), np.int64)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        rows, plan = len(observation), self.plan
        # The kernel is called without numba's check of types, which costs more than it does, so they are forced here.
        seen = np.ascontiguousarray(observation, np.uint8).reshape(rows, len(plan.tiles), CHANNELS)
        streams, notes = memory
        if (streams.dtype, streams.shape, notes.dtype, notes.shape) != (np.uint64, (rows, 2), np.int64, (rows, NOTES)):
            raise InputError("the state is not the memory of a cook")
        actions, starts = np.zeros(rows, np.int64), np.array(episode_start, bool)
        arguments = (plan, self.styles, seen, starts, streams, notes, self._scratch, actions)
        if not _compiled:
            from decisiongym.core.jit.compilation import specialise

            _compiled.append(specialise(choose_actions, *arguments))
        _compiled[0](*arguments)
        return actions
