"""SARSOP's factored format."""

import gzip
import itertools

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.mepomdp import solve
from decisiongym.envs.mepomdp import Model, read_model
from tests.oracles import dense_of
from tests.public_data import POMDP, needs_data

LAMP = """<?xml version="1.0" encoding="ISO-8859-1"?>
<pomdpx version="1.0">
<Discount>0.9</Discount>
<Variable>
<StateVar vnamePrev="lamp_0" vnameCurr="lamp_1"><ValueEnum>off allumé</ValueEnum></StateVar>
<StateVar vnamePrev="room_0" vnameCurr="room_1" fullyObs="true"><NumValues>2</NumValues></StateVar>
<ObsVar vname="glow"><ValueEnum>dark bright</ValueEnum></ObsVar>
<ActionVar vname="act"><ValueEnum>stay walk</ValueEnum></ActionVar>
<RewardVar vname="cost"/><RewardVar vname="joy"/>
</Variable>
<InitialStateBelief>
<CondProb><Var>lamp_0</Var><Parent>room_0</Parent><Parameter type="TBL">
<Entry><Instance>* -</Instance><ProbTable>uniform</ProbTable></Entry></Parameter></CondProb>
<CondProb><Var>room_0</Var><Parent>null</Parent><Parameter>
<Entry><Instance>s0</Instance><ProbTable>1</ProbTable></Entry></Parameter></CondProb>
</InitialStateBelief>
<StateTransitionFunction>
<CondProb><Var>lamp_1</Var><Parent>lamp_0 room_1</Parent><Parameter type="TBL">
<Entry><Instance>- * -</Instance><ProbTable>identity</ProbTable></Entry>
<Entry><Instance>off s1 -</Instance><ProbTable>0.25 <!-- it flickers --> 0.75</ProbTable></Entry>
</Parameter></CondProb>
<CondProb><Var>room_1</Var><Parent>act room_0</Parent><Parameter type="TBL">
<Entry><Instance>stay - -</Instance><ProbTable>identity</ProbTable></Entry>
<Entry><Instance>walk - -</Instance><ProbTable>0.1 0.9 1 0</ProbTable></Entry>
</Parameter></CondProb>
</StateTransitionFunction>
<ObsFunction>
<CondProb><Var>glow</Var><Parent>lamp_1</Parent><Parameter type="TBL">
<Entry><Instance>- -</Instance><ProbTable>0.8 0.2 0.3 0.7</ProbTable></Entry></Parameter></CondProb>
</ObsFunction>
<RewardFunction>
<Func><Var>cost</Var><Parent>act</Parent><Parameter type="TBL">
<Entry><Instance>walk</Instance><ValueTable>-1</ValueTable></Entry></Parameter></Func>
<Func><Var>joy</Var><Parent>room_0 lamp_1 glow</Parent><Parameter type="TBL">
<Entry><Instance>s1 allumé -</Instance><ValueTable>2 5</ValueTable></Entry></Parameter></Func>
</RewardFunction>
</pomdpx>
"""


def test_a_factored_model_equals_its_product_written_out(write):
    model = read_model(write(LAMP, "lamp.pomdpx"))
    assert model.states == ("off,s0", "off,s1", "allumé,s0", "allumé,s1")
    assert model.observations == ("s0,dark", "s0,bright", "s1,dark", "s1,bright")
    assert (model.actions, model.discount) == (("stay", "walk"), 0.9)
    T, O, R, starts = dense_of(model)  # noqa: E741
    assert starts.tolist() == [[0.5, 0, 0.5, 0]]
    for act, lamp, room, new_lamp, new_room, glow in itertools.product(range(2), repeat=6):
        moves = [np.eye(2), [[0.1, 0.9], [1, 0]]][act][room][new_room]
        lights = [0.25, 0.75][new_lamp] if (lamp, new_room) == (0, 1) else lamp == new_lamp
        state, new_state, symbol = 2 * lamp + room, 2 * new_lamp + new_room, 2 * new_room + glow
        assert T[act, state, new_state] == pytest.approx(moves * lights)
        assert O[act, new_state, symbol] == [[0.8, 0.2], [0.3, 0.7]][new_lamp][glow]
        if moves * lights:
            assert R[act, state, new_state, symbol] == -act + room * new_lamp * [2, 5][glow]


@pytest.mark.parametrize(
    "saved",
    [
        LAMP.encode("latin-1"),
        LAMP.encode("utf-16"),
        LAMP.replace("\n", "\r\n").encode("utf-8-sig"),
        gzip.compress(LAMP.encode()),
        f"\n\n  {LAMP}".encode(),
        LAMP.replace("<pomdpx ", '<pomdpx xmlns="urn:pomdpx" ').encode(),
        LAMP.replace("s1 allumé", "s1 allume\u0301").encode(),
    ],
    ids=["latin-1", "utf-16", "bom and crlf", "gzip", "blank lines first", "namespace", "decomposed accent"],
)
def test_however_it_was_saved_it_reads_alike(write, saved):
    clean = dg.make_task("MEPOMDP-v0", model=write(LAMP, "clean.pomdpx"))
    other = dg.make_task("MEPOMDP-v0", model=write(saved, "other.xml"))
    assert (other.rules_digest, other.model.states) == (clean.rules_digest, clean.model.states)


BITS = "".join(f'<StateVar vnamePrev="a{n}" vnameCurr="b{n}"><NumValues>2</NumValues></StateVar>' for n in range(40))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('lamp_1</Parent><Parameter type="TBL"', 'lamp_1</Parent><Parameter type="DD"', "line 28: .* DD"),
        ("</pomdpx>", "", "not well-formed XML"),
        ("pomdpx", "graphml", "begins with <graphml>"),
        ("<pomdpx ", '<!DOCTYPE p [<!ENTITY a "aaaa">]><pomdpx ', "entities"),
        ("<Discount>0.9", "<Discount>1.9", "line 3: the discount"),
        ("<Discount>0.9</Discount>", "", "must have one <Discount>"),
        ("ObsFunction>", "ObsFuncton>", "line 27: .*ObsFunction"),
        ("0.8 0.2 0.3 0.7", "0.8 0.2 0.3", "line 29: .* 3 numbers, where it needs 4"),
        ("0.8 0.2 0.3 0.7", "0.8 0.2 0.3 nan", "line 29: .*'nan'"),
        ("0.8 0.2 0.3 0.7", "0.8 0.2 -0.3 1.3", "line 29: -0.3 is no probability"),
        ("0.8 0.2 0.3 0.7", "0.8 0.2 0.3 0.6", "line 28: the distribution of glow given lamp_1 = allumé sums to 0.9"),
        ("off s1 -", "of s1 -", "line 20: .*'of'"),
        ("off s1 -", "off -", "line 20: <Instance> has 2 values"),
        ("- * -", "- * *", "line 19: identity needs"),
        ("<Parent>lamp_1<", "<Parent>lamp_0<", "line 28: 'lamp_0' cannot be a parent"),
        ("<Parent>lamp_1<", "<Parent>lamp_1 lamp_1<", "listed twice"),
        ("<Var>room_1</Var>", "<Var>lamp_1</Var>", "line 22: .* gives lamp_1 twice"),
        ("<Parent>act room_0<", "<Parent>act lamp_1<", "depend on each other"),
        ('vname="glow"', 'vname="act"', "line 8: two variables are named 'act'"),
        ("dark bright", "dark dark", "line 7: .*'dark' is named twice"),
        ('fullyObs="true"', 'fullyObs="maybe"', "line 6: fullyObs"),
        ("<NumValues>2<", "<NumValues>2.5<", "line 6: <NumValues>"),
        ("<NumValues>2<", "<NumValues>1000000000000<", "line 6: too large"),
        ("<ObsVar ", f"{BITS}<ObsVar ", "line 7: too large: 1,048,576 states"),
        ("<NumValues>2<", "<NumValues>20000<", "too large: the tables have"),
    ],
)
def test_a_broken_or_oversized_file_is_refused_with_its_line_and_cause(write, old, new, cause):
    text = LAMP.replace(old, new)
    if "20000" in new:
        text = text.replace("<Instance>off s1 -", "<Instance>off * -")
    with pytest.raises(dg.InputError, match=rf"lamp\.pomdpx.*{cause}"):
        read_model(write(text, "lamp.pomdpx"))


@needs_data
@pytest.mark.parametrize(
    ("name", "twin", "horizon"),
    [("Tiger", "tiger.95.POMDP", 12), ("Hallway", "Hallway.pomdp", 4)],
)
def test_a_public_file_has_its_twins_value(name, twin, horizon):
    factored = read_model(POMDP / "pomdpx" / f"{name}.pomdpx")
    assert solve(factored, horizon).value == pytest.approx(solve(read_model(POMDP / twin), horizon).value, abs=1e-5)


@needs_data
def test_tag_has_its_twins_value_but_for_the_rows_in_which_the_two_files_differ():
    factored = read_model(POMDP / "pomdpx" / "TagAvoid.pomdpx")
    twin = read_model(POMDP / "TagAvoid.pomdp")
    assert np.count_nonzero(abs(factored.transitions - twin.transitions).max(axis=1).toarray() > 1e-5) == 16
    mended = Model(twin.transitions, factored.emissions, factored.tables.reward.T, factored.starts, discount=0.95)
    assert solve(mended, 4).value == pytest.approx(solve(twin, 4).value, abs=1e-6)
    assert solve(factored, 4).value == pytest.approx(solve(twin, 4).value, abs=2e-3)


@needs_data
def test_rock_sample_reads():
    model = read_model(POMDP / "pomdpx" / "RockSample_7_8.pomdpx")
    assert (len(model.states), len(model.actions), model.starts.nnz) == (12_800, 13, 256)
