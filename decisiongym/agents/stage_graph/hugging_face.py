"""A Hugging Face causal language model, trained with TRL."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # TRL reports each trainer that is built.
import datasets
import pyarrow
import torch
import transformers
import trl

from decisiongym.agents.stage_graph.dataset import Lesson
from decisiongym.core.errors import InputError
from decisiongym.core.records import digest

_PROMPTS_AT_ONCE = 64

Progress = Callable[[int], object]
"""Told the number of updates so far."""


class _Reporter(transformers.TrainerCallback):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def on_step_end(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self._progress(state.global_step)


@contextmanager
def _quiet() -> Iterator[None]:
    """The libraries' own bars and advice would tear ours."""
    verbosity, bars = transformers.logging.get_verbosity(), transformers.logging.is_progress_bar_enabled()
    data_bars = datasets.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    datasets.disable_progress_bars()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        if bars:
            transformers.logging.enable_progress_bar()
        if data_bars:
            datasets.enable_progress_bars()


def _dataset(**columns: Sequence[Any]) -> datasets.Dataset:
    """With a fingerprint of our own, since computing one crashes in some releases of ``datasets``."""
    return datasets.Dataset(pyarrow.table(columns), fingerprint=digest(columns)[:16])


class CausalModel:
    """A model and its tokeniser."""

    def __init__(self, name: str, device: str) -> None:
        try:
            with _quiet():
                self.tokeniser: Any = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
                self.network: Any = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load the causal model {name!r}: {str(error).splitlines()[0]}") from None
        if self.tokeniser.eos_token is None:
            raise InputError(f"the model {name!r} has no end-of-text token, so it cannot say STOP")
        if self.tokeniser.pad_token is None:
            self.tokeniser.pad_token = self.tokeniser.eos_token
        self.device = device
        self.network.to(device)

    def decode(self, tokens: Sequence[int]) -> tuple[str, bool]:
        """The text before the end-of-text token, and whether there was one. Decoding alone would hide that."""
        tokens = list(tokens)
        ended = self.tokeniser.eos_token_id in tokens
        return self.tokeniser.decode(tokens[: tokens.index(self.tokeniser.eos_token_id) if ended else None]), ended

    def complete(self, prompts: Sequence[str], most_tokens: int) -> list[tuple[str, bool]]:
        """Greedy completions, as ``decode`` gives them."""
        order, found = sorted(range(len(prompts)), key=lambda index: len(prompts[index])), dict[int, Any]()
        greedy = transformers.GenerationConfig(
            do_sample=False,
            repetition_penalty=1.0,
            max_new_tokens=most_tokens,
            use_cache=True,
            eos_token_id=self.tokeniser.eos_token_id,
            pad_token_id=self.tokeniser.pad_token_id,
        )
        self.network.eval()
        for first in range(0, len(order), _PROMPTS_AT_ONCE):
            rows = order[first : first + _PROMPTS_AT_ONCE]
            batch = self.tokeniser([prompts[row] for row in rows], return_tensors="pt", padding=True).to(self.device)
            room = getattr(self.network.config, "max_position_embeddings", None)
            if room and batch.input_ids.shape[1] + most_tokens > room:
                raise InputError(
                    f"a prompt of {batch.input_ids.shape[1]} tokens leaves too little of the model's {room}"
                )
            with _quiet():
                tokens = self.network.generate(**batch, generation_config=greedy)[:, batch.input_ids.shape[1] :]
            found |= dict(zip(rows, map(self.decode, tokens.tolist()), strict=True))
        return [found[index] for index in range(len(prompts))]

    def fine_tune(self, lesson: Lesson, updates: int, batch: int, rate: float, seed: int, progress: Progress) -> None:
        """SFT, with the loss on the completions."""
        prompts, completions = zip(*lesson.demonstrations(), strict=True)
        trl.trainer.utils.disable_dropout_in_model(self.network)
        with tempfile.TemporaryDirectory() as folder, _quiet():
            arguments = trl.SFTConfig(**self._arguments(folder, updates, batch, rate, seed), pad_to_multiple_of=None)
            data = _dataset(prompt=prompts, completion=completions)
            self._run(trl.SFTTrainer(self.network, arguments, train_dataset=data, **self._parts(progress)))

    def reinforce(
        self,
        lesson: Lesson,
        updates: int,
        groups: int,
        samples: int,
        rate: float,
        kl: float,
        seed: int,
        progress: Progress,
    ) -> None:
        """GRPO, anchored to the model as it is now."""

        def reward(completion_ids: list[list[int]], item: list[int], **others: Any) -> list[float]:
            return lesson.rewards(item, [self.decode(tokens) for tokens in completion_ids])

        with tempfile.TemporaryDirectory() as folder, _quiet():
            # TRL loads its reference model from where the model says it came from, which would be the one before SFT.
            self.network.save_pretrained(folder)
            self.network.config._name_or_path = folder
            arguments = trl.GRPOConfig(
                **self._arguments(folder, updates, groups * samples, rate, seed),
                beta=kl,
                num_generations=samples,
                max_completion_length=lesson.most_tokens,
                disable_dropout=True,
                pad_to_multiple_of=None,
            )
            items = list(range(len(lesson.prompts))) * -(-groups // len(lesson.prompts))
            data = _dataset(prompt=[lesson.prompts[item] for item in items], item=items)
            self._run(trl.GRPOTrainer(self.network, reward, arguments, data, **self._parts(progress)))

    def _arguments(self, folder: str, updates: int, batch: int, rate: float, seed: int) -> dict[str, Any]:
        on_cpu = self.device == "cpu"
        return {
            "output_dir": folder,
            "max_steps": updates,
            "per_device_train_batch_size": batch,
            "learning_rate": rate,
            "warmup_steps": updates // 20,
            "seed": seed,
            "use_cpu": on_cpu,
            "bf16": False,
            "dataloader_pin_memory": not on_cpu,
            "save_strategy": "no",
            "logging_strategy": "no",
            "report_to": "none",
            "disable_tqdm": True,
        }

    def _parts(self, progress: Progress) -> dict[str, Any]:
        return {"processing_class": self.tokeniser, "callbacks": [_Reporter(progress)]}

    def _run(self, trainer: Any) -> None:
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
        self.network = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)
        self.network.zero_grad()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """In Hugging Face's own layout, so that the folder can be named as a model."""
        with _quiet():
            self.network.save_pretrained(folder)
            self.tokeniser.save_pretrained(folder)
