"""Keeping code that uses the global random generators repeatable, and its callers undisturbed."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np


@contextmanager
def seeded_globals(seed: int, one_thread: bool = True, start_gpus: bool = False) -> Iterator[None]:
    """Seed ``random``, NumPy and, if it is loaded, torch on the CPU and on the GPUs; put all back afterwards.

    Args:
        seed: The seed of each generator.
        one_thread: Whether torch runs on one thread inside. Its sums repeat bit for bit only then.
        start_gpus: CUDA's generators can be read only once it has started, and a process that has started it cannot
            fork. So by default they are left alone until then. Give True where the code inside may start CUDA
            itself, or calls ``torch.manual_seed``, which would replace the seed that the caller has left for it.
    """
    with ExitStack() as afterwards:
        afterwards.callback(random.setstate, random.getstate())
        afterwards.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        torch = sys.modules.get("torch")
        if torch is not None:
            afterwards.callback(torch.set_rng_state, torch.get_rng_state())
            afterwards.callback(torch.set_num_threads, torch.get_num_threads())
            torch.default_generator.manual_seed(seed)
            _seed_gpus(seed, start_gpus, afterwards)
            if one_thread:
                torch.set_num_threads(1)
        yield


def _seed_gpus(seed: int, start: bool, afterwards: ExitStack) -> None:
    """Seed only those of torch's GPU generators that ``afterwards`` can put back."""
    import torch

    for backend in (torch.cuda, torch.xpu):
        if start and backend.is_available():
            with suppress(RuntimeError):  # A forked process cannot start it, and so cannot draw from it either.
                backend.init()
        if backend.is_initialized():
            afterwards.callback(backend.set_rng_state_all, backend.get_rng_state_all())
            backend.manual_seed_all(seed)
    if torch.backends.mps.is_available():
        afterwards.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        torch.mps.manual_seed(seed)
