"""Sharing out the candidates that passed among the splits. The held-out ones are as unlike each other as can be."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.agents.population.trainers import Pair
from decisiongym.core.events import Bias
from decisiongym.core.records import digest
from decisiongym.experiments.pools.trials import Trial

_RIDGE = 1e-3  # Keeps the determinant above 0 where there are more members than events.
_MOST_HELD_OUT_SHARE = 0.6


class Candidate(NamedTuple):
    """A trained partner, at the end of its training or at a checkpoint."""

    label: str
    seed: int
    """Of its training, which the members of a group share."""
    bias: Bias
    is_checkpoint: bool
    pair: Pair
    trial: Trial

    @property
    def family(self) -> str:
        """Candidates of one family stay in one split: those with one bias, or with none, those of one seed."""
        return digest(self.bias) if self.bias else str(self.seed)


def most_diverse(descriptions: np.ndarray) -> list[int]:
    """Order the rows so that each adds most to the determinant of the Gram matrix of those before it (ZSC-Eval).

    Each column is first divided by its greatest size.
    """
    largest = np.abs(descriptions).max(axis=0)
    scaled = descriptions / np.where(largest > 0, largest, 1)
    gram = scaled @ scaled.T + _RIDGE * np.eye(len(scaled))
    order: list[int] = []
    left = list(range(len(scaled)))
    while left:
        # What is left of the diagonal is the factor by which each row would multiply the determinant.
        best = max(left, key=lambda row: gram[row, row])
        order.append(best)
        left.remove(best)
        gram = gram - np.outer(gram[:, best], gram[best]) / gram[best, best]
    return order


def split_up(passed: Sequence[Candidate], test: int, validation: int, train: int) -> dict[str, list[Candidate]]:
    """Choose the test members, then the validation members, and leave the other families to training.

    Where few passed, the held-out splits shrink so that they take no more than 60% of them. A split may come out
    empty. Where some candidates have a bias, those without one are never held out, since they share the empty bias.
    """
    finished = [candidate for candidate in passed if not candidate.is_checkpoint]
    shrinkage = min(_MOST_HELD_OUT_SHARE * len(finished) / (test + validation), 1)
    eligible = [candidate for candidate in finished if candidate.bias] or finished
    splits: dict[str, list[Candidate]] = {}
    taken: set[str] = set()
    for split, wanted in (("test", test), ("validation", validation)):
        free = [candidate for candidate in eligible if candidate.family not in taken]
        splits[split] = _choose(free, max(round(wanted * shrinkage), 1))
        taken |= {candidate.family for candidate in splits[split]}
    training = [candidate for candidate in passed if candidate.family not in taken]
    training.sort(key=lambda candidate: candidate.is_checkpoint)  # Checkpoints are the first to be left out.
    return {"train": training[:train], "validation": splits["validation"], "test": splits["test"]}


def _choose(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """Take the most diverse candidates, each with the rest of its family, until there are ``count``."""
    if not candidates:
        return []
    order = most_diverse(np.array([candidate.trial.response_events for candidate in candidates]))
    families = list(dict.fromkeys(candidates[index].family for index in order))
    by_family = sorted(order, key=lambda index: families.index(candidates[index].family))
    return [candidates[index] for index in sorted(by_family[:count])]
