"""``cook``: the scripted partner."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.agents.kitchen.plan import plan_for
from decisiongym.agents.kitchen.scene import Scene
from decisiongym.agents.kitchen.scripted_policy import choose_actions
from decisiongym.agents.kitchen.style import Style, style_records
from decisiongym.agents.kitchen.traffic import LAST_STEP_SIZE
from decisiongym.core.agent import Agent, Memory
from decisiongym.core.errors import InputError
from decisiongym.core.streams import new_streams
from decisiongym.core.task import Task
from decisiongym.envs.kitchen.observations.lossless import CHANNELS
from decisiongym.envs.kitchen.task import Kitchen

# A mixed pool calls ``act`` dozens of times in each step, and NumPy takes a dtype faster than it takes a scalar type.
_BOOL = np.dtype(bool)
_UINT8 = np.dtype(np.uint8)
_INT64 = np.dtype(np.int64)
_UINT64 = np.dtype(np.uint64)


class Cook(Agent[Style]):
    """A scripted cook for any layout, whose settings are its preferences."""

    Settings = Style
    uses_model = True
    observation = "lossless"
    task: Kitchen
    _compiled_policy: ClassVar[Callable[..., bool] | None] = None

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self._scratch = np.zeros(1, Scene.dtype())
        self.styles = style_records([self.settings])
        """One style for all lanes. A search over styles puts one for each lane here."""

    @functools.cached_property
    def _plans(self) -> np.ndarray:
        return plan_for(self.task.layout, self.task.options.cooking == "auto")

    @functools.cached_property
    def _cell_count(self) -> int:
        return len(self.task.layout.tiles)

    def initial_state(self, keys: ArrayLike) -> Memory:
        streams = new_streams(keys)
        return streams, np.zeros((len(streams), LAST_STEP_SIZE), np.int64)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        # The kernel is called without numba's check of types, which costs more than it does, so they are forced here.
        rows = len(observation)
        observations = np.ascontiguousarray(observation, _UINT8)
        if len(memory) != 2 or not _is_writable_memory(*memory):
            raise InputError("the state is not the memory of a cook")
        starts = np.ascontiguousarray(episode_start, _BOOL)
        if starts.ndim != 1:
            raise InputError("episode_start must have one entry for each observation")
        actions = np.empty(rows, _INT64)
        style_by_row = np.arange(rows) if len(self.styles) > 1 else _first_style(rows)
        self.act_in_styles(self.styles, style_by_row, observations, memory, starts, actions)
        return actions

    def act_in_styles(
        self,
        styles: np.ndarray,
        style_by_row: np.ndarray,
        observation: np.ndarray,
        memory: Memory,
        episode_start: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        """Play each row in its own style, as ``StyledPolicy`` describes. Sizes are checked, and types are not."""
        try:
            cells = observation.reshape(len(actions), self._cell_count, CHANNELS)
        except ValueError:
            raise InputError("the observations are not lossless encodings of the cook's layout") from None
        streams, last_steps = memory
        plans = self._plans
        arguments = (plans, styles, style_by_row, cells, episode_start, streams, last_steps, self._scratch, actions)
        if Cook._compiled_policy is None:
            from decisiongym.core.jit.compilation import specialise

            Cook._compiled_policy = specialise(choose_actions, *arguments)
        if not Cook._compiled_policy(*arguments):
            raise InputError("the state is not the memory of a cook, with a style and an episode_start for each row")


@functools.lru_cache(maxsize=64)
def _first_style(rows: int) -> np.ndarray:
    return np.zeros(rows, _INT64)


def _is_writable_memory(streams: np.ndarray, last_steps: np.ndarray) -> bool:
    """Whether both are tables of the right types, whose rows follow each other and may be written to."""
    types_fit = streams.dtype == _UINT64 and last_steps.dtype == _INT64
    return types_fit and streams.ndim == last_steps.ndim == 2 and streams.flags.carray and last_steps.flags.carray
