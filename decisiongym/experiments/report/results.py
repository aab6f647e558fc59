"""The results in one environment, and what follows from them."""

import functools
import itertools
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from decisiongym.core.reference import Reference
from decisiongym.evaluation.scoring import evaluation_class
from decisiongym.evaluation.statistics import (
    SIGNIFICANCE,
    UNBOUNDED,
    Estimate,
    Range,
    Strata,
    estimate,
    holm_adjusted,
    paired_p_value,
    probability_of_improvement,
)
from decisiongym.experiments.execution.records import CrossPlayResult, EnvManifest, RunResult, TuningResult

_KINDS_FROM_STRONGEST = ("optimum", "bound", "best-known")
_LEAST_RELATIVE_SCALE = 1e-6
_LEAST_SCALE_IN_STANDARD_ERRORS = 3
_MOST_AGENTS_IN_ALL_PAIRS = 20

Pair = tuple[str, str]
"""Two agents' labels or roles. The one that is ranked higher comes first."""


class Scale(NamedTuple):
    """The two ends between which the scores on one task are normalised."""

    reference: Reference | None
    random: float
    """The score of random play."""
    noise: float = 0.0
    """The sampling error of that score, as a standard error."""

    def normalised(self, score: float) -> float | None:
        """The score with random play at 0 and the reference at 1. None unless the reference is clearly the higher."""
        if self.reference is None:
            return None
        width = self.reference.value - self.random
        rounding = _LEAST_RELATIVE_SCALE * max(abs(self.random), 1)
        if width <= max(rounding, _LEAST_SCALE_IN_STANDARD_ERRORS * self.noise):
            return None
        return (score - self.random) / width


@dataclass(frozen=True)
class AgentResults:
    """The results of one agent in one environment."""

    label: str
    settings: dict[str, Any]
    runs: dict[int, RunResult]
    """The finished runs, by seed."""
    tuning: TuningResult | None = None
    """The result of its search, if it had one."""
    failed_seeds: tuple[int, ...] = ()

    def values(self, metric: str) -> dict[int, float]:
        """A metric by seed, for the seeds where it is defined."""
        found = {seed: run["metrics"].get(metric, math.nan) for seed, run in self.runs.items()}
        return {seed: value for seed, value in found.items() if math.isfinite(value)}

    def estimate(self, metric: str = "score", within: Range = UNBOUNDED) -> Estimate | None:
        """A metric's mean and interval over the seeds, or None if no run has it."""
        values = list(self.values(metric).values())
        return estimate(values, within) if values else None

    @property
    def privileged(self) -> bool:
        """Whether it used what the problem hides."""
        return any(run.get("privileged") for run in self.runs.values())

    @property
    def uses_model(self) -> bool:
        """Whether it planned with the task's model."""
        return any(run.get("uses_model") for run in self.runs.values())

    @property
    def was_resumed(self) -> bool:
        """Whether a run went on from a checkpoint."""
        return any(run.get("resumed_from") for run in self.runs.values())

    @property
    def is_exact(self) -> bool:
        """Whether its score was computed rather than sampled, and is the same for every seed."""
        scores = set(self.values("score").values())
        return len(scores) == 1 and any(run.get("exact") for run in self.runs.values())

    @property
    def notes(self) -> dict[str, list[int]]:
        """Each note that the agent left, with the seeds of the runs that left it."""
        seeds_by_note: dict[str, list[int]] = {}
        for seed, run in self.runs.items():
            if run.get("note"):
                seeds_by_note.setdefault(run["note"], []).append(seed)
        return seeds_by_note

    @property
    def warnings(self) -> dict[str, list[int]]:
        """Each sentence on what its score does not show, with the seeds of the runs that it holds for."""
        seeds_by_warning: dict[str, list[int]] = {}
        for seed, run in self.runs.items():
            for warning in run.get("warnings", ()):
                seeds_by_warning.setdefault(warning, []).append(seed)
        return seeds_by_warning

    @property
    def animated_run(self) -> RunResult | None:
        """The run that drew an episode, if any."""
        return next((run for run in self.runs.values() if run.get("animation")), None)

    @property
    def mean_steps(self) -> float:
        """The steps that a run learned for."""
        return sum(run["steps"] for run in self.runs.values()) / max(len(self.runs), 1)

    @property
    def mean_learning_seconds(self) -> float:
        """The time that a run learned for."""
        return sum(run["learning_seconds"] for run in self.runs.values()) / max(len(self.runs), 1)


@dataclass(frozen=True)
class EnvResults:
    """The results of all agents in one environment."""

    manifest: EnvManifest
    scales: dict[int, Scale]
    """The scale of each seed's task. It is empty if the job of a reference failed."""
    agents: list[AgentResults]
    cross_play: CrossPlayResult | None = None
    curve_split: str = "validation"
    """The split on which the learning curves were scored."""

    @property
    def name(self) -> str:
        """What the experiment calls the environment."""
        return self.manifest["name"]

    @property
    def left_out(self) -> dict[str, str]:
        """The labels of agents that could not run, each with the extra that it needs."""
        return self.manifest.get("left_out", {})

    @functools.cached_property
    def _references(self) -> dict[int, Reference]:
        """Each seed's reference. It is empty unless every seed has one."""
        references = {seed: scale.reference for seed, scale in self.scales.items() if scale.reference}
        return references if len(references) == len(self.scales) else {}

    @functools.cached_property
    def reference(self) -> Reference | None:
        """The reference. Where each seed has a task of its own, it is their mean."""
        return _mean_reference(list(self._references.values()))

    def reference_of(self, agent: AgentResults) -> Reference | None:
        """The reference of the tasks on which this agent's runs finished."""
        return _mean_reference([self._references[seed] for seed in agent.runs if seed in self._references])

    @functools.cached_property
    def scaled_seeds(self) -> list[int]:
        """The seeds whose scores can be normalised."""
        return [seed for seed in self._references if self.scales[seed].normalised(0) is not None]

    @property
    def has_scale(self) -> bool:
        """Whether any of its scores can be normalised."""
        return bool(self.scaled_seeds)

    def normalised_scores(self, agent: AgentResults) -> list[float]:
        """The agent's scores, each on the scale of its own seed's task. A seed with no scale is left out."""
        scores = agent.values("score")
        normalised = [self.scales[seed].normalised(scores[seed]) for seed in self.scaled_seeds if seed in scores]
        return [score for score in normalised if score is not None]

    def comparable_scores(self, agent: AgentResults) -> list[float]:
        """The agent's scores in the units that best compare across seeds: normalised, if there is a scale."""
        return self.normalised_scores(agent) if self.has_scale else list(agent.values("score").values())

    def range_of(self, metric: str) -> Range:
        """The least and the greatest value that a metric can take on any seed's task."""
        evaluation = evaluation_class(self.manifest["setting"])
        references: Iterable[Reference | None] = self._references.values() or [None]
        leasts, greatests = zip(*(evaluation.range_of(metric, reference) for reference in references), strict=True)
        return min(leasts), max(greatests)

    def score_of(self, agent: AgentResults) -> Estimate | None:
        """The agent's mean score, or None if no run finished.

        The interval stays in the score's range, and below an optimum or a bound that holds for this agent.
        """
        least, greatest = self.range_of("score")
        reference = self.reference
        is_one_value = len({each.value for each in self._references.values()}) == 1
        if reference and reference.kind != "best-known" and is_one_value and not agent.privileged:
            best = max(agent.values("score").values(), default=-math.inf)
            if best <= reference.value or math.isclose(best, reference.value):
                greatest = min(greatest, reference.value)
        return agent.estimate("score", (least, greatest))

    def by_role(self) -> dict[str, AgentResults]:
        """Its agents as the summary across environments knows them: by their roles, or with none by their labels."""
        by_label = {agent.label: agent for agent in self.agents}
        roles = self.manifest.get("roles")
        if not roles:
            return by_label
        return {role: by_label[label] for role, label in roles.items() if label in by_label}

    def ranked(self) -> list[AgentResults]:
        """Its agents with the best score first, and those with no finished run last."""

        def rank(agent: AgentResults) -> float:
            score = agent.estimate()
            return -score.mean if score else math.inf

        return sorted(self.agents, key=rank)

    def leaders(self) -> list[AgentResults]:
        """The best agent that was trained and the best that was not, the better first. Neither is privileged."""
        by_training: dict[bool, AgentResults] = {}
        for agent in self.ranked():
            if self.normalised_scores(agent) and not agent.privileged:
                by_training.setdefault(agent.mean_steps > 0, agent)
        return list(by_training.values())

    @functools.cached_property
    def p_values(self) -> dict[Pair, float]:
        """The p-value of each pair of agents whose scores are not the same, after Holm's correction.

        The correction is for all pairs, and not only for neighbours, since the scores decide who is a neighbour.
        """
        scores = {agent.label: agent.values("score") for agent in self.ranked() if agent.runs}
        tests = {pair: paired_p_value(scores[pair[0]], scores[pair[1]]) for pair in itertools.combinations(scores, 2)}
        p_values = {pair: p_value for pair, p_value in tests.items() if p_value is not None}
        return dict(zip(p_values, holm_adjusted(list(p_values.values())), strict=True))

    def undecided(self) -> list[Pair]:
        """The labels of neighbours in the ranking whose order these seeds do not settle."""
        neighbours = itertools.pairwise(agent.label for agent in self.ranked())
        return [pair for pair in neighbours if pair in self.p_values and self.p_values[pair] >= SIGNIFICANCE]

    @functools.cached_property
    def improvements(self) -> dict[Pair, Estimate]:
        """The probability that a run of one agent beats a run of another."""
        scores = {agent.label: self.comparable_scores(agent) for agent in self.ranked()}
        return improvements_among({label: [runs] for label, runs in scores.items() if runs})


def improvements_among(ranked: Mapping[str, Strata]) -> dict[Pair, Estimate]:
    """The probability of improvement of each agent on each later one, or among very many on the next alone."""
    are_few = len(ranked) <= _MOST_AGENTS_IN_ALL_PAIRS
    pairs = itertools.combinations(ranked, 2) if are_few else itertools.pairwise(ranked)
    return {(first, second): probability_of_improvement(ranked[first], ranked[second]) for first, second in pairs}


def _mean_reference(references: Sequence[Reference]) -> Reference | None:
    """The mean of several tasks' references, which is of the weakest kind among them. None if there are none."""
    if not references:
        return None
    weakest = max(references, key=lambda reference: _KINDS_FROM_STRONGEST.index(reference.kind))
    values = [reference.value for reference in references]
    if len(set(values)) == 1:
        return weakest
    how = f"The mean over the seeds' tasks. For one of them: {weakest.how}"
    return weakest._replace(value=statistics.fmean(values), how=how)
