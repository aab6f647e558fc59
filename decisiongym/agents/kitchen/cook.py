"""``cook``: the scripted partner."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.agents.kitchen.plan import Plan, plan_for
from decisiongym.agents.kitchen.scene import Scene
from decisiongym.agents.kitchen.scripted_policy import LAST_STEP_SIZE, choose_actions
from decisiongym.agents.kitchen.style import Style, style_records
from decisiongym.core.agent import Agent, Memory
from decisiongym.core.errors import InputError
from decisiongym.core.streams import new_streams
from decisiongym.core.task import Task
from decisiongym.envs.kitchen.observations.lossless import CHANNELS
from decisiongym.envs.kitchen.task import Kitchen


class Cook(Agent[Style]):
    """A scripted cook for any layout, whose settings are its preferences."""

    Settings = Style
    uses_model = True
    observation = "lossless"
    task: Kitchen
    _compiled_policy: ClassVar[Callable[..., None] | None] = None

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self._scratch = np.zeros(1, Scene.dtype())
        self.styles = style_records([self.settings])
        """One style for all lanes. A search over styles puts one for each lane here."""

    @functools.cached_property
    def plan(self) -> Plan:
        """What it knows of the layout."""
        return plan_for(self.task.layout, self.task.options.cooking == "auto")

    def initial_state(self, keys: ArrayLike) -> Memory:
        streams = new_streams(keys)
        return streams, np.zeros((len(streams), LAST_STEP_SIZE), np.int64)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        # The kernel is called without numba's check of types, which costs more than it does, so they are forced here.
        rows = len(observation)
        plan = self.plan
        observations = np.ascontiguousarray(observation, np.uint8).reshape(rows, len(plan.tiles), CHANNELS)
        streams, last_steps = memory
        streams_fit = streams.dtype == np.uint64 and streams.shape == (rows, 2)
        last_steps_fit = last_steps.dtype == np.int64 and last_steps.shape == (rows, LAST_STEP_SIZE)
        if not (streams_fit and last_steps_fit):
            raise InputError("the state is not the memory of a cook")
        starts = np.array(episode_start, bool)
        actions = np.zeros(rows, np.int64)
        arguments = (plan, self.styles, observations, starts, streams, last_steps, self._scratch, actions)
        if Cook._compiled_policy is None:
            from decisiongym.core.jit.compilation import specialise

            Cook._compiled_policy = specialise(choose_actions, *arguments)
        Cook._compiled_policy(*arguments)
        return actions
