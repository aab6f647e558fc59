"""Searching an agent's settings with Optuna."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from decisiongym.core.errors import InputError, require_extra
from decisiongym.core.limits import SmallCount
from decisiongym.core.options import checked, is_integer, parse

if TYPE_CHECKING:
    import optuna

DEFAULT_TRIALS = 20
_MOST_RANDOM_TRIALS = 10  # The sampler draws its first trials at random: half of them, up to this many.


@dataclass(frozen=True)
class Range:
    """The numbers from ``low`` to ``high``: whole numbers if both ends are, and on a log scale with ``log``."""

    low: int | float | None = None
    high: int | float | None = None
    log: bool = False


Domain = Range | list[Any]
"""The values that a setting may take: a range, or a list of choices."""


class ScoredSettings(NamedTuple):
    """The outcome of one trial."""

    settings: dict[str, Any]
    score: float


@dataclass(frozen=True)
class Search:
    """The settings to search, and how many combinations of them to try."""

    space: dict[str, Domain]
    trials: int

    def extremes(self) -> list[dict[str, Any]]:
        """Combinations to check beforehand: each choice and each end of a range, with the other settings' first."""
        candidates = {
            name: [domain.low, domain.high] if isinstance(domain, Range) else domain
            for name, domain in self.space.items()
        }
        first = {name: values[0] for name, values in candidates.items()}
        return [first | {name: value} for name, values in candidates.items() for value in values]

    def run(self, objective: Callable[[dict[str, Any], int], float], seed: int) -> list[ScoredSettings]:
        """Run the trials one after another, and return them in that order.

        Args:
            objective: Gives the score for a trial's settings and its number. It is -inf for a trial that failed.
            seed: Seeds the sampler.
        """
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        random_trials = min(_MOST_RANDOM_TRIALS, max(self.trials // 2, 1))
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=random_trials)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        outcomes = []
        for number in range(self.trials):
            trial = study.ask()
            settings = {name: _suggest(trial, name, domain) for name, domain in self.space.items()}
            score = objective(settings, number)
            study.tell(trial, score)
            outcomes.append(ScoredSettings(settings, score))
        return outcomes

    def to_record(self) -> dict[str, Any]:
        """The search as an experiment file gives it."""
        space = {name: vars(domain) if isinstance(domain, Range) else domain for name, domain in self.space.items()}
        return {"space": space, "trials": self.trials}


def _suggest(trial: "optuna.Trial", name: str, domain: Domain) -> object:
    if not isinstance(domain, Range):
        # Optuna chooses an index, since its own choices may only be plain values.
        return domain[trial.suggest_categorical(name, range(len(domain)))]
    if is_integer(domain.low) and is_integer(domain.high):
        return trial.suggest_int(name, domain.low, domain.high, log=domain.log)
    return trial.suggest_float(name, domain.low, domain.high, log=domain.log)


def parse_search(space: object, trials: object) -> Search:
    """Check the ``search`` and ``trials`` of an agent entry. ``trials`` is None where the entry has none."""
    require_extra("tune", "an agent's search")
    if not isinstance(space, Mapping) or not space:
        raise InputError(
            f"search is a table of settings, each a list of choices or {{low, high, log}}, not {space!r:.60}"
        )
    domains = {name: _parse_domain(name, value) for name, value in space.items()}
    return Search(domains, checked(SmallCount, DEFAULT_TRIALS if trials is None else trials, "trials"))


def _parse_domain(name: str, value: object) -> Domain:
    if isinstance(value, list | tuple) and value:
        return list(value)
    if not isinstance(value, Mapping):
        raise InputError(f"search: {name} is a list of choices or {{low, high, log}}, not {value!r:.60}")
    span = parse(Range, value, f"search: {name}")
    if span.low is None or span.high is None or span.low >= span.high or (span.log and span.low <= 0):
        raise InputError(f"search: {name} needs a low below its high, and with log above 0")
    return span
