import gzip
import re

import pytest

import decisiongym as dg
from decisiongym.core.records import digest
from decisiongym.envs.causal import Model, random_model, read_model, write_model
from tests.public_data import CAUSAL, needs_data, records


def declare(*names):
    return "network n {}\n" + "".join(f"variable {name} {{ type discrete [ 2 ] {{ no, yes }}; }}\n" for name in names)


TWO = declare("A", "B") + "probability ( A ) { table 0.75, 0.25; }\n"
GATE = (
    declare("A", "B", "C")
    + "probability ( A ) { table 0.5, 0.5; }\nprobability ( B | A ) { (no) 0.5, 0.5; (yes) 0.5, 0.5; }\n"
)
BOTH = GATE + "probability ( C | A, B ) { (no, no) 1, 0; (yes, no) 1, 0; (no, yes) 1, 0; (yes, yes) 0, 1; }\n"
QUOTED = """network "a net" { property url = http://example.org/{x} ; }
variable "A" { type discrete[2] { "no" "yes" }; property "position = (1; 2)" ; }
/* probability ( A ) { table 1 0; } */ probability ("B" "A") { table .6 .05 .4 .95; } // after
variable "B" { property note; type discrete[2] { "no" "yes" }; }
probability ("A") { table .75 .25; }""".replace("/{x}", "/x")
ODD_STATES = (
    "variable X { type discrete [ 7 ] { <5, >=7.5, 12+, Asy/Patch, None, True, 0 }; }\n"
    + "probability ( X ) { table .1 .2 .3 .15 .05 .12 .08; }"
)
SPACED = """variable Daily dose { type discrete [ 3 ] { very low, (0, 5] mg, #1 or  2 }; }
variable Site { type discrete [ 1 ] { St Mary's }; }
variable Grade { type discrete [ 2 ] { 2, 2.0 }; }
probability ( Daily dose ) { table .2 .3 .5; }
probability ( Site ) { table 1; }
probability ( Grade | Daily dose, Site ) {
  ( #1 or  2, St Mary's ) 1, 0; ( (0, 5] mg, St Mary's ) .5, .5; ( very low, St Mary's ) 0, 1;
}"""

QUESTIONS = {
    "names with spaces between commas": (SPACED, "Grade", "2.0", {}, 0.35),
    "an interval as a state": (SPACED, "Grade", 2, {"Daily dose": "(0, 5] mg"}, 0.5),
    "a state that begins with a hash": (SPACED, "Daily dose", "#1 or  2", {}, 0.5),
    "commas between only some names": (ODD_STATES.replace("None,", "None"), "X", "True", {}, 0.12),
    "setting a parent and its child together": (BOTH, "C", "yes", {"A": "yes", "B": "yes"}, 1),
    "asking upstream of the intervention": (BOTH, "A", "yes", {"C": "yes"}, 0.5),
    "asking for what is set": (BOTH, "C", "no", {"C": "yes"}, 0),
    "labelled rows out of order": (
        TWO + "probability ( B | A ) { (yes) 0.1, 0.9; (no) 0.8, 0.2; }",
        "B",
        "yes",
        {"A": "yes"},
        0.9,
    ),
    "quotes, no bar, a conditional table, comments, any order": (QUOTED, "B", "yes", {"A": "yes"}, 0.95),
    "the last parent varies fastest": (
        GATE + "probability (C | A, B) { table .9 .8 .7 .6 .1 .2 .3 .4; }",
        "C",
        "yes",
        {"A": "no", "B": "yes"},
        0.2,
    ),
    "a default before its exception": (TWO + "probability (B | A) { default .5 .5; (no) 1 0; }", "B", "yes", {}, 0.125),
    "a rounded row": (
        "variable A { type discrete [ 3 ] { x, y, z }; }\nprobability ( A ) { table 0.3333333, 0.3333333, 0.3333333; }",
        "A",
        "z",
        {},
        1 / 3,
    ),
    "a state with signs": (ODD_STATES, "X", ">=7.5", {}, 0.2),
    "a state with a slash": (ODD_STATES, "X", "Asy/Patch", {}, 0.15),
    "a numeral is a name, not an index": (ODD_STATES, "X", 0, {}, 0.08),
}


@pytest.mark.parametrize("kind", QUESTIONS)
def test_each_form_gives_its_probability(write, kind):
    text, variable, state, do, expected = QUESTIONS[kind]
    assert read_model(write(text, "n.bif")).probability(variable, state, do) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TWO + "probability ( B | A ) { (no) 0.8, 0.2; }", r"line 5: the row \(yes\) of B is missing"),
        (TWO + "probability ( B | A ) {\n(no) .8 .2;\n(yes) .8 .3; }", r"line 7: the row \(yes\) of B sums to 1\.1"),
        (TWO + "probability ( B | A ) { default -1 2; }", "line 5: .*no probability"),
        (TWO + "probability ( B | A ) { (no) 1 0;\n(no) 0 1; }", "line 6: .*given before, on line 5"),
        (TWO + "probability ( B | A ) { default 1 0;\ndefault 0 1; }", "line 6: .*default.*before, on line 5"),
        (SPACED.replace("( very low", "( very high"), "line 7: unknown state of Daily dose 'very high'"),
        (SPACED.replace("[ 3 ]", "[ 4 ]"), "line 1: .*4 states, but 3 are listed"),
        (SPACED.replace("5]", "5"), "line 1: expected a name or '}'"),
        (TWO + "probability ( B | A ) { (maybe) 1 0; }", "line 5: unknown state of A 'maybe'. Valid: no, yes"),
        (TWO + "probability ( B | A ) { (no, no) 1 0; }", "line 5: .*2 labels, for 1 parents"),
        (TWO + "probability ( B | A ) { table 1 0; }", "line 5: .*needs 4 numbers, but has 2"),
        (TWO + "probability ( B | Q ) { default 1 0; }", "line 5: unknown variable 'Q'. Valid: A, B"),
        (TWO + "probability ( B | A, A ) { default 1 0; }", "same parent twice"),
        (TWO + "probability ( B ) { table nan 1; }", "line 5: .*'nan'"),
        (TWO + "probability ( B ) { table 1 0", "line 5: .*the end of the file"),
        (TWO + "probability ( A ) { table 1 0; }", "line 5: A has two"),
        (TWO + "/* never", "line 5: a comment is never closed"),
        (TWO, "line 3: B has no probability block"),
        (declare("A", "A"), "line 3: A is declared twice"),
        (declare("A").replace("2", "999999999999"), "line 2: .*999999999999 states, but 2"),
        (declare("A").replace("discrete", "continuous"), "line 2: expected 'discrete'"),
        (declare("A", "B") + "probability (A|B) {default 1 0;} probability (B|A) {default 1 0;}", "cycle: A -> B -> A"),
        (
            declare(*(f"V{i}" for i in range(36)))
            + "".join(f"probability (V{i}) {{default 1 0;}}" for i in range(1, 36))
            + f"probability (V0 | {' '.join(f'V{i}' for i in range(1, 36))}) {{default 1 0;}}",
            "too large",
        ),
        ("", "at least one variable"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_wrong_file_is_refused_with_its_line_and_cause(write, text, cause):
    with pytest.raises(dg.InputError, match=rf"n\.bif.*{cause}"):
        read_model(write(text, "n.bif"))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: ("// café\n" + text).encode("latin-1"),
        lambda text: text.replace(" ", "\t").replace(",", " ").rstrip(),
        lambda text: gzip.compress(text.encode()),
        lambda text: re.sub("network|variable|type|discrete|probability|table", lambda word: word[0].upper(), text),
    ],
)
def test_a_file_saved_another_way_reads_like_a_clean_one(write, save):
    assert digest(read_model(write(save(BOTH), "N.BIF"))) == digest(read_model(write(BOTH, "clean.bif")))


def test_a_variable_that_is_set_twice_in_different_letter_case_is_refused(write):
    with pytest.raises(dg.InputError, match="the variable 'A' is given twice"):
        read_model(write(BOTH)).probability("C", "yes", {"A": "yes", "a": "no"})


def test_a_written_model_reads_back_with_its_hidden_variables(tmp_path):
    odd = Model.from_tables(
        {"a b": ["x, y", "//"], "table": ["", "(;)"]},
        {"table": ["a b"]},
        {"a b": [0.5, 0.5], "table": [[1, 0], [0.25, 0.75]]},
    )
    for model in (odd, random_model(seed=1, states=3, confounding=0.5)):
        write_model(model, tmp_path / "m.bif.gz")
        again = read_model(tmp_path / "m.bif.gz")
        assert (again.graph, again.hidden, digest(again.tables)) == (model.graph, model.hidden, digest(model.tables))
        assert again.states == {name: tuple(map(str, states)) for name, states in model.states.items()}


@needs_data
def test_every_public_file_reads_and_gives_pgmpys_probabilities():
    models = {path.name: read_model(path) for path in CAUSAL.glob("*.bif*")}
    assert len(models) >= 12
    assert digest(models["asia.bif.gz"]) == digest(models["asia.bif"])
    for case in records(CAUSAL / "probabilities.json"):
        found = models[case["file"]].probability(case["target"], case["state"], case["do"])
        assert found == pytest.approx(case["probability"], abs=1e-6)
