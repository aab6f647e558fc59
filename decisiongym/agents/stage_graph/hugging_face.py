"""A Hugging Face causal language model, trained with TRL."""

import math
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

from decisiongym.agents.stage_graph.dataset import Completion, TextDataset
from decisiongym.core.errors import InputError
from decisiongym.core.io.files import check_unicode_path
from decisiongym.core.records import digest

_PROMPTS_AT_ONCE = 64
_UPDATES_PER_WARM_UP_STEP = 20

Progress = Callable[[int], object]
"""Is called after each update, with the number of updates so far."""


class _Reporter(transformers.TrainerCallback):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def on_step_end(self, args: object, state: transformers.TrainerState, control: object, **others: object) -> None:
        self._progress(state.global_step)


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence the libraries' progress bars and advice, which would break up our own bar."""
    verbosity = transformers.logging.get_verbosity()
    had_model_bars = transformers.logging.is_progress_bar_enabled()
    had_data_bars = datasets.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    datasets.disable_progress_bars()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        if had_model_bars:
            transformers.logging.enable_progress_bar()
        if had_data_bars:
            datasets.enable_progress_bars()


def _table(**columns: Sequence[object]) -> datasets.Dataset:
    """Build a trainer's data, with our own fingerprint, since computing one crashes some releases of ``datasets``."""
    return datasets.Dataset(pyarrow.table(columns), fingerprint=digest(columns)[:16])


class CausalModel:
    """A pretrained causal language model and its tokeniser.

    Args:
        name: The model's name on Hugging Face, or its folder.
        device: The PyTorch device that it runs on.

    Raises:
        InputError: The model cannot be loaded, or has no end-of-text token.
    """

    def __init__(self, name: str, device: str) -> None:
        check_unicode_path(name, "Transformers")
        try:
            with _quiet():
                self.tokeniser = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
                self.network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load the causal model {name!r}: {str(error).splitlines()[0]}") from None
        if self.tokeniser.eos_token is None:
            raise InputError(f"the model {name!r} has no end-of-text token, so it cannot say STOP")
        if self.tokeniser.pad_token is None:
            self.tokeniser.pad_token = self.tokeniser.eos_token
        self.device = device
        self.network.to(device)

    def decode(self, tokens: Sequence[int]) -> Completion:
        """Give the text before the end-of-text token, and whether there was one. Decoding alone would hide that."""
        tokens = list(tokens)
        end_token = self.tokeniser.eos_token_id
        ended = end_token in tokens
        if ended:
            tokens = tokens[: tokens.index(end_token)]
        return Completion(self.tokeniser.decode(tokens), ended)

    def complete(self, prompts: Sequence[str], most_tokens: int) -> list[Completion]:
        """Complete each prompt greedily, with up to ``most_tokens`` tokens.

        Raises:
            InputError: A prompt and that many tokens do not fit in the model's context.
        """
        self.network.eval()
        # Prompts of similar lengths go together, so that a batch needs little padding.
        by_length = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
        completions: dict[int, Completion] = {}
        for first in range(0, len(prompts), _PROMPTS_AT_ONCE):
            indices = by_length[first : first + _PROMPTS_AT_ONCE]
            batch = self._complete_batch([prompts[index] for index in indices], most_tokens)
            completions.update(zip(indices, batch, strict=True))
        return [completions[index] for index in range(len(prompts))]

    def _complete_batch(self, prompts: list[str], most_tokens: int) -> list[Completion]:
        inputs = self.tokeniser(prompts, return_tensors="pt", padding=True).to(self.device)
        prompt_length = inputs.input_ids.shape[1]
        context_length = getattr(self.network.config, "max_position_embeddings", None)
        if context_length and prompt_length + most_tokens > context_length:
            raise InputError(f"a prompt of {prompt_length} tokens leaves too little of the model's {context_length}")
        greedy = transformers.GenerationConfig(
            do_sample=False,
            repetition_penalty=1.0,
            max_new_tokens=most_tokens,
            use_cache=True,
            eos_token_id=self.tokeniser.eos_token_id,
            pad_token_id=self.tokeniser.pad_token_id,
        )
        with _quiet():
            sequences = self.network.generate(**inputs, generation_config=greedy)
        return [self.decode(tokens) for tokens in sequences[:, prompt_length:].tolist()]

    def fine_tune(
        self, dataset: TextDataset, updates: int, batch: int, rate: float, seed: int, progress: Progress
    ) -> None:
        """Train on the dataset's demonstrations, with the loss on the completions alone.

        Args:
            dataset: What it is trained on.
            updates: How many updates are made.
            batch: How many demonstrations each update has.
            rate: Adam's largest step size.
            seed: Seeds the trainer.
            progress: Is told the updates so far.
        """
        prompts, completions = zip(*dataset.demonstrations(), strict=True)
        trl.trainer.utils.disable_dropout_in_model(self.network)
        with tempfile.TemporaryDirectory() as folder, _quiet():
            trainer = trl.SFTTrainer(
                self.network,
                trl.SFTConfig(**self._arguments(folder, updates, batch, rate, seed)),
                train_dataset=_table(prompt=prompts, completion=completions),
                processing_class=self.tokeniser,
                callbacks=[_Reporter(progress)],
            )
            self._run(trainer)

    def reinforce(
        self,
        dataset: TextDataset,
        updates: int,
        groups: int,
        samples: int,
        rate: float,
        kl: float,
        seed: int,
        progress: Progress,
    ) -> None:
        """Train by GRPO on the dataset's prompts and rewards, anchored to the model as it is now.

        Args:
            dataset: What it is trained on.
            updates: How many updates are made.
            groups: How many prompts each update has.
            samples: How many completions are sampled for each prompt.
            rate: Adam's largest step size.
            kl: The weight of the KL divergence to the anchor.
            seed: Seeds the trainer.
            progress: Is told the updates so far.
        """

        def reward(completion_ids: list[list[int]], prompt_index: list[int], **others: object) -> list[float]:
            return dataset.rewards(prompt_index, [self.decode(tokens) for tokens in completion_ids])

        # A dataset with too few prompts for one update is repeated.
        repeats = math.ceil(groups / len(dataset.prompts))
        indices = list(range(len(dataset.prompts))) * repeats
        with tempfile.TemporaryDirectory() as folder, _quiet():
            # TRL loads its reference model from where the model says it came from, which would be the one before SFT.
            self.network.save_pretrained(folder)
            self.network.config._name_or_path = folder
            arguments = trl.GRPOConfig(
                **self._arguments(folder, updates, groups * samples, rate, seed),
                beta=kl,
                num_generations=samples,
                max_completion_length=dataset.most_tokens,
                disable_dropout=True,
            )
            trainer = trl.GRPOTrainer(
                self.network,
                reward,
                arguments,
                train_dataset=_table(prompt=dataset.prompts * repeats, prompt_index=indices),
                processing_class=self.tokeniser,
                callbacks=[_Reporter(progress)],
            )
            self._run(trainer)

    def _arguments(self, folder: str, updates: int, batch: int, rate: float, seed: int) -> dict[str, Any]:
        """The training arguments that both phases share."""
        on_cpu = self.device == "cpu"
        return {
            "output_dir": folder,
            "max_steps": updates,
            "per_device_train_batch_size": batch,
            "learning_rate": rate,
            "warmup_steps": updates // _UPDATES_PER_WARM_UP_STEP,
            "seed": seed,
            "use_cpu": on_cpu,
            "bf16": False,
            "pad_to_multiple_of": None,
            "dataloader_pin_memory": not on_cpu,
            "save_strategy": "no",
            "logging_strategy": "no",
            "report_to": "none",
            "disable_tqdm": True,
        }

    def _run(self, trainer: transformers.Trainer) -> None:
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
        self.network = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)
        self.network.zero_grad()
        # The trainer leaves closures over this network in it, with which it could be neither copied nor pickled.
        vars(self.network).pop("forward", None)
        self.network.disable_input_require_grads()
        # GRPO adds that hook again after each generation, and the call above removes only the latest.
        self.network.get_input_embeddings()._forward_hooks.clear()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Save it in Hugging Face's own layout, so that the folder can be named as a model."""
        with _quiet():
            self.network.save_pretrained(folder)
            self.tokeniser.save_pretrained(folder)
