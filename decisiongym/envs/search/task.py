"""``VerifySearch-v0``, after the abstract of Dughmi, Haghifam and Kalayci (2026)."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from pydantic import Field, SkipValidation

from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, option
from decisiongym.core.reference import Reference
from decisiongym.core.task import Form, Rules, Task, TaskOptions, View
from decisiongym.envs.search import informed, rules
from decisiongym.envs.search.candidates import LARGEST_SCORE, Candidates, candidates_of, read_candidates

_Cost = Annotated[float, Field(ge=1e-6, le=1e9)]
_Ceiling = Annotated[float, Field(ge=1e-9, le=1)]
_Sharpness = Annotated[float, Field(ge=0, le=1e6)]

_QUADRATURE_NODES = 48
_STEPS_FILMED_IN_FULL = 64


@dataclass(frozen=True)
class SearchOptions(TaskOptions):
    """The options of search with a costly verifier."""

    observation: str = option("scores", "The observation form: `scores`, or the privileged `state`.")
    generate_cost: _Cost = option(1.0, "What generating a candidate costs.")
    verify_cost: _Cost = option(10.0, "What verifying a candidate costs.")
    ceiling: tuple[_Ceiling, _Ceiling] | _Ceiling = option(
        (0.05, 1.0), "The range from which each episode draws c log-uniformly, or its one value."
    )
    sharpness: tuple[_Sharpness, _Sharpness] | _Sharpness = option((1.0, 32.0), "Likewise for κ.")
    candidates: SkipValidation[str | os.PathLike | Mapping[str, Any] | None] = option(
        None,
        "Your own candidates: a CSV file with the columns `prompt`, `score` and `passed`, or a dict of those. An "
        "episode then draws a prompt, and generates from its rows with replacement.",
    )
    horizon: Count = option(20_000, "The number of steps after which an episode is truncated.")


class VerifySearch(Task[SearchOptions]):
    """Find a candidate that passes at the least cost, when scores are cheap and verifying is dear.

    Observation:
        The form `scores` has seven numbers: log(1 + count) of the generated and of the verified candidates, the best
        unverified score, 1 if there is none, the mean and the standard deviation of all scores, and the last score
        that failed. A score that does not exist yet is 0. The privileged `state` adds c, κ and the best candidate's
        quantile u. With `candidates`, that one's fitted chance and the prompt's informed cost replace c and κ.

    Actions:
        0 generates a candidate. 1 verifies the best unverified one, and generates if there is none, when it is
        also masked. 2 empties the pool and generates one. The pool keeps the best 1,024.

    Reward:
        Minus the step's cost.

    Ending:
        The episode terminates when a verified candidate passes, which one at the quantile u does with the chance
        c·u^κ. It is truncated after `horizon` steps.

    Verified:
        The informed cost is tested against stored values and a scan over thresholds, and the sampled costs of the
        informed searcher and of verifying everything against their closed forms. The pool is tested against a list.

    Departures:
        Only the abstract and a summary of Dughmi, Haghifam and Kalayci (2026) were available. The costs are theirs.
        The synthetic prompts, the observation and the informed searcher's equation are ours.
    """

    setting = "search"
    info_fields = ("cost", "solved")
    frames_per_second = 6

    def prepare(self) -> None:
        options = self.options
        self.horizon = options.horizon
        self.action_space = spaces.Discrete(3)
        self.costs = informed.Costs(options.generate_cost, options.verify_cost)
        self._ceiling_range = _as_range("ceiling", options.ceiling)
        self._sharpness_range = _as_range("sharpness", options.sharpness)
        self._candidates = self._load_candidates(options.candidates)

    def _load_candidates(self, source: object) -> Candidates | None:
        if source is None:
            return None
        if isinstance(source, str | os.PathLike):
            candidates = read_candidates(source)
        elif isinstance(source, Mapping):
            candidates = candidates_of(source)
        else:
            raise InputError(f"candidates is a CSV file or a dict of columns, not {source!r:.60}")
        self.loaded["candidates"] = candidates.to_columns()
        return candidates

    @property
    def has_own_candidates(self) -> bool:
        """Whether the candidates are a user's, and not synthetic."""
        return self._candidates is not None

    @functools.cached_property
    def _params(self) -> rules.SearchParams:
        if self._candidates is None:
            table = (np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.uint8), np.zeros(0), np.zeros(0))
        else:
            start, scores, passed = self._candidates
            chances = informed.fitted_chances(self._candidates)
            table = (start, scores, passed, chances, informed.cost_on_prompts(self.costs, start, chances))
        return rules.SearchParams(*self.costs, self._ceiling_range, self._sharpness_range, *table)

    @functools.cached_property
    def rules(self) -> Rules:
        return Rules(rules.SearchLane.dtype(), self._params, rules.reset, rules.step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        def numbers(count: int) -> spaces.Box:
            return spaces.Box(-LARGEST_SCORE, LARGEST_SCORE, (count,), np.float32)

        return {
            "scores": Form(numbers(rules.LAST_FAILED_SCORE + 1), rules.observe_scores),
            "state": Form(numbers(rules.BEST_QUANTILE + 1), rules.observe_state, privileged=True),
        }

    def action_masks(self, states: np.ndarray) -> np.ndarray:
        masks = np.ones((len(states), 3), bool)
        masks[:, rules.VERIFY] = states["pool_size"] > 0
        return masks

    def informed_costs(self, states: np.ndarray) -> np.ndarray:
        """For each lane's prompt, the expected cost of a searcher who knows every candidate's chance."""
        if self._candidates is None:
            return informed.cost_on_curves(self.costs, states["ceiling"], states["sharpness"])
        return self._params.informed_costs[states["prompt"]]

    def exhaustive_costs(self, states: np.ndarray) -> np.ndarray:
        """For each lane's prompt, the expected cost of verifying every candidate as it comes."""
        if self._candidates is None:
            return self.costs.of_verifying_everything(states["ceiling"] / (states["sharpness"] + 1))
        start, _, passed = self._candidates
        mean_chances = np.add.reduceat(passed, start[:-1], dtype=np.int64) / np.diff(start)
        return self.costs.of_verifying_everything(mean_chances[states["prompt"]])

    def reference(self) -> Reference:
        if self._candidates is not None:
            how = "The expected cost of a searcher who knows each prompt's isotonic fit of passing to the score."
            return Reference(-float(self._params.informed_costs.mean()), "best-known", how)
        # Gauss-Legendre quadrature over the logarithms of c and κ.
        nodes, weights = np.polynomial.legendre.leggauss(_QUADRATURE_NODES)
        ceilings, sharpnesses = (
            low ** ((1 - nodes) / 2) * high ** ((1 + nodes) / 2)
            for low, high in (self._ceiling_range, self._sharpness_range)
        )
        costs = informed.cost_on_curves(self.costs, ceilings[:, None], sharpnesses)
        how = "The expected cost of a searcher who knows every candidate's chance of passing."
        return Reference(-float(weights @ costs @ weights / 4), "bound", how)

    def is_filmed(self, step: int) -> bool:
        """A rollout draws the first steps, and then half as many each time that their number doubles."""
        stride = 1 << (step // _STEPS_FILMED_IN_FULL).bit_length()
        return step % stride == 0

    def view(self) -> View:
        from decisiongym.envs.search.view import SearchView

        return SearchView(self.costs, self.informed_costs)


def _as_range(name: str, given: tuple[float, float] | float) -> tuple[float, float]:
    low, high = given if isinstance(given, tuple) else (given, given)
    if low > high or low == 0 < high:
        raise InputError(f"{name} = {given}: a range goes from a number above 0 to one that is no smaller")
    return low, high
