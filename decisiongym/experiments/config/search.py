"""Searching an agent's settings with Optuna."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from decisiongym.core.errors import InputError, require_extra
from decisiongym.core.options import Count, checked, is_integer, parse

DEFAULT_TRIALS = 20


@dataclass(frozen=True)
class Range:
    """Of whole numbers if both ends are."""

    low: int | float | None = None
    high: int | float | None = None
    log: bool = False


@dataclass(frozen=True)
class Search:
    """For each setting a ``Range`` or a list of choices, and how many combinations to try."""

    space: dict[str, Any]
    trials: int

    def extremes(self) -> list[dict[str, Any]]:
        """Each choice and each end of a range, with the first of every other."""
        values = {name: [way.low, way.high] if isinstance(way, Range) else way for name, way in self.space.items()}
        first = {name: some[0] for name, some in values.items()}
        return [first | {name: value} for name, some in values.items() for value in some]

    def best(self, score: Callable[[dict[str, Any], int], float], seed: int) -> list[dict[str, Any]]:
        """Every trial's ``settings`` and ``score``, the best first. ``score`` is given them and the trial's number."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=min(10, max(self.trials // 2, 1)))
        study, tried = optuna.create_study(direction="maximize", sampler=sampler), []
        for number in range(self.trials):
            trial = study.ask()
            settings = {name: _suggest(trial, name, way) for name, way in self.space.items()}
            found = score(settings, number)
            tried.append({"settings": settings, "score": found if found == found else -float("inf")})
            study.tell(trial, tried[-1]["score"])
        return sorted(tried, key=lambda one: -one["score"])

    def to_record(self) -> dict[str, Any]:
        """As it was written."""
        space = {name: vars(way) if isinstance(way, Range) else way for name, way in self.space.items()}
        return {"space": space, "trials": self.trials}


def _suggest(trial: Any, name: str, way: Any) -> Any:
    if not isinstance(way, Range):  # By place, since Optuna's own choices may only be plain values.
        return way[trial.suggest_categorical(name, range(len(way)))]
    suggest = trial.suggest_int if is_integer(way.low) and is_integer(way.high) else trial.suggest_float
    return suggest(name, way.low, way.high, log=way.log)


def parse_search(space: Any, trials: Any) -> Search:
    """From an agent entry's ``search`` and ``trials``."""
    require_extra("tune", "an agent's search")
    if not isinstance(space, Mapping) or not space:
        raise InputError(
            f"search is a table of settings, each a list of choices or {{low, high, log}}, not {space!r:.60}"
        )
    ways: dict[str, Any] = {}
    for name, way in space.items():
        if isinstance(way, Mapping):
            ways[name] = span = parse(Range, way, f"search: {name}")
            if span.low is None or span.high is None or span.low >= span.high or (span.log and span.low <= 0):
                raise InputError(f"search: {name} needs a low below its high, and with log above 0")
        elif isinstance(way, list | tuple) and way:
            ways[name] = list(way)
        else:
            raise InputError(f"search: {name} is a list of choices or {{low, high, log}}, not {way!r:.60}")
    return Search(ways, checked(Count, DEFAULT_TRIALS if trials is None else trials, "trials"))
