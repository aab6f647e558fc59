"""``make_pool``: from a task to a stored pool, stage by stage. Each stage is a batch of the runner's jobs."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from decisiongym.agents.population.trainers import Pair
from decisiongym.core.errors import InputError
from decisiongym.core.events import Bias
from decisiongym.core.io.archive import unpack
from decisiongym.core.io.text import FilePath
from decisiongym.core.lookup import make_task
from decisiongym.core.network import Network
from decisiongym.core.options import values_of
from decisiongym.core.records import digest, to_json
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.core.trained_pool import BestResponse, Member, TrainedPool
from decisiongym.core.version import __version__
from decisiongym.episodes.runner import EpisodeRunner, sample_returns
from decisiongym.evaluation.best_response import response_agent
from decisiongym.experiments.execution.execute import execute
from decisiongym.experiments.execution.schedule import ScheduledJob
from decisiongym.experiments.execution.store import Store
from decisiongym.experiments.file_names import slug
from decisiongym.experiments.pools import jobs
from decisiongym.experiments.pools.recipe import PoolRecipe, recipe_for
from decisiongym.experiments.pools.report import write_pool_report
from decisiongym.experiments.pools.selection import Candidate, split_up
from decisiongym.experiments.pools.trials import Trial
from decisiongym.loading.agents import make_agent

_UNBIASED_EVERY = 4  # One candidate in this many has no bias.
_BIAS_DRAWS = 100  # To find one that no earlier candidate has.
_COMPETENT_SHARE = 0.25
_RANDOM_EPISODES = 256
_DIGEST_LENGTH = 16
_FEWEST_CANDIDATES = 3  # One for each split.

RunJobs = Callable[[Mapping[str, jobs.PoolJob]], dict[str, dict[str, Any]]]
"""Runs jobs that are given by title, and returns their records by title."""


class _HeldOut(NamedTuple):
    """The best responses to the held-out members, by label, with the learner that they were tuned from."""

    responses: dict[str, BestResponse]
    tried: dict[str, dict[str, float]]
    learner: Network


def make_pool(
    task: Task | str,
    out: FilePath,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    rollouts: bool = True,
    **recipe: Any,
) -> TrainedPool:
    """Train a pool of partners with their best responses, and write its files and ``report.html``.

    Work that the folder already holds is not done again, so a run that was killed goes on where it stopped.

    Args:
        task: A task for a team, or its id.
        out: The folder. Give it as the option ``partners`` afterwards.
        workers: How many jobs run at a time. By default, one for each core.
        executor: Any process-based executor. By default, local processes.
        scheduler: The address of a Dask scheduler, in place of an executor.
        progress: Whether to show progress on standard error.
        rollouts: Whether the report animates each member.
        **recipe: Such as ``method``, ``candidates`` and ``steps``. ``decisiongym list pool`` explains them.

    Returns:
        The pool.

    Raises:
        InputError: The task is not for a team, a setting is wrong, a job failed, or too few candidates passed.
    """
    task = _unseated(make_task(task))
    checked_recipe = recipe_for(task, recipe)
    candidate_jobs = _candidate_jobs(task, checked_recipe)
    _check_settings(task, checked_recipe, next(iter(candidate_jobs.values())))
    store = Store(out)
    start = functools.partial(execute, workers=workers, executor=executor, scheduler=scheduler, progress=progress)
    run = functools.partial(_run_jobs, store, start)
    with store.claimed():
        candidates = _candidates(candidate_jobs, run(candidate_jobs))
        least_return = _least_return(task, checked_recipe, candidates)
        splits = _splits(candidates, checked_recipe, least_return)
        held_out = _find_responses(task, checked_recipe, splits, run)
        findings = _candidate_findings(candidates, least_return)
        findings |= _cross_play(task, checked_recipe, splits, held_out, run)
        members = {split: [_member(candidate, held_out) for candidate in chosen] for split, chosen in splits.items()}
        stored_recipe = values_of(checked_recipe)
        teammates = {candidate.pair.partner.digest: candidate.pair.response for candidate in splits["train"]}
        pool = TrainedPool(to_json(task), task.conditions_for_partners, stored_recipe, members, findings, teammates)
        pool.save(store.folder)
        animations = _animations(task, splits, held_out, run) if rollouts and task.has_view else {}
        write_pool_report(pool, animations, store.folder)
    return pool


def _unseated(task: Task) -> TeamTask:
    """The task with every seating open, and without partners."""
    if not isinstance(task, TeamTask) or task.team_size < 2:
        raise InputError(f"a pool of partners needs a team of two or more, and {task.name} has none")
    if task.reward_space is not None:
        raise InputError(f"a best response needs a single reward, and that of {task.name} is a vector")
    return task.replace(partners=None, num_controlled=None, seat=None, episodes_per_partner=1, split="train")


def _check_settings(task: TeamTask, recipe: PoolRecipe, first_job: jobs.CandidateJob) -> None:
    """Refuse now what would otherwise fail only after the candidates have trained."""
    groups = -(-recipe.candidates // first_job.trainer().settings.size)
    if groups < _FEWEST_CANDIDATES:
        raise InputError(f"candidates = {recipe.candidates} gives {groups} seeds, but each split needs one of its own")
    jobs.LearnerJob(task, [], 0, 1, _tuning_settings(recipe)).learner()
    if recipe.scripted is not None:
        response_agent({"name": recipe.scripted}, task)


def _run_jobs(store: Store, start: Callable[..., None], by_title: Mapping[str, jobs.PoolJob]) -> dict[str, Any]:
    """Run those of the jobs that the store lacks. A job's name is a digest of all that it is given."""
    task_identity = digest(next(iter(by_title.values())).task.identity())
    scheduled = {}
    names = {}
    for title, job in by_title.items():
        description = {"release": __version__, "task": task_identity, "inputs": digest(job.inputs())}
        names[title] = f"{slug(title)}-{digest(description)[:_DIGEST_LENGTH]}"
        scheduled[names[title]] = ScheduledJob(names[title], job, description, title, {})
    start(scheduled, store)
    records = {}
    for title, name in names.items():
        result = store.read(name) or {"error": "its result has vanished"}
        file = store.attachment(name, result)
        if file is None:
            raise InputError(f"{title} failed: {result.get('error')}. Finished work is kept in {store.folder}")
        records[title] = unpack(file.read_bytes(), file)
    return records


def _candidate_jobs(task: TeamTask, recipe: PoolRecipe) -> dict[str, jobs.CandidateJob]:
    """One job for each seed. With more candidates, the earlier ones stay as they were."""
    size = recipe.group if jobs.TRAINERS[recipe.method].trains_in_groups else 1
    rng = np.random.default_rng(derive_seed(recipe.seed, "biases"))
    biases: list[Bias] = []
    by_title = {}
    for number in range(-(-recipe.candidates // size)):
        settings = {"robust": True, **(recipe.candidate_settings or {}), "size": size}
        if recipe.method == "event-rewards" and number % _UNBIASED_EVERY != _UNBIASED_EVERY - 1:
            biases.append(_new_bias(task, rng, biases))
            settings["bias"] = biases[-1]
        seed = derive_seed(recipe.seed, f"candidate {number}")
        by_title[f"candidate {number}"] = jobs.CandidateJob(task, recipe.method, seed, size * recipe.steps, settings)
    return by_title


def _new_bias(task: TeamTask, rng: np.random.Generator, earlier: Sequence[Bias]) -> Bias:
    counter = task.event_counter()
    for _ in range(_BIAS_DRAWS):
        bias = counter.draw_bias(rng)
        if bias not in earlier:
            break
    return bias


def _candidates(by_title: Mapping[str, jobs.CandidateJob], records: Mapping[str, dict[str, Any]]) -> list[Candidate]:
    candidates = []
    for group, (title, job) in enumerate(by_title.items()):
        for stage, suffix in (("final", ""), ("checkpoint", "-early")):
            stored = records[title][stage]
            for place, record in enumerate(stored):
                label = f"p{group * len(stored) + place:02}{suffix}"
                pair = Pair(Network.from_record(record["partner"]), Network.from_record(record["response"]))
                bias = job.settings.get("bias") or {}
                candidates.append(Candidate(label, job.seed, bias, bool(suffix), pair, Trial(**record["trial"])))
    return candidates


def _least_return(task: TeamTask, recipe: PoolRecipe, candidates: Sequence[Candidate]) -> float:
    if recipe.least_return is not None:
        return recipe.least_return
    at_random = task.for_scoring().replace(partners="random")
    runner = EpisodeRunner(make_agent("random", at_random), at_random)
    floor = float(sample_returns(runner, derive_seed(recipe.seed, "random play"), _RANDOM_EPISODES).mean())
    best = max(candidate.trial.pair_return for candidate in candidates)
    return floor + _COMPETENT_SHARE * max(best - floor, np.finfo(float).eps)


def _candidate_findings(candidates: Sequence[Candidate], least_return: float) -> dict[str, Any]:
    finished = [candidate for candidate in candidates if not candidate.is_checkpoint]
    outcomes = Counter(candidate.trial.flaw(least_return) or "passes" for candidate in finished)
    return {"least_return": least_return, "candidates": dict(outcomes.most_common())}


def _splits(candidates: Sequence[Candidate], recipe: PoolRecipe, least_return: float) -> dict[str, list[Candidate]]:
    passed = [candidate for candidate in candidates if candidate.trial.flaw(least_return) is None]
    splits = split_up(passed, recipe.test, recipe.validation, recipe.train)
    if not all(splits.values()):
        outcomes = _candidate_findings(candidates, least_return)["candidates"]
        counts = ", ".join(f"{outcome}: {count}" for outcome, count in outcomes.items())
        best = max(candidate.trial.worst_return for candidate in candidates)
        raise InputError(
            f"too few candidates passed to fill three splits ({counts}). They must earn {least_return:.3g} in every "
            f"seating, and the best earns {best:.3g}. Give more steps than {recipe.steps:,}, or more candidates"
        )
    return splits


def _tuning_settings(recipe: PoolRecipe) -> dict[str, Any]:
    return (recipe.learner_settings or {}) | (recipe.tuning_settings or {})


def _find_responses(
    task: TeamTask, recipe: PoolRecipe, splits: Mapping[str, list[Candidate]], run: RunJobs
) -> _HeldOut:
    """Try each held-out member's own teammate, a fresh response, the learner, the learner tuned, and a script."""
    held_out = splits["validation"] + splits["test"]

    def learner_job(title: str, partners: Sequence[Candidate], *arguments: Any) -> jobs.LearnerJob:
        networks = [candidate.pair.partner for candidate in partners]
        return jobs.LearnerJob(task, networks, derive_seed(recipe.seed, title), *arguments)

    settings = recipe.learner_settings or {}
    first = {"learner": learner_job("learner", splits["train"], recipe.learner_steps, settings)}
    for member in held_out:
        title = f"fresh response to {member.label}"
        first[title] = learner_job(title, [member], recipe.response_steps, settings)
    trained = run(first)
    second = {}
    for member in held_out:
        title = f"tuned response to {member.label}"
        parameters = trained["learner"]["parameters"]
        second[title] = learner_job(title, [member], recipe.tuning_steps, _tuning_settings(recipe), parameters)
    networks = {title: Network.from_record(record["network"]) for title, record in (trained | run(second)).items()}

    choices = {}
    for member in held_out:
        responses: dict[str, jobs.Response] = {
            "trained with it": member.pair.response,
            "trained afresh": networks[f"fresh response to {member.label}"],
            "learner": networks["learner"],
            "tuned learner": networks[f"tuned response to {member.label}"],
        }
        if recipe.scripted is not None:
            responses["scripted"] = {"name": recipe.scripted}
        seed = derive_seed(recipe.seed, f"best response to {member.label}")
        choices[member.label] = jobs.BestResponseJob(task, member.pair.partner, responses, seed)
    chosen = run(choices)
    best = {}
    for label, record in chosen.items():
        origin = record["origin"]
        best[label] = BestResponse(choices[label].responses[origin], origin, task.horizon, record["returns"])
    return _HeldOut(best, {label: record["tried"] for label, record in chosen.items()}, networks["learner"])


def _cross_play(
    task: TeamTask, recipe: PoolRecipe, splits: Mapping[str, list[Candidate]], held_out: _HeldOut, run: RunJobs
) -> dict[str, Any]:
    """Play each test member's best response, the learner and the script beside every test member.

    The headroom is what the best of those loses by being the same for all of them.
    """
    members = splits["test"]
    players: dict[str, jobs.Response] = {
        f"response to {member.label}": held_out.responses[member.label].agent for member in members
    }
    players["learner"] = held_out.learner
    if recipe.scripted is not None:
        players[recipe.scripted] = {"name": recipe.scripted}
    partners = [member.pair.partner for member in members]
    seed = derive_seed(recipe.seed, "cross-play")
    rows = run({label: jobs.CrossPlayRowJob(task, player, partners, seed) for label, player in players.items()})
    returns = np.array([row["returns"] for row in rows.values()])
    best_returns = np.array([held_out.responses[member.label].returns.mean() for member in members])
    headroom = float(1 - (returns / best_returns).mean(axis=1).max()) if (best_returns > 0).all() else None
    return {"cross_play": {"players": list(players), "returns": returns.tolist()}, "headroom": headroom}


def _member(candidate: Candidate, held_out: _HeldOut) -> Member:
    trial = candidate.trial
    facts = {
        "seed": candidate.seed,
        "bias": candidate.bias,
        "pair_return": trial.pair_return,
        "worst_return": trial.worst_return,
        "robustness": trial.robustness,
        "recovery": trial.recovery,
        "responses_tried": held_out.tried.get(candidate.label, {}),
    }
    return Member(candidate.label, candidate.pair.partner, held_out.responses.get(candidate.label), facts)


def _animations(
    task: TeamTask, splits: Mapping[str, list[Candidate]], held_out: _HeldOut, run: RunJobs
) -> dict[str, bytes]:
    """A GIF of each member by its label, with its best response, or in training with its own teammate."""
    by_label = {}
    for members in splits.values():
        for member in members:
            best = held_out.responses.get(member.label)
            response = member.pair.response if best is None else best.agent
            by_label[member.label] = jobs.RolloutJob(task, member.pair.partner, response)
    return {label: record["gif"].tobytes() for label, record in run(by_label).items()}
