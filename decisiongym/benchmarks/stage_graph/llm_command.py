"""``decisiongym llm``."""

import argparse
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from decisiongym.console.arguments import add_assignments, add_env_options, parse_assignments
from decisiongym.console.output import Outcome, finite, table
from decisiongym.core.errors import InputError
from decisiongym.core.io.files import check_writable, write_file

_STYLES, _RATES = ("bare", "sentence"), ("legality", "bridging", "termination", "success")

Diagnosis = dict[str, dict[str, float]]
"""The event chain of each group of prompts."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments of ``llm``."""
    add = parser.add_argument
    add("model", metavar="MODEL", help="a Hugging Face causal model, by name or folder")
    add("--styles", nargs="*", choices=_STYLES, default=_STYLES, help="of the graph's prompts (default: both)")
    add_env_options(parser)
    add_assignments(parser, "--setting", "a setting of the agent llm, such as sft_updates=100 or device=cuda")
    add("--musique", metavar="FILE", help="also train and score the model on these questions")
    add("--passages", action="store_true", help="put the supporting passages before each question")
    add("--seed", type=int, default=0)
    add("--out", metavar="DIR", help="for the trained models and results.json")


def run(arguments: argparse.Namespace) -> Outcome:
    """Take a pretrained language model through SFT and GRPO on a stage graph, and diagnose it after each."""
    from decisiongym.agents.stage_graph.dataset import QuestionLesson
    from decisiongym.core.lookup import make_task
    from decisiongym.envs.stage_graph.musique import read_musique
    from decisiongym.loading.agents import make_agent

    task = make_task("decisiongym/StageGraph-v0", **parse_assignments(arguments.set))
    task.replace(split="test")  # A graph with nothing held out is refused before any training.
    settings = parse_assignments(arguments.setting) | {"model": arguments.model}
    problems: dict[str, Any] = dict.fromkeys(arguments.styles)
    if arguments.musique:
        problems["musique"] = QuestionLesson(read_musique(arguments.musique), arguments.passages, arguments.seed)
    if not problems:
        raise InputError("there is nothing to do: give --styles, --musique or both")
    if arguments.out:
        check_writable(Path(arguments.out, "results.json"))
    rows: list[dict[str, Any]] = []
    for name, lesson in problems.items():
        agent = make_agent("llm", task, arguments.seed, **settings | ({} if lesson else {"style": name}))
        for phase in _phases(agent, name, lesson or agent.lesson):
            for group, rates in (_on_questions(agent, lesson) if lesson else _on_paths(agent)).items():
                rows.append({"problem": name, "after": phase, "on": group, **finite(rates)})
            if arguments.out:
                write_file(Path(arguments.out, "results.json"), json.dumps({"model": arguments.model, "rows": rows}))
        if arguments.out:
            agent.model.save(Path(arguments.out, name))
    cells = [
        [
            row["problem"],
            row["after"],
            row["on"],
            *("–" if row[rate] is None else f"{row[rate]:.2f}" for rate in _RATES),
        ]
        for row in rows
    ]
    shown: list[Any] = [table(["Problem", "After", "On", *map(str.capitalize, _RATES)], cells, figures=True)]
    saved = [f"Saved the models and results in {arguments.out}"] * bool(arguments.out)
    return Outcome({"model": arguments.model, "rows": rows}, shown + saved)


def _phases(agent: Any, problem: str, lesson: Any) -> Iterator[str]:
    """Train, and yield the name of each phase once it is over."""
    from decisiongym.console.progress import progress_bar

    yield "pretraining"
    phases: list[tuple[str, Callable[..., None], int]] = [
        ("SFT", agent.fine_tune, agent.settings.sft_updates),
        ("GRPO", agent.reinforce, agent.settings.updates),
    ]
    for phase, run, updates in phases:
        if updates:
            with progress_bar(f"{problem}: {phase}", updates) as show:
                run(lesson, updates, lambda done, show=show: show(done, ""))
            yield phase


def _on_paths(agent: Any) -> Diagnosis:
    from decisiongym.evaluation.scoring import evaluate

    metrics = evaluate(agent, agent.task, agent.seed)
    horizons = [name.removeprefix("success_h") for name in metrics if name.startswith("success_h")]
    groups = {"held out": ""} | {f"held out, h = {horizon}": f"_h{horizon}" for horizon in horizons}
    return {group: {rate: metrics[rate + suffix] for rate in (*_RATES, "drift")} for group, suffix in groups.items()}


def _on_questions(agent: Any, lesson: Any) -> Diagnosis:
    prompts = [question.prompt(lesson.passages) for question in lesson.questions]
    return lesson.diagnose(agent.model.complete(prompts, lesson.most_tokens))
