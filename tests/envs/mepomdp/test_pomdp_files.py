import gzip
import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import decisiongym as dg
from decisiongym.agents.mepomdp import solve
from decisiongym.core.records import digest
from decisiongym.envs.mepomdp import Model, read_model, write_model
from tests.oracles import dense_of, random_dense
from tests.public_data import POMDP, needs_data

HEAD = "discount: 1\nvalues: reward\nstates: 2\nactions: 1\nobservations: 2\n"
STILL = "T: * identity\nO: * uniform\n"
PAY = "R: * : 0 : * : * 4\n"

ONE_STEP_VALUES = {
    "reward by next state and observation": (
        HEAD + "T: * uniform\nO: * uniform\nR: 0 : * : 0 : 0 100\nR: 0 : * : 0 : 1 -20\n",
        20,
    ),
    "rows rounded to six places": (
        HEAD.replace("states: 2", "states: 3")
        + "T: * : * 0.333333 0.333333 0.333333\nO: * uniform\nR: * : * : 2 : 0 6\n",
        1,
    ),
    "counts in place of names": (HEAD + STILL + "R: * : 1 : * : * 4\n", 2),
    "costs": (HEAD.replace("reward", "cost").replace("states: 2", "states: a b") + STILL + "R: * : a : * : * 4\n", -2),
    "a later wildcard overrides": (HEAD + STILL + "R: 0 : 0 : 0 : 0 8\nR: * : 0 : * : * 2\n", 1),
    "a later zero overrides": (HEAD + STILL + PAY + "R: 0 : 0 : 0 : 1 0\n", 1),
    "reward matrix": (HEAD + STILL + "R: 0 : 0\n2 6\n1 1\n", 2),
    "reward row": (HEAD + STILL + "R: 0 : 1 : 1 2 10\n", 3),
    "start exclude": (HEAD + "start exclude: 1\n" + STILL + PAY, 4),
    "start include": (HEAD + "start include: 1\n" + STILL + PAY, 0),
    "start in one state": (HEAD + "start: 0\n" + STILL + PAY, 4),
    "start as two numbers": (HEAD + "start: 0 1\n" + STILL + PAY, 0),
    "start before the states": ("start: .25 .75\n" + HEAD + STILL + PAY, 1),
    "no digit before the point": (HEAD + "T: * : * .5 .5\nO: * uniform\n" + PAY, 2),
    "exponents, a colon before the number": (HEAD + STILL + "R: * : 0 : * : * : +4e-1\n", 0.2),
    "reset": (HEAD + "start: 1 0\nT: * : * reset\nO: * uniform\nR: * : * : 0 : * 4\n", 4),
    "reset, with the start after it": (
        HEAD + "T: * : * reset\nT: 0 : 1 uniform\nO: * uniform\nR: * : * : 0 : * 4\nstart: .75 .25",
        2.75,
    ),
    "no discount, rewards, one line": (
        "values:rewards states:2 actions:1 observations:2 T:*  identity O:* uniform R:*:0:*:* 4",
        2,
    ),
    "keywords as names": (
        "states: start uniform T\nactions: reset r\nobservations: start O\nT: * identity\n"
        "T: r : * : uniform 1\nT: r : * : start 0 T: r : * : T 0\nO: * : * : O 1\nR: r : * : uniform : O 7",
        7,
    ),
    "a name in another case": (HEAD.replace("states: 2", "states: Left right") + STILL + "R: * : LEFT : * : * 4", 2),
    "names on lines of their own": (
        HEAD.replace("states: 2", "states:\nstart\nvalues\nend") + "start:\nend\nvalues\n" + STILL + "R:*:2:*:* 4",
        2,
    ),
    "the same discount twice": (HEAD + "discount: 1.0\n" + STILL + PAY, 2),
    "no rewards": (HEAD + STILL, 0),
}


@pytest.mark.parametrize("kind", ONE_STEP_VALUES)
def test_each_form_of_statement_gives_its_value(write, kind):
    text, value = ONE_STEP_VALUES[kind]
    assert solve(read_model(write(text)), 1).value == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "T: * : * 1.2 2.0\nO: * uniform\n", r"line 6: the row 'T: 0 : 0' sums to 3\.2"),
        (HEAD + "T: * identity\nO: 0\n.5 .5\n.5 .5002\n", r"line 9: the row 'O: 0 : 1' sums to 1\.0002"),
        (HEAD.replace("states: 2", "states: 1 2") + STILL, "line 3: .*ambiguous"),
        (HEAD + "T: 0 : 0 : 0 1\nO: * uniform\n", "the row 'T: 0 : 1' is missing"),
        (HEAD + STILL + "T: 0 : 1 : 1 0\n", "line 8: the row 'T: 0 : 1' sums to 0"),
        (HEAD + "T: * identity\n", "the row 'O: 0 : 0' is missing"),
        (HEAD + "T: * : * -0.5 1.5\n", "line 6: .*negative"),
        (HEAD + "T: * : * nan 1\n", "line 6: .*'nan'"),
        (HEAD + STILL + "R: * : * : * : * 1e999\n", "line 8: .*1e999"),
        (HEAD + "T: * : * 0,5 0,5\n", "line 6: .*with a point"),
        (HEAD + "T: 0\n1 0\n0\nO: * uniform", "line 8: expected 4 numbers, but found 3"),
        (HEAD + "T: 0\n1 0\n0 1\n0\n", "line 9: .*one too many"),
        (HEAD + "T: 0 : 2 : 0 1\n", "line 6: state 2 is out of range"),
        (HEAD.replace("actions: 1", "actions: listen") + "T: listne identity", "line 6: .*Did you mean 'listen'"),
        (HEAD + STILL + "OO: 0 : 0 : 0 1\n", "line 8: unknown statement 'OO:'"),
        (HEAD + "horizon 10\nprecision 1\n" + STILL, "line 6: unknown statement 'horizon'"),
        (HEAD + "\nfoo\nbar\n" + STILL, "line 7: unknown statement 'foo'"),
        (HEAD + "start: .5\n.5\n\nE 0.1\n" + STILL, "line 9: unknown statement 'E'"),
        (HEAD + "start: uniform\nterminal 1\n" + STILL, "line 7: unknown statement 'terminal'"),
        (HEAD + "start include: 0\nterminal 1\n" + STILL, "line 7: unknown state 'terminal'"),
        ("states: a\nb\nhorizon\t10\nseed 1\nactions: 1", "line 3: unknown statement 'horizon'"),
        ("states: a b\nactions go stay\nobservations: 2\n" + STILL, "line 2: expected a colon after 'actions'"),
        (HEAD + STILL + "discount: .9\n", "line 8: 'discount:' is given twice, and line 1"),
        (HEAD + "values: cost\n" + STILL, "line 6: 'values:' is given twice, and line 2"),
        (HEAD + "start: 0\nstart:\n1\n" + STILL, "line 7: 'start:' is given twice, and line 6"),
        (HEAD + "T: 0 : 1.0 : 1 1\n", r"line 6: unknown state '1\.0'"),
        (HEAD + STILL + "R: 0 :", "line 8: expected one of the states"),
        (HEAD + "start: .5 .6\n" + STILL, "line 6: the start vector sums to 1.1"),
        (HEAD + "start: .5 .25 .25\n" + STILL, "line 6: .*3 numbers, for 2 states"),
        (HEAD + "start exclude: 0 1\n" + STILL, "line 6: .*no state"),
        (HEAD + "states: 3\n", "line 6: states are declared twice"),
        (HEAD.replace("states: 2", "states: a a"), "line 3: .*'a' is named twice"),
        (HEAD.replace("states: 2", "states: 0"), "line 3: .*one or more states"),
        (HEAD.replace("discount: 1", "discount: 1.5"), "line 1: discount"),
        (HEAD.replace("reward", "utility"), "line 2: .*reward or cost"),
        ("states: 2\nT: * identity", "line 2: .*'actions:', 'observations:'"),
        ("", "'states:'"),
    ],
)
def test_a_wrong_file_is_refused_with_its_line_and_cause(write, text, cause):
    with pytest.raises(dg.InputError, match=rf"model\.pomdp.*{cause}"):
        read_model(write(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("states: 999999999999 actions: 2 observations: 2", "too large"),
        (f"states: {'9' * 5000}", "too large"),
        ("states: 900000 actions: 5000 observations: 2", "too large"),
        ("states: 100000 actions: 4 observations: 2 T: * uniform O: * uniform", "too large"),
        ("states: 100000 actions: 2 observations: 2 T: * : * reset O: * uniform", "too large"),
        ("states: 1000000 actions: 8 observations: 2 T: 0 : 0 : 0 1", "missing"),
        ("states: 1000000 actions: 8 observations: 2 T: 0 1 0 0", "expected 1,000,000,000,000 numbers"),
    ],
    ids=range(7),
)
def test_a_declared_size_is_never_allocated(write, text, cause):
    tracemalloc.start()
    try:
        with pytest.raises(dg.InputError, match=cause):
            read_model(write(text))
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_wildcards_over_a_large_model_stay_sparse(write):
    text = "states: 50000 actions: 2 observations: 9000 T: * uniform T: *:*:* 0 T: * identity O: *:*:7 1 R: *:*:*:* 2"
    model = read_model(write(text))
    assert (model.transitions.nnz, model.emissions.nnz, len(model.rewards)) == (100_000,) * 3
    assert (model.tables.reward == 2).all()


indices = st.sampled_from(["*", 0, 1])


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.lists(indices, min_size=2, max_size=4), st.lists(st.integers(-1, 2), min_size=4, max_size=4)),
        max_size=8,
    )
)
def test_the_last_statement_wins_cell_by_cell(tmp_path_factory, statements):
    text = "states: 2 actions: 2 observations: 2 T: * uniform O: * uniform\n"
    expected = np.zeros((2, 2, 2, 2))
    for cell, numbers in statements:
        shape = (2,) * (4 - len(cell))
        block = np.reshape(numbers[: 2 ** len(shape)], shape)
        expected[tuple(slice(None) if index == "*" else index for index in cell)] = block
        text += f"R: {' : '.join(map(str, cell))} {' '.join(map(str, block.ravel()))}\n"
    path = tmp_path_factory.getbasetemp() / "statements.pomdp"
    path.write_text(text)
    assert (expected == dense_of(read_model(path)).R).all()


CLEAN = """# A café.
discount: 0.9
values: cost
states: dry wet
actions: wait mop
observations: calm drip
start include: wet
T: wait identity
T: mop uniform
O: * : dry .9 .1
O: * : wet .2 .8
R: * : wet : * : * 3
"""
KEYWORDS = ("discount", "values", "cost", "states", "actions", "observations", "start include", "identity", "uniform")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("é.", "é\x85 T: oops").encode("latin-1"),
        lambda text: text.replace(" ", "\t").rstrip(),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.lower(),
        lambda text: "".join(
            word.upper() if word.strip(":") in " ".join(KEYWORDS).split() else word for word in re.split(r"(\s)", text)
        ),
    ],
)
def test_a_file_saved_another_way_reads_like_a_clean_one(write, save):
    assert digest(read_model(write(save(CLEAN), "OTHER.POMDP"))) == digest(read_model(write(CLEAN)))


def test_initial_states_are_indices_or_names(write):
    path = write(CLEAN)
    assert read_model(path).starts.toarray().tolist() == [[0, 1]]
    for states in ([1, "dry"], ["1", np.int64(0)], np.array([1, 0])):
        assert read_model(path, states).start_names == ("wet", "dry")
    for states, cause in (
        ([2], "out of range"),
        ([-1], "out of range"),
        (["damp"], "dry, wet"),
        ([], "empty"),
        ([0, "dry"], "twice"),
        ([0.5], "0.5"),
    ):
        with pytest.raises(dg.InputError, match=cause):
            read_model(path, states)


@pytest.mark.parametrize("seed", range(12))
def test_a_written_model_reads_back(tmp_path, seed):
    model = random_dense(seed, starts=1).model(discount=0.875)
    path = tmp_path / ("model.pomdp.GZ" if seed % 2 else "model.pomdp")
    write_model(model, path)
    assert digest(read_model(path)) == digest(model)


def test_the_writer_keeps_awkward_names_readable_and_lists_the_starts(tmp_path):
    dense = random_dense(0, states=4)
    write_model(
        Model(*dense[:3], states=["far left", "2.5", "a:b#c", "*"], initial_states=[3, 0]), tmp_path / "m.pomdp"
    )
    assert read_model(tmp_path / "m.pomdp").states == ("far_left", "s2_5", "a_b_c", "s_")
    assert "# initial_states: s_ far_left\n" in (tmp_path / "m.pomdp").read_text()
    assert "# The state s2_5 is '2.5'.\n" in (tmp_path / "m.pomdp").read_text()


def test_a_model_without_rewards_is_written_with_a_reward_statement(write, tmp_path):
    write_model(read_model(write(HEAD + STILL)), tmp_path / "m.pomdp")
    assert (tmp_path / "m.pomdp").read_text().endswith("\nR: * : * : * : * 0\n")


# pomdp-solve's keywords, none of which it takes as a name.
RESERVED = "discount values states actions observations T O R uniform identity reward cost start include exclude reset"
awkward_names = st.sampled_from([*RESERVED.split(), "T_", "s_", "s__1", "café", "cafe", "0", "inf", "caf\udce9", "\n"])


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(awkward_names | st.text(max_size=2), min_size=4, max_size=4, unique=True))
def test_written_names_are_distinct_and_fit_pomdp_solves_scanner(tmp_path_factory, names):
    def is_legal(word):
        return re.fullmatch("[A-Za-z][A-Za-z0-9_-]*", word) and word not in RESERVED.split()

    model = Model(*random_dense(0, states=4)[:3], states=names)
    path = tmp_path_factory.getbasetemp() / "names.pomdp"
    write_model(model, path)
    again = read_model(path)
    assert digest(again.tables) == digest(model.tables)
    for name, word in zip(names, again.states, strict=True):
        assert is_legal(word)
        assert word == name or not is_legal(name)


REFUSED = {"ejs7.POMDP": r"line 22: the row 'O: 1 : 1' sums to 1\.1", "floatreset.v0.pomdp": "line 41: .*'OO:'"}


@needs_data
def test_every_public_file_reads_and_round_trips_or_is_refused_with_its_cause(tmp_path):
    files = [path for path in POMDP.iterdir() if path.suffix.lower() == ".pomdp"]
    assert len(files) >= 33
    for path in files:
        if path.name in REFUSED:
            with pytest.raises(dg.InputError, match=REFUSED[path.name]):
                read_model(path)
        else:
            model = read_model(path)
            write_model(model, tmp_path / path.name)
            again = read_model(tmp_path / path.name)
            assert digest(again.tables) == digest(model.tables), path.name
            assert (again.starts != model.starts).nnz == 0
