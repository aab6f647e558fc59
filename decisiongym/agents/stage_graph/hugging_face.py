"""A Hugging Face causal language model, trained with TRL."""

import copy
import itertools
import logging
import math
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # TRL reports each trainer that is built.
import datasets
import peft
import pyarrow
import torch
import transformers
import trl
from transformers.pytorch_utils import Conv1D

from decisiongym.agents.stage_graph.dataset import Completion, TextDataset
from decisiongym.agents.stage_graph.trl_arguments import GRPOArguments, SFTArguments
from decisiongym.core.errors import InputError
from decisiongym.core.io.files import check_unicode_path
from decisiongym.core.records import digest

_PROMPTS_AT_ONCE = 64
_UPDATES_PER_WARM_UP_STEP = 20
_ANCHOR_ADAPTER = "ref"  # What TRL calls its frozen copy of the adapters.
# By default TRL spreads its anchor over every GPU, and a model on a GPU fetches compiled kernels from the Hub.
_LOADING = {"device_map": None, "use_kernels": False}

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
    trl_log = logging.getLogger("trl")
    trl_verbosity = trl_log.level
    had_model_bars = transformers.logging.is_progress_bar_enabled()
    had_data_bars = datasets.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()
    trl_log.setLevel(logging.ERROR)
    transformers.logging.disable_progress_bar()
    datasets.disable_progress_bars()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        trl_log.setLevel(trl_verbosity)
        if had_model_bars:
            transformers.logging.enable_progress_bar()
        if had_data_bars:
            datasets.enable_progress_bars()


@contextmanager
def _without_float16(network: torch.nn.Module) -> Iterator[None]:
    """Hold the trained float16 weights in float32 for a while, since Adam's squared gradients underflow in float16."""
    narrow = [weight for weight in network.parameters() if weight.requires_grad and weight.dtype == torch.float16]
    for weight in narrow:
        weight.data = weight.data.float()
    try:
        yield
    finally:
        for weight in narrow:
            weight.data = weight.data.half()


def _table(**columns: Sequence[object]) -> datasets.Dataset:
    """Build a trainer's data, with our own fingerprint, since computing one crashes some releases of ``datasets``."""
    return datasets.Dataset(pyarrow.table(columns), fingerprint=digest(columns)[:16])


class CausalModel:
    """A pretrained causal language model and its tokeniser.

    Args:
        name: The model's name on Hugging Face, or its folder.
        device: The PyTorch device that it runs on.
        dtype: The name of the type of its weights.

    Raises:
        InputError: The model cannot be loaded, or has no end token.
    """

    def __init__(self, name: str, device: str, dtype: str = "float32") -> None:
        check_unicode_path(name, "Transformers")
        try:
            with _quiet():
                self.tokeniser = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
                self.network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype, **_LOADING)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load the causal model {name!r}: {str(error).splitlines()[0]}") from None
        if hasattr(self.network, "peft_config"):
            raise InputError(f"{name!r} holds only adapters: merge them into their model, and name that")
        declared = self.network.generation_config.eos_token_id
        declared = [declared] if isinstance(declared, int) else list(declared or ())
        if self.tokeniser.eos_token is None and declared:
            self.tokeniser.eos_token = self.tokeniser.convert_ids_to_tokens(declared[0])
        if self.tokeniser.eos_token is None:
            raise InputError(f"the model {name!r} has no end-of-text token, so it cannot say STOP")
        if self.tokeniser.pad_token is None:
            self.tokeniser.pad_token = self.tokeniser.eos_token
        self.end_tokens = sorted({self.tokeniser.eos_token_id, *declared})
        """The tokens at which generation stops. A chat model has one for the end of a turn, too."""
        self.device = device
        self.network.to(device)

    def add_adapters(self, rank: int, alpha: float) -> None:
        """Freeze the model, and give each linear layer but the output a LoRA adapter, which is in float32."""
        is_transposed = any(isinstance(layer, Conv1D) for layer in self.network.modules())  # As in GPT-2.
        config = peft.LoraConfig(
            task_type="CAUSAL_LM", r=rank, lora_alpha=alpha, target_modules="all-linear", fan_in_fan_out=is_transposed
        )
        self.network = peft.get_peft_model(self.network, config)

    @property
    def has_adapters(self) -> bool:
        """Whether ``add_adapters`` was called."""
        return isinstance(self.network, peft.PeftModel)

    def learned(self) -> torch.nn.Module:
        """Give a module of all that training changes: the adapters if there are any, and else the whole network."""
        if not self.has_adapters:
            return self.network
        adapters = torch.nn.ParameterDict()
        for name, weight in self.network.named_parameters():
            if weight.requires_grad:
                adapters[name.replace(".", "/")] = weight
        return adapters

    def decode(self, tokens: Sequence[int]) -> Completion:
        """Give the text before the first end token, and whether there was one. Decoding alone would hide that."""
        text_tokens = list(itertools.takewhile(lambda token: token not in self.end_tokens, tokens))
        return Completion(self.tokeniser.decode(text_tokens), ended=len(text_tokens) < len(tokens))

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
            eos_token_id=self.end_tokens,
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
        with self._training() as folder:
            trainer = trl.SFTTrainer(
                self.network,
                SFTArguments(**self._arguments(folder, updates, batch, rate, seed)),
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
        with self._training() as folder:
            if not self.has_adapters:
                # TRL loads its anchor from where the model says it came from, which would be the one before SFT.
                self.network.save_pretrained(folder)
                self.network.config._name_or_path = folder
            arguments = GRPOArguments(
                **self._arguments(folder, updates, groups * samples, rate, seed),
                beta=kl,
                num_generations=samples,
                max_completion_length=dataset.most_tokens,
                disable_dropout=True,
                model_init_kwargs=dict(_LOADING),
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

    @contextmanager
    def _training(self) -> Iterator[str]:
        """Set up what both phases need, and yield a folder for the trainer."""
        # TRL's own kernels run on whichever GPU is the current one.
        on_own_gpu = torch.cuda.device_of(next(self.network.parameters()))
        with tempfile.TemporaryDirectory() as folder, _quiet(), on_own_gpu, _without_float16(self.network):
            try:
                yield folder
            finally:
                if self.has_adapters and _ANCHOR_ADAPTER in self.network.peft_config:
                    self.network.delete_adapter(_ANCHOR_ADAPTER)

    def _arguments(self, folder: str, updates: int, batch: int, rate: float, seed: int) -> dict[str, Any]:
        """The training arguments that both phases share."""
        return {
            "device": torch.device(self.device),
            "output_dir": folder,
            "max_steps": updates,
            "per_device_train_batch_size": batch,
            "learning_rate": rate,
            "warmup_steps": updates // _UPDATES_PER_WARM_UP_STEP,
            "seed": seed,
            "bf16": False,
            "pad_to_multiple_of": None,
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
        if self.has_adapters:
            vars(self.network.get_base_model()).pop("forward", None)
        self.network.disable_input_require_grads()
        # GRPO adds that hook again after each generation, and the call above removes only the latest.
        self.network.get_input_embeddings()._forward_hooks.clear()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Save it in Hugging Face's own layout, with any adapters merged in, so that the folder names a model."""
        network = self.network
        if self.has_adapters:
            network = copy.deepcopy(self.network.cpu()).merge_and_unload()  # The GPU may have no room for a copy.
            self.network.to(self.device)
        with _quiet():
            network.save_pretrained(folder)
            self.tokeniser.save_pretrained(folder)
