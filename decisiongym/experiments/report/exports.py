"""Results as CSV and LaTeX. Names from users stay text in both."""

import csv
import io
from collections.abc import Iterable, Sequence

from decisiongym.experiments.report.summary import Summary
from decisiongym.experiments.report.tables import MISSING, Table

_FORMULA_BEGINNINGS = ("=", "+", "-", "@", "\t", "\r")
_LATEX_ESCAPES = str.maketrans(
    {
        "&": r"\&",
        "%": r"\%",
        "$": r"\$",
        "#": r"\#",
        "_": r"\_",
        "{": r"\{",
        "}": r"\}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        # At the start of a row, these would be read as part of the line break before them.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "\n": " ",
        "\r": " ",
    }
)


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


def _csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(headings)
    for row in rows:
        writer.writerow(_csv_cell(value) for value in row)
    return buffer.getvalue()


def _csv_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe."""
    if isinstance(value, str) and value.startswith(_FORMULA_BEGINNINGS):
        return f"'{value}"
    return value


def latex(tables: Iterable[Table]) -> str:
    """The tables, to ``\\input`` into a paper that loads ``booktabs``."""
    parts = [r"% Needs \usepackage{booktabs}."]
    parts += [_latex_table(table) for table in tables]
    return "\n\n".join(parts) + "\n"


def _latex_table(table: Table) -> str:
    caption = _latex_text(" ".join([f"{table.title}.", table.caption, *table.notes]))
    alignment = "l" + "r" * (len(table.headings) - 1)
    lines = [
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _latex_line([_latex_text(heading) for heading in table.headings]),
        r"\midrule",
    ]
    for row in table.rows:
        label = f"{row.label} ({row.tag})" if row.tag else row.label
        lines.append(_latex_line([_latex_text(label)] + [_latex_cell(cell) for cell in row.cells]))
    lines += [r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines)


def _latex_line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_text(text: str) -> str:
    return text.translate(_LATEX_ESCAPES)


def _latex_cell(cell: str) -> str:
    """Numbers are set in math mode, which gives them a true minus sign."""
    if cell == MISSING:
        return "--"
    if cell.isalpha():
        return cell
    return "$" + cell.replace("±", r"\pm") + "$"
