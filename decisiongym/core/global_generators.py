"""Keeping code that uses the global random generators repeatable, and its callers undisturbed."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


@contextmanager
def seeded_globals(seed: int, one_thread: bool = True) -> Iterator[None]:
    """Seed ``random``, NumPy and, if it is loaded, torch; put all three back afterwards.

    With ``one_thread`` torch runs on one inside, because its sums repeat bit for bit only then.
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
            torch.manual_seed(seed)
            if one_thread:
                torch.set_num_threads(1)
        yield
