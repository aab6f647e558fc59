"""``decisiongym llm``. Building the command line imports this file, so it imports the rest only when it runs."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.table import Table

from decisiongym.console.arguments import add_assignments, add_env_options, parse_assignments
from decisiongym.console.output import Outcome, finite, table
from decisiongym.core.errors import InputError
from decisiongym.core.io.files import check_unicode_path, check_writable, write_file
from decisiongym.core.lookup import make_task

if TYPE_CHECKING:
    from decisiongym.agents.stage_graph.dataset import QuestionDataset, TextDataset
    from decisiongym.agents.stage_graph.language_model import LanguageModel

_STYLES = ("bare", "sentence")
_RATES = ("legality", "bridging", "termination", "success")
_RESULTS_FILE = "results.json"

Diagnosis = dict[str, dict[str, float]]
"""The rates of the event chain, for each group of prompts."""
Row = dict[str, Any]
"""One group's rates, with the names of the ``problem``, the phase that they are ``after``, and the group (``on``)."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of ``llm``."""
    parser.add_argument("model", metavar="MODEL", help="a Hugging Face causal model, by name or folder")
    parser.add_argument(
        "--styles",
        nargs="*",
        choices=_STYLES,
        default=_STYLES,
        help="how the graph's prompts are worded (default: both)",
    )
    add_env_options(parser)
    add_assignments(parser, "--setting", "a setting of the agent llm, such as device=cuda or lora_rank=16")
    parser.add_argument("--musique", metavar="FILE", help="also train and score the model on these questions")
    parser.add_argument("--passages", action="store_true", help="put the supporting passages before each question")
    parser.add_argument("--seed", type=int, default=0, help="seeds the training and the held-out questions")
    parser.add_argument("--out", metavar="DIR", help="the folder for the trained models and results.json")


def run(arguments: argparse.Namespace) -> Outcome:
    """Take a pretrained language model through SFT and GRPO on a stage graph, and diagnose it after each."""
    from decisiongym.loading.agents import make_agent

    task = make_task("decisiongym/StageGraph-v0", **parse_assignments(arguments.set))
    task.replace(split="test")  # A graph with nothing held out is refused before any training.
    settings = parse_assignments(arguments.setting) | {"model": arguments.model}
    # A problem is the graph in one style of prompt, which has no questions, or else MuSiQue.
    problems: dict[str, QuestionDataset | None] = dict.fromkeys(arguments.styles)
    if arguments.musique:
        problems["musique"] = _read_questions(arguments)
    if not problems:
        raise InputError("there is nothing to do: give --styles, --musique or both")
    if arguments.out:
        check_writable(Path(arguments.out, _RESULTS_FILE))
        check_unicode_path(arguments.out, "Transformers")

    rows: list[Row] = []
    results = {"model": arguments.model, "rows": rows}
    for problem, questions in problems.items():
        style = {"style": problem} if questions is None else {}
        # Each problem begins with the pretrained model.
        agent = make_agent("llm", task, arguments.seed, **(settings | style))
        for phase_rows in _train_and_diagnose(agent, problem, questions):
            rows += phase_rows
            if arguments.out:
                write_file(Path(arguments.out, _RESULTS_FILE), json.dumps(results))
        if arguments.out:
            agent.model.save(Path(arguments.out, problem))

    shown: list[Table | str] = [_rates_table(rows)]
    if arguments.out:
        shown.append(f"Saved the models and results in {arguments.out}")
    return Outcome(results, shown)


def _read_questions(arguments: argparse.Namespace) -> "QuestionDataset":
    from decisiongym.agents.stage_graph.dataset import QuestionDataset
    from decisiongym.envs.stage_graph.musique import read_musique

    return QuestionDataset(read_musique(arguments.musique), arguments.passages, arguments.seed)


def _train_and_diagnose(
    agent: "LanguageModel", problem: str, questions: "QuestionDataset | None"
) -> Iterator[list[Row]]:
    """Train on the questions, or without them on the agent's graph, and yield the rows of each phase."""
    dataset = agent.dataset if questions is None else questions
    for phase in _train(agent, problem, dataset):
        diagnosis = _diagnose_paths(agent) if questions is None else _diagnose_answers(agent, questions)
        yield [{"problem": problem, "after": phase, "on": group, **finite(rates)} for group, rates in diagnosis.items()]


def _train(agent: "LanguageModel", problem: str, dataset: "TextDataset") -> Iterator[str]:
    """Train, and yield the name of each phase once it is over."""
    from decisiongym.console.progress import progress_bar

    yield "pretraining"
    settings = agent.settings
    if settings.sft_updates > 0:
        with progress_bar(f"{problem}: SFT", settings.sft_updates) as show:
            agent.fine_tune(dataset, settings.sft_updates, lambda done: show(done, ""))
        yield "SFT"
    if settings.updates > 0:
        with progress_bar(f"{problem}: GRPO", settings.updates) as show:
            agent.reinforce(dataset, settings.updates, lambda done: show(done, ""))
        yield "GRPO"


def _diagnose_paths(agent: "LanguageModel") -> Diagnosis:
    """Score the held-out pairs, together and by horizon."""
    from decisiongym.evaluation.scoring import evaluate

    metrics = evaluate(agent, agent.task, agent.seed)
    names = (*_RATES, "drift")
    horizons = [name.removeprefix("success_h") for name in metrics if name.startswith("success_h")]
    diagnosis = {"held out": {name: metrics[name] for name in names}}
    for horizon in horizons:
        diagnosis[f"held out, h = {horizon}"] = {name: metrics[f"{name}_h{horizon}"] for name in names}
    return diagnosis


def _diagnose_answers(agent: "LanguageModel", dataset: "QuestionDataset") -> Diagnosis:
    prompts = [question.prompt(dataset.passages) for question in dataset.questions]
    return dataset.diagnose(agent.model.complete(prompts, dataset.most_tokens))


def _rates_table(rows: list[Row]) -> Table:
    headings = ["Problem", "After", "On"] + [rate.capitalize() for rate in _RATES]
    cells = []
    for row in rows:
        figures = ["–" if row[rate] is None else f"{row[rate]:.2f}" for rate in _RATES]
        cells.append([row["problem"], row["after"], row["on"], *figures])
    return table(headings, cells, figures=True)
