"""Making a pool, storing it, and scoring beside it."""

import itertools
import json
import shutil
import zipfile

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.population.trainers import Pair
from decisiongym.cli.main import main
from decisiongym.core.io.archive import pack, unpack
from decisiongym.core.network import Network
from decisiongym.core.partner import Partner
from decisiongym.core.trained_pool import read_pool
from decisiongym.evaluation.best_response import ShareOfBestResponse
from decisiongym.experiments.pools import jobs, trials
from decisiongym.experiments.pools.selection import Candidate, most_diverse, split_up
from decisiongym.loading.frozen import FrozenPolicy
from tests.executors import InProcess
from tests.public_data import ROOT

FIELD = {"size": 5, "food": 1, "horizon": 8}
TASK = dg.make_task("Foraging-v1", **FIELD)
BRIEF = {
    "candidates": 5,
    "steps": 60_000,
    "candidate_settings": {"lanes": 32, "batch_size": 512},
    "learner_steps": 20_000,
    "response_steps": 1,
    "tuning_steps": 1,
    "test": 2,
    "validation": 1,
    "progress": False,
}
STORED = ROOT / "tests" / "stored" / "pool-v1"


@pytest.fixture(scope="module", autouse=True)
def fewer_episodes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trials, "_TRIAL_STEPS", 2000)
        patch.setattr(jobs, "_CHOOSING_STEPS", 2000)
        patch.setattr(jobs, "_MEASURING_STEPS", 8000)
        patch.setattr(jobs, "_CROSS_PLAY_STEPS", 2000)
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pool")
    dg.make_pool(TASK, folder, executor=InProcess(), **BRIEF)
    return folder


def test_a_pool_gives_each_split_its_partners_and_the_held_out_ones_their_references(folder):
    pool = read_pool(folder)
    task = TASK.replace(partners=folder)
    for split, members in pool.members.items():
        assert [partner.label for partner in task.replace(split=split).pool] == [member.label for member in members]
        assert {member.response is None for member in members} == {split == "train"}
        assert {partner.teammate is not None for partner in task.replace(split=split).pool} == {split == "train"}
    member = pool.members["test"][0]
    tried = member.facts["responses_tried"]
    assert len(tried) == 5 and member.response.origin == max(tried, key=tried.get)

    metrics = dg.evaluate(dg.make_agent("forager", task), task, episodes=2000)
    returns = dg.cross_play(["forager"], task, "test", episodes=2000)[0]
    best = [member.response.returns.mean() for member in pool.members["test"]]
    assert metrics["score"] == pytest.approx(np.mean(returns / best), abs=0.04)
    assert metrics["mean_return"] == pytest.approx(returns.mean(), abs=0.04)
    assert metrics[f"score_with_{member.label}"] == pytest.approx(returns[0] / best[0], abs=0.06)


def test_its_report_draws_the_matrix_and_every_member(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    labels = [member.label for members in read_pool(folder).members.values() for member in members]
    assert "Headroom" in page and "image/svg+xml" in page
    assert all(
        f'src="rollouts/{label}.gif"' in page and (folder / "rollouts" / f"{label}.gif").is_file() for label in labels
    )


def test_a_killed_run_does_only_what_is_left_and_makes_the_same_pool(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "pool")
    (copy / "pool.zip").unlink()
    lost = sorted((copy / "results").glob("*tuned-response*.json"))
    lost[0].unlink()
    with pytest.raises(dg.InputError, match="did not finish there, run it again"):
        TASK.replace(partners=copy)
    executor = InProcess()
    dg.make_pool(TASK, copy, executor=executor, **BRIEF)
    assert executor.jobs == 1
    assert (copy / "pool.zip").read_bytes() == (folder / "pool.zip").read_bytes()


@pytest.mark.parametrize("method", ["self-play", "mep", "brdiv"])
def test_the_other_methods_make_pools_whose_seeds_stay_in_one_split(method, tmp_path, monkeypatch):
    monkeypatch.setattr(trials.Trial, "flaw", lambda trial, least_return: None)
    recipe = BRIEF | {"method": method, "candidates": 6, "group": 2, "steps": 1000, "learner_steps": 1}
    pool = dg.make_pool(TASK, tmp_path, executor=InProcess(), rollouts=False, **recipe)
    seeds = [{member.facts["seed"] for member in members} for members in pool.members.values()]
    assert all(seeds) and sum(map(len, seeds)) == len(set.union(*seeds))


@pytest.mark.parametrize(
    ("env_id", "options", "cause"),
    [
        ("Foraging-v1", FIELD | {"size": 6}, "made for size = 5, not for 6"),
        ("Foraging-v1", FIELD | {"cooperative": False}, "made for cooperative = True, not for False"),
        ("Kitchen-v1", {}, "made for decisiongym/Foraging, not for decisiongym/Kitchen"),
    ],
)
def test_a_pool_for_another_task_is_refused(env_id, options, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.make_task(env_id, partners=STORED, **options)


def test_a_damaged_pool_is_refused(tmp_path):
    data = (STORED / "pool.zip").read_bytes()

    def changed(change):
        record = unpack(data, "")
        change(record)
        return pack(record)

    def member(record):
        return record["members"]["train"][0]

    with zipfile.ZipFile(STORED / "pool.zip") as archive:
        middle = archive.filelist[1].header_offset + 500
    cases = {
        "damaged, or not an archive": [data[:-100], data[:middle] + b"\0" * 8 + data[middle + 8 :], b""],
        "Upgrade decisiongym": [changed(lambda record: record.update(version=2))],
        "not a decisiongym pool file": [changed(lambda record: record.update(format="decisiongym agent"))],
        "no test partners": [changed(lambda record: record["members"].update(test=[]))],
        "damaged .*'network'": [changed(lambda record: member(record).pop("network"))],
        "finite": [changed(lambda record: member(record)["network"]["weights"].fill(np.nan))],
        "weights do not fit": [changed(lambda record: member(record)["network"].update(width=8))],
    }
    for cause, contents in cases.items():
        for content in contents:
            (tmp_path / "pool.zip").write_bytes(content)
            with pytest.raises(dg.InputError, match=cause):
                dg.make(TASK, partners=tmp_path)


def test_stored_teammates_open_beside_their_pool_and_damaged_ones_are_refused(tmp_path):
    shutil.copy(STORED / "pool.zip", tmp_path)
    data = STORED.with_name("teammates-v1.zip").read_bytes()
    (tmp_path / "teammates.zip").write_bytes(data)
    first, *others = TASK.replace(partners=tmp_path).pool
    assert isinstance(first.teammate, Network) and {partner.teammate for partner in others} == {None}
    changes = {"Upgrade decisiongym": {"version": 2}, "teammates.zip: damaged": {"teammates": {"digest": 1}}}
    for cause, change in changes.items():
        (tmp_path / "teammates.zip").write_bytes(pack(unpack(data, "") | change))
        with pytest.raises(dg.InputError, match=cause):
            read_pool(tmp_path)


def test_a_stored_pool_opens_and_plays_as_it_did():
    task = TASK.replace(partners=STORED)
    stored = json.loads((STORED / "scores.json").read_text())
    assert dg.evaluate(dg.make_agent("forager", task), task, episodes=400) == pytest.approx(stored, abs=0.01)


def test_a_pool_joins_other_partners_and_suits_other_horizons():
    task = TASK.replace(partners={"train": [STORED, "forager"], "test": STORED / "pool.zip", "validation": "random"})
    assert task.pool[-1].label == "forager" and len(task.pool) > 1
    agent = dg.make_agent("forager", task)
    beside_random = dg.evaluate(agent, task, split="validation", episodes=50)
    assert beside_random["score"] == beside_random["mean_return"]

    member = read_pool(STORED).members["test"][0]
    shorter = TASK.replace(partners=STORED, horizon=3)
    response = Partner("response", member.response.agent) if isinstance(member.response.agent, Network) else "forager"
    agent = FrozenPolicy(shorter, response.source) if isinstance(response, Partner) else agent
    metrics = dg.evaluate(agent, shorter, episodes=4000)
    assert metrics["mean_return"] < 0.8 * member.response.returns.mean()
    assert metrics[f"score_with_{member.label}"] == pytest.approx(1, abs=0.15)


def test_runs_with_one_partner_measure_what_memory_is_worth():
    class Warming(dg.Agent):
        """Stands still in its first episode."""

        def initial_state(self, keys):
            return *forager.initial_state(keys), np.zeros(len(keys), np.int64)

        def act(self, observation, memory, episode_start, deterministic):
            memory[-1][...] += episode_start
            return forager.act(observation, memory[:-1], episode_start, deterministic) * (memory[-1] > 1)

    task = TASK.replace(partners=STORED)
    forager = dg.make_agent("forager", task)
    expected = dg.evaluate(forager, task)["score"]
    metrics = dg.evaluate(Warming(task), task.replace(episodes_per_partner=4))
    assert (metrics["wiped"], metrics["gain"]) == (0, metrics["later"])
    long_runs = ShareOfBestResponse(task.replace(episodes_per_partner=50))
    curve_point = long_runs.score(long_runs.runner(Warming(task)), 0, 1200)
    assert curve_point["score"] == pytest.approx(3 / 4 * expected, abs=0.04)
    assert (metrics["later"], metrics["score"]) == pytest.approx((expected, 0.75 * expected), abs=0.05)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--env Tiger-v0", "needs a team of two or more"),
        ("--env Foraging-v1 --method evolution", "method = 'evolution'"),
        ("--env Foraging-v1 --candidates 2", "each split needs one of its own"),
        ("--env Foraging-v1 --setting workers=2", "unknown option 'workers'"),
        ("--env Foraging-v1 --setting scripted=cook", "unknown agent 'cook'"),
        ('--env Foraging-v1 --setting tuning_settings={"rate":1}', "unknown option 'rate'"),
    ],
)
def test_the_command_refuses_bad_input_before_it_trains(arguments, cause, tmp_path, capsys):
    assert main(["pool", "--out", str(tmp_path / "pool"), *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "pool").exists()


def test_untrained_candidates_make_no_pool(tmp_path):
    with pytest.raises(dg.InputError, match=r"too few candidates passed .*earns too little: 3"):
        dg.make_pool(TASK, tmp_path, executor=InProcess(), **BRIEF | {"candidates": 3, "steps": 1, "least_return": 0.5})
    assert not (tmp_path / "pool.zip").exists()


def test_the_trials_catch_an_idle_partner_and_measure_what_lapses_cost():
    kitchen = dg.make_task("Kitchen-v1", split="test")
    best = max(kitchen.pool, key=lambda partner: partner.response.returns.mean()).source
    weights = np.zeros_like(best.weights)
    weights[-6 * (1 + best.width) :][4] = 50  # The last layer's bias for staying.
    idle = Network(best.form, best.width, None, weights)
    assert trials.try_pair(kitchen, Pair(idle, best), 0).flaw(least_return=-1) == "does not contribute"

    partner = next(partner for partner in kitchen.pool if partner.response.origin == "trained with it")
    trial = trials.try_pair(kitchen, Pair(partner.source, partner.response.agent), 0)
    assert trial.recovery > 0.9 and 0.99 > trial.robustness > 0.5
    assert trial._replace(recovery=0.89).flaw(0) == "does not recover"
    assert trial._replace(robustness=0.49).flaw(0) == "is brittle"


@pytest.mark.parametrize("seed", range(5))
def test_each_choice_adds_most_to_the_determinant(seed):
    descriptions = np.random.default_rng(seed).random((9, 6)) * [1, 10, 100, 1, 0, 5]
    scaled = descriptions[:, [0, 1, 2, 3, 5]] / descriptions[:, [0, 1, 2, 3, 5]].max(axis=0)
    order = most_diverse(descriptions)
    for count in range(4):
        volumes = {row: np.linalg.det((rows := scaled[[*order[:count], row]]) @ rows.T) for row in order[count:]}
        assert volumes[order[count]] == pytest.approx(max(volumes.values()), rel=0.02)


@pytest.mark.parametrize("seed", range(20))
def test_no_seed_and_no_bias_is_in_two_splits(seed):
    rng = np.random.default_rng(seed)
    passed = []
    for number in range(rng.integers(20, 40)):
        bias = {"stay": int(rng.integers(25))} if number % 4 else {}
        trial = trials.Trial(1, 1, True, 1, 1, rng.random(5).tolist())
        passed += [Candidate(f"{number}{early}", number, bias, early, None, trial) for early in (False, True)]
    splits = split_up(passed, test=5, validation=3, train=30)
    assert [len(splits[split]) for split in ("test", "validation")] == [5, 3] and 0 < len(splits["train"]) <= 30
    assert not any(member.is_checkpoint or not member.bias for member in splits["test"] + splits["validation"])
    for one, other in itertools.combinations(splits.values(), 2):
        assert not any(a.seed == b.seed or a.bias == b.bias for a, b in itertools.product(one, other))
