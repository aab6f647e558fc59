"""Results as CSV and LaTeX. Names from users stay text in both."""

import csv
import io
from collections.abc import Iterable, Sequence

from decisiongym.experiments.report.summary import Summary
from decisiongym.experiments.report.tables import MISSING, Table

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " "}
)


def _csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(headings)
    for row in rows:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell for cell in row
        )
    return buffer.getvalue()


def results_csv(summary: Summary) -> str:
    """Every metric of every run."""
    rows = (
        (env.name, agent.label, seed, metric, value)
        for env in summary.envs
        for agent in env.agents
        for seed, run in agent.runs.items()
        for metric, value in run["metrics"].items()
    )
    return _csv(("env", "agent", "seed", "metric", "value"), rows)


def curves_csv(summary: Summary) -> str:
    """Every point of every learning curve."""
    rows = (
        (env.name, agent.label, seed, steps, score)
        for env in summary.envs
        for agent in env.agents
        for seed, run in agent.runs.items()
        for steps, score in run["curve"]
    )
    return _csv(("env", "agent", "seed", "steps", "score"), rows)


def latex(tables: Iterable[Table]) -> str:
    """Tables to ``\\input`` into a paper that loads ``booktabs``."""

    def text(words: str) -> str:
        return words.translate(_LATEX)

    def figure(cell: str) -> str:
        return "--" if cell == MISSING else cell if cell.isalpha() else "$" + cell.replace("±", r"\pm") + "$"

    lines = [r"% Needs \usepackage{booktabs}."]
    for table in tables:
        caption = text(" ".join([f"{table.title}.", table.caption, *table.notes]))
        lines += [
            "",
            r"\begin{table}",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{caption}}}",
        ]
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(table.headings) - 1)}}}", r"\toprule"]
        lines += [" & ".join(map(text, table.headings)) + r" \\", r"\midrule"]
        for (label, *cells), tag in zip(table.rows, table.tags, strict=True):
            lines.append(" & ".join([text(label) + (f" ({tag})" if tag else ""), *map(figure, cells)]) + r" \\")
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"
