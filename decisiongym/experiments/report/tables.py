"""The tables of a comparison as text, so that the terminal, the page and LaTeX show the same figures."""

import math
from typing import NamedTuple

from decisiongym.core.errors import how_to_install
from decisiongym.evaluation.statistics import Estimate
from decisiongym.experiments.report.summary import AgentResults, EnvResults, Summary

MISSING = "–"


class Table(NamedTuple):
    """The first column holds the agents' labels."""

    title: str
    caption: str
    headings: list[str]
    rows: list[list[str]]
    tags: list[str]
    """For each row, what a reader must know of its agent."""
    notes: list[str]


def fixed(value: float, decimals: int) -> str:
    """With no minus sign on a zero."""
    return f"{round(value, decimals) + 0.0:.{decimals}f}"


def decimals_of(env: EnvResults) -> int:
    """Enough for four significant digits of the reference, or of the best score."""
    scores = [score.mean for agent in env.ranked() if (score := agent.estimate())]
    return _decimals([env.reference.value if env.reference else 0, *scores], 4)


def _decimals(values: list[float], digits: int) -> int:
    """For this many significant digits of the first value that is not 0."""
    size = next((abs(value) for value in values if abs(value) > 1e-6), 1)
    return max(digits - 1 - math.floor(math.log10(size)), 0)


def _interval(value: Estimate | None, decimals: int) -> str:
    if value is None or value.low is None or value.high is None:
        return MISSING
    return f"[{fixed(value.low, decimals)}, {fixed(value.high, decimals)}]"


def _tag(agent: AgentResults) -> str:
    return "privileged" if agent.first("privileged") else "uses the model" if agent.first("uses_model") else ""


def env_table(env: EnvResults) -> Table:
    """Scores, best first, with their gap to the reference."""
    decimals, reference, columns = decimals_of(env), env.reference, env.about["columns"]
    headings = ["Agent", "Seeds", "Score", "95% interval"]
    if reference:
        headings += [f"Gap to {reference.kind}", "Normalised"]
    headings += columns.values()
    rows = []
    for agent in env.ranked():
        row = [agent.label, str(len(agent.values("score")))]
        if score := agent.estimate():
            row += [fixed(score.mean, decimals), "exact" if _is_exact(agent) else _interval(score, decimals)]
            if reference:
                share = env.normalised(score.mean)
                row += [fixed(reference.value - score.mean, decimals), MISSING if share is None else fixed(share, 3)]
            row += [_other_metric(env, agent, name) for name in columns]
        rows.append(row + [MISSING] * (len(headings) - len(row)))
    notes = [f"{agent.label} {note}." for agent in env.agents if (note := agent.first("note"))]
    notes += _notes_on_budgets(env)
    if pairs := env.undecided():
        notes.append(f"Too few seeds to tell apart: {'; '.join(f'{a} and {b}' for a, b in pairs)}.")
    caption = env.about["score_name"] + "."
    if reference:
        caption += f" {reference.kind.capitalize()}: {fixed(reference.value, decimals)}."
    return Table(env.name, caption, headings, rows, [_tag(agent) for agent in env.ranked()], notes)


def _notes_on_budgets(env: EnvResults) -> list[str]:
    notes = []
    if tuned := [(agent.label, agent.tuning) for agent in env.agents if agent.tuning]:
        budgets = [f"{label}, {len(found['trials'])} trials and {found['steps']:,} steps" for label, found in tuned]
        notes.append(
            f"Tuned on the validation split: {'; '.join(budgets)}." + " No other was." * (len(tuned) < len(env.agents))
        )
    if resumed := [agent.label for agent in env.agents if agent.first("resumed_from")]:
        notes.append(f"Resumed from a checkpoint, so a fresh run would differ a little: {', '.join(resumed)}.")
    for extra in dict.fromkeys((left_out := env.about.get("left_out", {})).values()):
        labels = ", ".join(label for label in left_out if left_out[label] == extra)
        notes.append(f"Left out, for lack of the {extra!r} extra: {labels}. {how_to_install(extra)}")
    return notes


def _other_metric(env: EnvResults, agent: AgentResults, name: str) -> str:
    """Its mean, and unless it never varies its margin, to digits that suit the whole column."""
    if (own := agent.estimate(name)) is None:
        return MISSING
    decimals = _decimals([max(abs(value.mean) for other in env.agents if (value := other.estimate(name)))], 3)
    return fixed(own.mean, decimals) + (f" ± {fixed(own.margin, decimals)}" if own.margin else "")


def _is_exact(agent: AgentResults) -> bool:
    """Computed, not sampled, and the same for every seed."""
    return len(set(agent.values("score").values())) == 1 and bool(agent.first("exact"))


def overall_table(summary: Summary) -> Table | None:
    """The summary across environments, where there is one."""
    if not summary.overall:
        return None
    envs = summary.scaled_envs
    by_label = [env.by_role() for env in envs]
    rows = []
    for label, value in summary.overall.items():
        scores = [agents[label].estimate() for agents in by_label]
        shares = [env.normalised(score.mean) if score else None for env, score in zip(envs, scores, strict=True)]
        cells = [MISSING if share is None else fixed(share, 3) for share in shares]
        rows.append([label, fixed(value.mean, 3), _interval(value, 3), *cells])
    left_out = sorted({role for env in summary.envs for role in env.by_role()} - summary.overall.keys())
    notes = [f"Left out, for lack of results in every environment: {', '.join(left_out)}."] if left_out else []
    for role in summary.overall:
        if any(agents[role].label != role for agents in by_label):
            notes.append(f"{role}, in the columns' order: {', '.join(agents[role].label for agents in by_label)}.")
    if unscaled := [env.name for env in summary.envs if env.normalised(0) is None]:
        notes.append(f"Left out, for lack of a reference above random play: {', '.join(unscaled)}.")
    caption = "Normalised scores: 0 is random play and 1 the reference. IQM is the interquartile mean of all runs."
    headings = ["Agent", "IQM", "95% interval", *(env.name for env in envs)]
    found = [{_tag(agents[role]) for agents in by_label} for role in summary.overall]
    tags = ["privileged" if "privileged" in some else some.pop() if len(some) == 1 else "" for some in found]
    return Table("Across environments", caption, headings, rows, tags, notes)


def all_tables(summary: Summary) -> list[Table]:
    """Each environment's, then the one across them."""
    overall = overall_table(summary)
    return [env_table(env) for env in summary.envs] + ([overall] if overall else [])
