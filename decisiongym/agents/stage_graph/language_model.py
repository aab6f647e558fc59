"""``llm``: a pretrained language model, which reads a prompt and writes a path."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from decisiongym.agents.common.torch_learner import TorchLearner, TorchSettings
from decisiongym.agents.common.weights import load_weight_arrays, weight_arrays
from decisiongym.agents.stage_graph.dataset import PathDataset, TextDataset
from decisiongym.agents.stage_graph.walkers import require_stage_graph
from decisiongym.core.agent import Callback, Memory
from decisiongym.core.devices import check_device
from decisiongym.core.errors import InputError
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.guards import MOST_COUNTED, require_within
from decisiongym.core.limits import MOST_SMALL_COUNT, BatchSize, SmallCount, Steps, Updates
from decisiongym.core.options import NonNegative, Positive, checked, option
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.envs.stage_graph import text
from decisiongym.envs.stage_graph.rules import CURRENT_COLUMN, GOAL_COLUMN, START_COLUMN
from decisiongym.envs.stage_graph.task import StageGraph

if TYPE_CHECKING:
    from torch import nn

    from decisiongym.agents.stage_graph.hugging_face import CausalModel


@dataclass(frozen=True)
class LanguageModelSettings(TorchSettings):
    """The settings of ``llm``."""

    model: str = option("distilbert/distilgpt2", "A Hugging Face causal model, by name or folder.")
    style: text.Style = option(
        "bare", "How the prompt is worded: `bare` is start, goal, start, and `sentence` asks in words."
    )
    sft_updates: Updates = option(300, "How many supervised updates are made on the demonstrations.")
    sft_batch: BatchSize = option(16, "How many demonstrations each supervised update trains on.")
    sft_rate: Positive = option(3e-4, "Adam's largest step size in the supervised updates. It falls linearly to 0.")
    updates: Updates = option(40, "How many updates GRPO makes.")
    groups: SmallCount = option(4, "How many prompts each update of GRPO has.")
    samples: Annotated[int, Field(ge=2, le=MOST_SMALL_COUNT)] = option(
        8, "How many completions are sampled for each prompt."
    )
    learning_rate: Positive = option(3e-5, "Adam's largest step size in GRPO. It falls linearly to 0.")
    kl: NonNegative = option(0.05, "The weight of the KL divergence that anchors GRPO to the supervised model.")
    dtype: Literal["float32", "bfloat16", "float16"] = option("float32", "The type of the model's weights.")
    lora_rank: Annotated[int, Field(ge=1, le=4096)] | None = option(
        None, "The rank of the LoRA adapters, which alone are trained and saved. None: the whole model is."
    )
    lora_alpha: Positive | None = option(None, "LoRA's α: an adapter is scaled by α / rank. None: twice the rank.")


class LanguageModel(TorchLearner[LanguageModelSettings]):
    """A Hugging Face model, through SFT and then GRPO with TRL. A step is one completion; it acts greedily."""

    Settings = LanguageModelSettings
    extra = "llm"
    resumable = False
    task: StageGraph

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        require_stage_graph(self)
        if self.settings.lora_alpha is not None and self.settings.lora_rank is None:
            raise InputError("agent 'llm': lora_alpha has no effect without lora_rank")
        self._grpo_batch = self.settings.groups * self.settings.samples
        supervised_steps = self.settings.sft_updates * self.settings.sft_batch
        self.default_steps = supervised_steps + self.settings.updates * self._grpo_batch

    @functools.cached_property
    def model(self) -> "CausalModel":
        """The model with its tokeniser. It is loaded, and if need be downloaded, on first use."""
        from decisiongym.agents.stage_graph.hugging_face import CausalModel

        settings = self.settings
        check_device(settings.device)  # This starts a GPU, whose generator is then seeded too.
        with seeded_globals(derive_seed(self.seed, "weights"), one_thread=False):
            model = CausalModel(settings.model, settings.device, settings.dtype)
            if settings.lora_rank is not None:
                model.add_adapters(settings.lora_rank, settings.lora_alpha or 2 * settings.lora_rank)
        return model

    @functools.cached_property
    def dataset(self) -> PathDataset:
        """The task as text."""
        return PathDataset(self.task, self.settings.style)

    def build_network(self) -> "nn.Module":
        return self.model.network

    def fine_tune(self, dataset: TextDataset, updates: int, progress: Callable[[int], object]) -> None:
        """Make supervised updates on the dataset's demonstrations. ``progress`` is told the updates so far."""
        if updates == 0:
            return
        settings = self.settings
        model = self.model  # Torch must be loaded before its generator can be seeded.
        seed = derive_seed(self.seed, f"sft from step {self.steps}")
        with seeded_globals(seed, one_thread=False, start_gpus=True):
            model.fine_tune(dataset, updates, settings.sft_batch, settings.sft_rate, seed, progress)
        self.steps += updates * settings.sft_batch

    def reinforce(self, dataset: TextDataset, updates: int, progress: Callable[[int], object]) -> None:
        """Make updates of GRPO on the dataset's prompts. ``progress`` is told the updates so far."""
        if updates == 0:
            return
        settings = self.settings
        model = self.model  # Torch must be loaded before its generator can be seeded.
        seed = derive_seed(self.seed, f"grpo from step {self.steps}")
        with seeded_globals(seed, one_thread=False, start_gpus=True):
            model.reinforce(
                dataset, updates, settings.groups, settings.samples, settings.learning_rate, settings.kl, seed, progress
            )
        self.steps += updates * self._grpo_batch

    def learn(self, steps: int | None = None, callback: Callback | None = None) -> Self:
        """Run SFT and then GRPO, which share ``steps`` in the proportion in which they share the default budget."""
        settings = self.settings
        scale = 1 if steps is None else checked(Steps, steps, "steps") / max(self.default_steps, 1)
        sft_updates = round(scale * settings.sft_updates)
        grpo_updates = round(scale * settings.updates)

        def report(sft_done: int, grpo_done: int) -> None:
            if callback is not None:
                callback(sft_done * settings.sft_batch + grpo_done * self._grpo_batch)

        self.fine_tune(self.dataset, sft_updates, lambda done: report(done, 0))
        self.reinforce(self.dataset, grpo_updates, lambda done: report(sft_updates, done))
        return self

    def parameters(self) -> dict[str, Any]:
        return {"weights": weight_arrays(self.model.learned()), "steps": self.steps}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        load_weight_arrays(self.model.learned(), parameters["weights"])
        self.steps = parameters["steps"]

    def initial_state(self, keys: ArrayLike) -> Memory:
        """The lanes' random streams, how many actions each has taken, and all the actions of its completion."""
        (streams,) = super().initial_state(keys)
        action_counts = np.zeros(len(streams), np.int64)
        plans = np.zeros((len(streams), self.task.horizon), np.int64)
        return streams, action_counts, plans

    def guard_memory(self, memory: Memory) -> None:
        _, action_counts, plans = memory
        require_within(action_counts, 0, MOST_COUNTED, "counts of actions")
        require_within(plans, text.NOT_A_MOVE, self.task.stop_action, "plans")

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        _, action_counts, plans = memory
        if episode_start.any():
            pairs = observation[episode_start][:, [START_COLUMN, GOAL_COLUMN]]
            plans[episode_start] = self._plan(pairs)
            action_counts[episode_start] = 0
        columns = np.minimum(action_counts, self.task.horizon - 1)
        planned = plans[np.arange(len(plans)), columns]
        action_counts += 1
        # No node has an edge to itself, so staying put is an illegal move.
        return np.where(planned == text.NOT_A_MOVE, observation[:, CURRENT_COLUMN], planned)

    def _plan(self, pairs: np.ndarray) -> np.ndarray:
        """Have the model write a whole path for each pair, and give its actions, padded to the horizon."""
        prompts = [text.prompt(start, goal, self.settings.style) for start, goal in pairs.tolist()]
        completions = self.model.complete(prompts, self.dataset.most_tokens)
        paths = [completion.with_stop() for completion in completions]
        return text.padded_actions(paths, self.task.graph.nodes, self.task.horizon)
