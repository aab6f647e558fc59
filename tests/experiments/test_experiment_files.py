import gzip

import pytest

import decisiongym as dg
from decisiongym.envs.mepomdp import write_model
from decisiongym.experiments.config.experiment import load_experiment, suites
from decisiongym.experiments.execution.schedule import schedule
from tests.oracles import random_dense

CLEAN = """# Café.
seeds = [3, 8]

[[env]]
name = "mine"
id = "decisiongym/MEPOMDP-v0"
options = { model = "models/m.pomdp", horizon = 3 }
agents = ["random", { name = "ppo", label = "short", steps = 1_000, lanes = 4 }]
"""


@pytest.fixture
def jobs_of(write, tmp_path):
    write_model(random_dense(0).model(), tmp_path / "models" / "m.pomdp")
    return lambda content, name="e.toml": set(schedule(load_experiment(write(content, name)))[0])


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("latin-1"),
        lambda text: text.replace(" ", "\t").rstrip(),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.upper().replace("MODELS/M.POMDP", "models/m.pomdp"),
    ],
)
def test_a_file_saved_another_way_gives_the_same_jobs(jobs_of, save):
    assert jobs_of(save(CLEAN), "OTHER.TOML") == jobs_of(CLEAN)
    assert len(jobs_of(CLEAN)) == 5


def test_only_what_a_change_touches_becomes_a_new_job(jobs_of, tmp_path):
    before = jobs_of(CLEAN)
    assert jobs_of(CLEAN.replace("short", "brief").replace("mine", "ours")) == before
    assert len(jobs_of(CLEAN.replace("[3, 8]", "[3, 8, 9]")) - before) == 2
    assert len(jobs_of(CLEAN.replace("lanes = 4", "lanes = 8")) - before) == 2
    assert len(jobs_of(CLEAN.replace("1_000", "2_000")) - before) == 2
    assert not jobs_of(CLEAN.replace("horizon = 3", "horizon = 4")) & before
    write_model(random_dense(2).model(), tmp_path / "models" / "m.pomdp")
    assert not jobs_of(CLEAN) & before


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("seeds", "seed", "Did you mean 'seeds'"),
        ("[3, 8]", "[3, 3]", "twice"),
        ("[3, 8]", "0", "seeds"),
        ("[3, 8]", "[-1]", "seed"),
        ("[3, 8]", "1_000_000_000_000", "seeds"),
        ('"mine"', "mine", "line 5"),
        ("options", "option", "Did you mean 'options'"),
        ("horizon", "horison", "Did you mean 'horizon'"),
        ("m.pomdp", "n.pomdp", r"n\.pomdp: no such file"),
        ("MEPOMDP", "POMDP", "unknown environment"),
        ('"random"', '"rnadom"', "Did you mean 'random'"),
        ('"random"', '"gone.zip"', r"gone\.zip"),
        ('"random"', "7", "name"),
        ('"short"', '"random"', "own label"),
        ("lanes", "lane", "Did you mean 'lanes'"),
        ("1_000", "-5", "steps"),
        ("lanes = 4", 'wrap = ["history", "belief"]', "before other filters"),
        ("agents = [", "evaluation = { episode = 5 }\nagents = [", "Did you mean 'episodes'"),
    ],
)
def test_the_whole_file_is_checked_before_anything_runs(jobs_of, write, tmp_path, old, new, cause):
    with pytest.raises(dg.InputError, match=rf"e\.toml: .*{cause}"):
        dg.compare(write(CLEAN.replace(old, new), "e.toml"), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_bundled_suites_are_valid():
    assert {"tour", "mepomdp"} <= suites().keys()
    assert all(load_experiment(name).envs for name in suites())
    with pytest.raises(dg.InputError, match="Did you mean 'tour'"):
        load_experiment("tours")
