"""The tables of a comparison as text, so that the terminal, the page and LaTeX show the same figures."""

import itertools
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from decisiongym.core.errors import how_to_install, listed
from decisiongym.evaluation.statistics import Estimate
from decisiongym.experiments.report.results import AgentResults, EnvResults, Pair
from decisiongym.experiments.report.summary import Summary

MISSING = "–"
PRIVILEGED = "privileged"
USES_THE_MODEL = "uses the model"

_SCORE_DIGITS = 4
_METRIC_DIGITS = 3
_NORMALISED_DECIMALS = 3
_PROBABILITY_DECIMALS = 2
_P_VALUE_DECIMALS = 3
_NEGLIGIBLE = 1e-6
_MOST_PAIRS_IN_BRIEF = 10


class Row(NamedTuple):
    """One agent's line of a table."""

    label: str
    tag: str
    """What a reader must know of the agent: ``PRIVILEGED``, ``USES_THE_MODEL`` or ""."""
    cells: list[str]


class Table(NamedTuple):
    """A table of scores. Its first heading stands over the rows' labels."""

    title: str
    caption: str
    headings: list[str]
    rows: list[Row]
    notes: list[str]
    warnings: Sequence[str] = ()
    """What the figures do not show, and a reader must know."""


def all_tables(summary: Summary) -> list[Table]:
    """Each environment's table, and then those that sum them up."""
    tables = [env_table(env) for env in summary.envs]
    summing_up = (leaders_table(summary), overall_table(summary), improvement_table(summary))
    return tables + [table for table in summing_up if table]


def env_table(env: EnvResults) -> Table:
    """The scores in one environment, the best first, with their gap to the reference."""
    decimals = _score_decimals(env)
    caption = f"{env.manifest['score_name']}."
    headings = ["Agent", "Seeds", "Score", "95% interval"]
    if env.reference:
        caption += f" {env.reference.kind.capitalize()}: {_fixed(env.reference.value, decimals)}."
        headings += [f"Gap to {env.reference.kind}", "Normalised"]
    headings += env.manifest["columns"].values()
    rows = []
    for agent in env.ranked():
        cells = _score_cells(env, agent, decimals)
        cells += [MISSING] * (len(headings) - 1 - len(cells))
        rows.append(Row(agent.label, _tag(agent), cells))
    return Table(env.name, caption, headings, rows, _env_notes(env), _env_warnings(env))


def _score_cells(env: EnvResults, agent: AgentResults, decimals: int) -> list[str]:
    """An agent's cells. One with no finished run has only the first."""
    cells = [str(len(agent.values("score")))]
    score = env.score_of(agent)
    if score is None:
        return cells
    cells.append(_fixed(score.mean, decimals))
    cells.append("exact" if agent.is_exact else _interval(score, decimals))
    reference = env.reference_of(agent)
    if reference:
        cells.append(_fixed(reference.value - score.mean, decimals))
        cells.append(_normalised_cell(env, agent))
    return cells + [_metric_cell(env, agent, metric) for metric in env.manifest["columns"]]


def _normalised_cell(env: EnvResults, agent: AgentResults) -> str:
    scores = env.normalised_scores(agent)
    return _fixed(statistics.fmean(scores), _NORMALISED_DECIMALS) if scores else MISSING


def _metric_cell(env: EnvResults, agent: AgentResults, metric: str) -> str:
    """A metric's mean, and unless it never varies its margin, to digits that suit the whole column.

    An interval that stops at the metric's range is not symmetric, so it is written out.
    """
    value = agent.estimate(metric, env.range_of(metric))
    if value is None:
        return MISSING
    column = [other.estimate(metric) for other in env.agents]
    largest = max(abs(entry.mean) for entry in column if entry)
    decimals = _decimals([largest], _METRIC_DIGITS)
    if value != agent.estimate(metric):
        return f"{_fixed(value.mean, decimals)} {_interval(value, decimals)}"
    if value.margin:
        return f"{_fixed(value.mean, decimals)} ± {_fixed(value.margin, decimals)}"
    return _fixed(value.mean, decimals)


def _env_warnings(env: EnvResults) -> list[str]:
    warnings = []
    for agent in env.agents:
        for warning, seeds in agent.warnings.items():
            warnings.append(f"Warning on {agent.label}{_which_runs(agent, seeds)}: {warning}")
    return warnings


def _env_notes(env: EnvResults) -> list[str]:
    notes = _agents_notes(env)
    notes += _scale_notes(env)
    notes += _tuning_notes(env)
    resumed = [agent.label for agent in env.agents if agent.was_resumed]
    if resumed:
        notes.append(f"Resumed from a checkpoint: {', '.join(resumed)}.")
    for extra in dict.fromkeys(env.left_out.values()):
        labels = ", ".join(label for label, needed in env.left_out.items() if needed == extra)
        notes.append(f"Left out, for lack of the {extra!r} extra: {labels}. {how_to_install(extra)}")
    undecided = [f"{better} and {worse}" for better, worse in env.undecided()]
    if undecided:
        notes.append(f"Too few seeds to tell apart: {'; '.join(undecided)}.{_correction(env)}")
    return notes


def _correction(env: EnvResults) -> str:
    count = len(env.p_values)
    return f" The tests have Holm's correction for {count:,} pairs." if count > 1 else ""


def _agents_notes(env: EnvResults) -> list[str]:
    """The agents' own notes, and their failures. A note that several have stands once."""
    labels_by_note: dict[str, list[str]] = {}
    for agent in env.agents:
        for note, seeds in agent.notes.items():
            labels_by_note.setdefault(f"{note}{_which_runs(agent, seeds)}", []).append(agent.label)
    notes = [
        f"{labels[0]} {note}." if len(labels) == 1 else f"{', '.join(labels)}: {note}."
        for note, labels in labels_by_note.items()
    ]
    for agent in env.agents:
        if agent.failed_seeds:
            notes.append(f"{agent.label} gave no result with {_seeds(agent.failed_seeds)}.")
    return notes


def _which_runs(agent: AgentResults, seeds: Sequence[int]) -> str:
    """The words that limit a remark to some of an agent's runs, or none if it holds for all."""
    return "" if len(seeds) == len(agent.runs) else f" ({_seeds(seeds)})"


def _seeds(seeds: Sequence[int]) -> str:
    noun = "seed" if len(seeds) == 1 else "seeds"
    return f"{noun} {listed(seeds)}"


def _scale_notes(env: EnvResults) -> list[str]:
    unscaled = sorted(env.scales.keys() - set(env.scaled_seeds))
    if not env.reference or not unscaled:
        return []
    cause = "the reference is not clearly above random play"
    if env.has_scale:
        return [f"The normalised scores leave out {_seeds(unscaled)}, where {cause}."]
    return [f"No score is normalised, since {cause}."]


def _tuning_notes(env: EnvResults) -> list[str]:
    budgets = [
        f"{agent.label}, {len(agent.tuning['trials'])} trials and {agent.tuning['steps']:,} steps"
        for agent in env.agents
        if agent.tuning
    ]
    if not budgets:
        return []
    note = f"Tuned on the validation split: {'; '.join(budgets)}."
    if len(budgets) < len(env.agents):
        note += " No other was."
    return [note, *(failures for agent in env.agents for failures in _failed_trials(agent))]


def _failed_trials(agent: AgentResults) -> list[str]:
    trials = agent.tuning["trials"] if agent.tuning else []
    errors = [trial["error"] for trial in trials if "error" in trial]
    if not errors:
        return []
    return [f"{len(errors)} of the trials of {agent.label} failed, one with “{errors[0]}”."]


def leaders_table(summary: Summary) -> Table | None:
    """How far each environment's leaders are from its reference, or None where the summary has no leaders."""
    if not summary.leaders:
        return None
    rows = []
    for env, agent in summary.leaders:
        decimals = _score_decimals(env)
        reference = env.reference_of(agent)
        assert reference is not None
        _, score, _, gap, normalised, *_ = _score_cells(env, agent, decimals)
        steps = f"{agent.mean_steps:,.0f}" if agent.mean_steps else MISSING
        kind = reference.kind.replace("-", " ")
        cells = [steps, score, _fixed(reference.value, decimals), kind, gap, normalised]
        rows.append(Row(f"{env.name}: {agent.label}", _tag(agent), cells))
    caption = (
        "In each environment, the best agent that was trained and the best that was not. "
        "A normalised score of 0 is random play, and 1 is the reference."
    )
    headings = ["Agent", "Training steps", "Score", "Reference", "Its kind", "Gap", "Normalised"]
    warned = [f"{agent.label} in {env.name}" for env, agent in summary.leaders if agent.warnings]
    return Table("Distance to the reference", caption, headings, rows, _unscaled_notes(summary), _pointer_to(warned))


def overall_table(summary: Summary) -> Table | None:
    """The normalised scores across environments, or None where no agent ran in several."""
    if not summary.overall:
        return None
    envs = summary.scaled_envs
    rows = []
    for role, score in summary.overall.items():
        agents = _agents_in_role(summary, role)
        cells = [_fixed(score.mean, _NORMALISED_DECIMALS), _interval(score, _NORMALISED_DECIMALS)]
        cells += [_normalised_cell(env, agent) for env, agent in zip(envs, agents, strict=True)]
        rows.append(Row(role, _common_tag(agents), cells))
    caption = "Normalised scores: 0 is random play and 1 the reference. IQM is the interquartile mean of all runs."
    headings = ["Agent", "IQM", "95% interval"] + [env.name for env in envs]
    warnings = _pooled_warnings(envs, summary.overall)
    return Table("Across environments", caption, headings, rows, _overall_notes(summary), warnings)


def improvement_table(summary: Summary) -> Table | None:
    """The probabilities of improvement over the whole comparison, or None where no two agents can be compared."""
    improvements = brief_improvements(summary)
    if not improvements:
        return None
    envs = summary.pooled_envs
    caption = "The chance that a run of the first agent beats a run of the second, with a tie as half"
    if len(envs) > 1:
        caption += f", averaged over {listed(env.name for env in envs)}"
        warnings = _pooled_warnings(envs, _ranking(improvements))
    else:
        warnings = _env_warnings(envs[0])
    rows = [_improvement_row(pair, probability) for pair, probability in improvements.items()]
    notes = []
    if len(improvements) < len(summary.improvements):
        notes.append("Only neighbours in the ranking are shown. The other pairs are in improvements.csv.")
    headings = ["Pair", "Probability", "95% interval"]
    return Table("Probability of improvement", f"{caption}.", headings, rows, notes, warnings)


def brief_improvements(summary: Summary) -> dict[Pair, Estimate]:
    """The summary's probabilities of improvement: all of them if they are few, and else those of neighbours."""
    improvements = summary.improvements
    if len(improvements) <= _MOST_PAIRS_IN_BRIEF:
        return improvements
    return {pair: improvements[pair] for pair in itertools.pairwise(_ranking(improvements))}


def _ranking(improvements: Mapping[Pair, Estimate]) -> list[str]:
    return list(dict.fromkeys(itertools.chain.from_iterable(improvements)))


def pairs_table(env: EnvResults) -> Table:
    """For each pair of agents in one environment, the probability of improvement and the corrected p-value."""
    rows = []
    for pair, probability in env.improvements.items():
        row = _improvement_row(pair, probability)
        rows.append(row._replace(cells=[*row.cells, _p_value_cell(env.p_values.get(pair))]))
    headings = ["Pair", "Probability of improvement", "95% interval", "p-value, with Holm's correction"]
    return Table("Agents pair by pair", "", headings, rows, [])


def pair_label(pair: Pair) -> str:
    """What tables and figures call a probability of improvement."""
    return f"P({pair[0]} > {pair[1]})"


def _improvement_row(pair: Pair, probability: Estimate) -> Row:
    cells = [_fixed(probability.mean, _PROBABILITY_DECIMALS), _interval(probability, _PROBABILITY_DECIMALS)]
    return Row(pair_label(pair), "", cells)


def _p_value_cell(p_value: float | None) -> str:
    if p_value is None:
        return "same"
    least = 10**-_P_VALUE_DECIMALS
    return f"< {least}" if p_value < least else _fixed(p_value, _P_VALUE_DECIMALS)


def _pooled_warnings(envs: Sequence[EnvResults], roles: Iterable[str]) -> list[str]:
    """A pointer to the warnings on the agents that a table pools."""
    warned = [f"{role} in {env.name}" for role in roles for env in envs if env.by_role()[role].warnings]
    return _pointer_to(warned)


def _pointer_to(warned: Sequence[str]) -> list[str]:
    return [f"See the warnings on {listed(warned)}."] if warned else []


def _agents_in_role(summary: Summary, role: str) -> list[AgentResults]:
    return [env.by_role()[role] for env in summary.scaled_envs]


def _overall_notes(summary: Summary) -> list[str]:
    notes = []
    roles = {role for env in summary.envs for role in env.by_role()}
    incomplete = sorted(roles - summary.overall.keys())
    if incomplete:
        notes.append(f"Left out, for lack of results in every environment: {', '.join(incomplete)}.")
    for role in summary.overall:
        labels = [agent.label for agent in _agents_in_role(summary, role)]
        if any(label != role for label in labels):
            notes.append(f"{role}, in the columns' order: {', '.join(labels)}.")
    return notes + _unscaled_notes(summary)


def _unscaled_notes(summary: Summary) -> list[str]:
    unscaled = ", ".join(env.name for env in summary.envs if not env.has_scale)
    return [f"Left out, for lack of a reference clearly above random play: {unscaled}."] if unscaled else []


def _tag(agent: AgentResults) -> str:
    if agent.privileged:
        return PRIVILEGED
    return USES_THE_MODEL if agent.uses_model else ""


def _common_tag(agents: list[AgentResults]) -> str:
    """The tag of a role: privileged if any of its agents is, and otherwise a tag that all of them have."""
    tags = {_tag(agent) for agent in agents}
    if PRIVILEGED in tags:
        return PRIVILEGED
    return tags.pop() if len(tags) == 1 else ""


def _score_decimals(env: EnvResults) -> int:
    """Enough decimals for four significant digits of the reference, or failing that of the best score."""
    values = [env.reference.value] if env.reference else []
    scores = [agent.estimate() for agent in env.ranked()]
    values += [score.mean for score in scores if score]
    return _decimals(values, _SCORE_DIGITS)


def _decimals(values: Iterable[float], digits: int) -> int:
    """Enough decimals for this many significant digits of the first value that is not 0."""
    size = next((abs(value) for value in values if abs(value) > _NEGLIGIBLE), 1)
    return max(digits - 1 - math.floor(math.log10(size)), 0)


def _fixed(value: float, decimals: int) -> str:
    """The value with so many decimals, and with no minus sign on a zero."""
    return f"{round(value, decimals) + 0.0:.{decimals}f}"


def _interval(value: Estimate, decimals: int) -> str:
    if value.low is None or value.high is None:
        return MISSING
    return f"[{_fixed(value.low, decimals)}, {_fixed(value.high, decimals)}]"
