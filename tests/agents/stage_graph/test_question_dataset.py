import json

import numpy as np
import pytest

from decisiongym.agents.stage_graph.dataset import Completion, QuestionDataset
from decisiongym.envs.stage_graph import read_musique

NUMBERS = range(40)


def record(number, **changes):
    steps = [
        {"question": f"Who made {number}?", "answer": f"maker {number}", "paragraph_support_idx": 0},
        {"question": "Where was #1 born?", "answer": f"town {number}"},
    ]
    return {
        "id": f"2hop__{number}",
        "question": f"Where was the maker of {number} born?",
        "answer": f"town {number}",
        "question_decomposition": steps,
        "paragraphs": [{"idx": 0, "paragraph_text": f"Maker {number} made it."}],
        "answerable": True,
    } | changes


def dataset(write, records, seed=0):
    return QuestionDataset(read_musique(write("\n".join(map(json.dumps, records)), "q.jsonl")), True, seed)


def test_the_full_version_trains_and_scores_as_the_answerable_one(write):
    answerable = [record(number) for number in NUMBERS]
    twins = [record(number, answerable=False, paragraphs=[]) for number in NUMBERS]
    plain = dataset(write, answerable)
    full = dataset(write, twins[:20] + answerable + twins[20:])
    assert len(full.prompts) == 30
    assert (full.questions, full.prompts) == (plain.questions, plain.prompts)
    assert full.demonstrations() == plain.demonstrations()


@pytest.mark.parametrize(
    "twin",
    [
        record,
        lambda number: record(number, id=None),
        lambda number: record(number, id=number, question=f" WHERE was the maker of {number}  born"),
        lambda number: record(number, question=f"In which town was the maker of {number} born?"),
    ],
)
def test_a_question_that_is_there_twice_is_never_on_both_sides(write, twin):
    records = [record(number) for number in NUMBERS] + [twin(number) for number in NUMBERS]
    for seed in range(3):
        data = dataset(write, np.random.default_rng(seed).permutation(records), seed)
        learned = {question.answers for question in data.questions if question.prompt(True) in data.prompts}
        recalled = [Completion(each.completion() if each.answers in learned else "", True) for each in data.questions]
        rates = data.diagnose(recalled)
        assert (rates["held out"]["success"], rates["all"]["success"]) == (0, 0.75)


def test_a_held_out_question_of_one_hop_is_not_demonstrated(write):
    hops = [{"question": f"Who made {number}?", "answer": f"maker {number}"} for number in NUMBERS]
    data = dataset(write, [hop | {"question_decomposition": [hop]} for hop in hops])
    assert [prompt for prompt, _ in data.demonstrations()] == data.prompts
    assert len(data.prompts) == 30
