import re
import shutil
import subprocess

import numpy as np
import pytest

from decisiongym.experiments.report.latex import document
from decisiongym.experiments.report.latex_text import escaped
from decisiongym.experiments.report.tables import Row, Table

PAPER = r"\documentclass[%s]{article}\usepackage{booktabs%s}\begin{document}Text.\input{table}\end{document}"
SCORES = ["5", "-45.123", "[-47.123, -43.111]", "47.843", "0.123"]
HEADINGS = ["Agent", "Seeds", "Score", "95% interval", "Gap to best-known", "Normalised"]


def table(labels, columns=0, title="Title", notes=()):
    headings = HEADINGS + [f"A further metric, number {column}" for column in range(columns)]
    cells = SCORES + ["-0.123 ± 0.456", "0.12 [0.00, 0.45]", "–"] * (columns // 3)
    return Table(title, "Return ÷ best.", headings, [Row(label, "uses the model", cells) for label in labels], notes)


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("λ = 0.85", r"$\lambda$ = 0.85"),
        ("Ω µ Α", r"$\Omega$ $\mu$ A"),
        ("ά θ̂", r"$\acute{\alpha}$ $\hat{\theta}$"),
        ("é e\u0301 č ß", r"\'{e} \'{e} \v{c} \ss{}"),
        ("R² x₁ ≤ ﬁ", r"R\textsuperscript{2} x\textsubscript{1} $\leq$ fi"),
        ("中😀", r"\dgcodepoint{4E2D}\dgcodepoint{1F600}"),
    ],
)
def test_characters_become_commands(text, latex):
    assert escaped(text) == latex


def test_a_large_table_is_cut_into_pieces_that_keep_every_cell():
    labels = [f"agent-{number}" for number in range(70)]
    latex = document([table(labels, columns=9)])
    assert latex.count(r"\begin{table}") > 2 and "Title, continued." in latex
    for label in labels:
        rows = [line for line in latex.splitlines() if line.startswith(f"{label} (")]
        assert sum(row.count(" & ") for row in rows) == len(SCORES) + 9
    assert document([table(["column-generation"])]).count(r"\toprule") == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
@pytest.mark.parametrize(("options", "packages"), [("10pt", ""), ("12pt,twocolumn", ",graphicx")])
def test_pdflatex_sets_any_names_within_the_page(tmp_path, options, packages):
    characters = [chr(code) for code in (*range(0x20, 0x7F), *range(0xA0, 0x460), *range(0x1E00, 0x2300, 5))]
    np.random.default_rng(0).shuffle(characters)
    names = ["".join(characters[first : first + 20]) for first in range(0, len(characters), 20)]
    names += ["W" * 500, "中文" * 40, "[x] *", "\u0301", ""]
    tables = [table(names, 3, "/path" * 50, ["word " * 1500, "W" * 300, *names[:20]])]
    tables += [table(["TD(λ)"], title=name) for name in names[-55:]]
    latex = document(tables)
    assert latex.isascii()
    (tmp_path / "table.tex").write_text(latex)
    (tmp_path / "paper.tex").write_text(PAPER % (options, packages))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert re.findall("Overfull.*|Float too large.*|Missing character.*", log) == []
