"""``llm``: a pretrained language model, which reads a prompt and writes a path."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field

from decisiongym.agents.common.torch_learner import TorchLearner, TorchSettings
from decisiongym.agents.stage_graph.dataset import Lesson, PathLesson, with_stop
from decisiongym.agents.stage_graph.walkers import require_stage_graph
from decisiongym.core.agent import Callback, Memory
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.options import Count, Natural, NonNegative, Positive, checked, option
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.envs.stage_graph import text
from decisiongym.envs.stage_graph.task import StageGraph

if TYPE_CHECKING:
    from decisiongym.agents.stage_graph.hugging_face import CausalModel


@dataclass(frozen=True)
class LanguageModelSettings(TorchSettings):
    model: str = option("distilbert/distilgpt2", "A Hugging Face causal model, by name or folder.")
    style: text.Style = option("bare", "The prompt: `s g s`, or a sentence that repeats the goal.")
    sft_updates: Natural = option(300, "Updates on the demonstrations.")
    sft_batch: Count = option(16, "Demonstrations in each.")
    sft_rate: Positive = option(3e-4, "Adam's first step size on them. It falls linearly to 0.")
    updates: Natural = option(40, "Updates of GRPO.")
    groups: Count = option(4, "Prompts in each.")
    samples: Annotated[int, Field(ge=2)] = option(8, "Completions of each prompt.")
    learning_rate: Positive = option(3e-5, "Adam's first step size in GRPO. It falls linearly to 0.")
    kl: NonNegative = option(0.05, "The weight of the KL divergence to the model after SFT.")


class LanguageModel(TorchLearner):
    """A Hugging Face model, through SFT and then GRPO with TRL. A step is one completion; it acts greedily."""

    Settings = LanguageModelSettings
    extra, resumable = "llm", False
    task: StageGraph

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        require_stage_graph(self)
        own = self.settings
        self.default_steps = own.sft_updates * own.sft_batch + own.updates * own.groups * own.samples

    @functools.cached_property
    def model(self) -> "CausalModel":
        """Downloaded, if need be, on first use."""
        from decisiongym.agents.stage_graph.hugging_face import CausalModel

        return CausalModel(self.settings.model, self.settings.device)

    @functools.cached_property
    def lesson(self) -> PathLesson:
        """The task as text."""
        return PathLesson(self.task, self.settings.style)

    def build_network(self) -> Any:
        return self.model.network

    def fine_tune(self, lesson: Lesson, updates: int, progress: Callable[[int], object]) -> None:
        """SFT. ``progress`` is told the updates so far."""
        if updates:
            model, own, seed = self.model, self.settings, derive_seed(self.seed, f"sft from step {self.steps}")
            with seeded_globals(seed, one_thread=False):
                model.fine_tune(lesson, updates, own.sft_batch, own.sft_rate, seed, progress)
            self.steps += updates * own.sft_batch

    def reinforce(self, lesson: Lesson, updates: int, progress: Callable[[int], object]) -> None:
        """GRPO."""
        if updates:
            model, own, seed = self.model, self.settings, derive_seed(self.seed, f"grpo from step {self.steps}")
            with seeded_globals(seed, one_thread=False):
                model.reinforce(lesson, updates, own.groups, own.samples, own.learning_rate, own.kl, seed, progress)
            self.steps += updates * own.groups * own.samples

    def learn(self, steps: int | None = None, callback: Callback | None = None) -> Self:
        """Both phases, which share ``steps`` as they share the default budget."""
        own, report = self.settings, callback or (lambda steps: None)
        share = 1 if steps is None else checked(Natural, steps, "steps") / max(self.default_steps, 1)
        supervised, group = round(share * own.sft_updates), own.groups * own.samples
        self.fine_tune(self.lesson, supervised, lambda done: report(done * own.sft_batch))
        self.reinforce(
            self.lesson, round(share * own.updates), lambda done: report(supervised * own.sft_batch + done * group)
        )
        return self

    def initial_state(self, keys: Any) -> Memory:
        """After the streams: how many actions each lane has taken, and all that it means to."""
        (streams,) = super().initial_state(keys)
        return streams, np.zeros(len(streams), np.int64), np.zeros((len(streams), self.task.horizon), np.int64)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        _, taken, plans = memory
        fresh = np.flatnonzero(episode_start)
        prompts = [text.prompt(start, goal, self.settings.style) for start, goal in observation[fresh, :2].tolist()]
        completions = self.model.complete(prompts, self.lesson.most_tokens) if prompts else []
        for lane, completion in zip(fresh, completions, strict=True):
            actions = text.parse_completion(with_stop(completion), self.task.graph.nodes)[: self.task.horizon]
            taken[lane], plans[lane] = 0, text.NOT_A_MOVE
            plans[lane, : len(actions)] = actions
        planned = plans[np.arange(len(plans)), np.minimum(taken, self.task.horizon - 1)]
        taken += 1
        return np.where(planned == text.NOT_A_MOVE, observation[:, 2], planned)  # Staying put is an illegal move.
