"""The minimal Transformer with its four ways to train, and pretrained language models."""

import copy
import itertools
import json
import pickle

import numpy as np
import pytest
import torch

import decisiongym as dg
from decisiongym.agents.stage_graph import losses
from decisiongym.agents.stage_graph.dataset import PathDataset
from decisiongym.agents.stage_graph.network import PathNetwork, Paths
from decisiongym.cli.main import main
from decisiongym.core.records import digest
from decisiongym.envs.stage_graph.text import prompt
from tests.envs.stage_graph.test_stage_graph import BRANCHING, ID, as_set

BRIEF = {"sft_updates": 8, "updates": 6}
MODEL = "distilbert/distilgpt2"


def test_grpo_solves_the_long_pairs_that_sft_cannot_and_is_saved_whole(tmp_path):
    task = dg.make_task(ID)
    agent = dg.make_agent("grpo", task, sft_updates=400, updates=200)
    before = {}

    def score_after_sft(steps):
        if steps == 0:
            before.update(dg.evaluate(agent, task))

    agent.learn(callback=score_after_sft)
    after = dg.evaluate(agent, task)
    assert before["success_h1"] > 0.8 and before["success_h3"] < 0.3 and after["success_h3"] > 0.5
    assert agent.updates == 200
    agent.save(tmp_path / "agent.zip")
    assert dg.evaluate(dg.load_agent(tmp_path / "agent.zip"), task) == pytest.approx(after, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("sft", {"sft_updates": 30, "demonstrated": 3, "cut": 0.5, "sft_loss": "sequence"}),
        ("grpo", BRIEF | {"tokens": "instruction"}),
        ("nfpo", BRIEF | {"kl": 0.1}),
        ("q-learning", BRIEF),
    ],
)
def test_no_held_out_pair_reaches_training(monkeypatch, name, settings):
    task = dg.make_task(ID, split="test")
    prompted = set()
    real_prompts = PathNetwork.prompts

    def recording_prompts(network, pairs):
        prompted.update(as_set(pairs))
        return real_prompts(network, pairs)

    monkeypatch.setattr(PathNetwork, "prompts", recording_prompts)
    dg.make_agent(name, task.for_tuning(), **settings).learn()
    assert len(prompted) > 60
    assert prompted <= as_set(task.pairs("train")) - as_set(task.pairs("validation"))


def test_no_held_out_pair_reaches_an_environment_or_a_language_model():
    task = dg.make_task(ID)
    assert as_set(dg.make_simulator(task, 20_000).reset(seed=0)[:, 0, :2]) == as_set(task.pairs("train"))
    dataset = PathDataset(task.replace(split="test"), "bare")
    prompts = dataset.prompts + [prompt for prompt, _ in dataset.demonstrations()]
    assert {tuple(map(int, prompt.split()[:2])) for prompt in prompts} == as_set(task.pairs("train"))


@pytest.mark.parametrize("tokens", ["bare", "instruction"])
def test_cached_rollouts_training_logits_and_predict_agree(tokens):
    task = dg.make_task(ID, masks=True, stop="forced")
    agent = dg.make_agent("sft", task, tokens=tokens, layers=2, heads=2, sft_updates=60).learn()
    pairs = task.pairs()
    paths = agent.network.roll_out(dg.make_simulator(task, len(pairs)), pairs, temperature=0)
    assert (agent.network(paths.pairs, paths.actions).argmax(-1) == paths.actions)[paths.taken].all()
    forced = paths.written & ~paths.taken
    assert forced.any() and (paths.actions[forced] == 40).all() and (forced.sum(1) * 1.5 == paths.rewards.sum(1)).all()
    current = pairs[:, 0]
    memory = None
    for action, taken in zip(paths.actions.T.numpy(), paths.taken.T.numpy(), strict=True):
        chosen, memory = agent.predict(np.column_stack([pairs, current]), memory, deterministic=True)
        assert (chosen == action)[taken].all()
        current = np.minimum(action, 39)


def enumerated(logits):
    """The log-probabilities of each token of all sequences of three bits. There are logits for each prefix."""
    sequences = list(itertools.product((0, 1), repeat=3))
    prefixes = torch.tensor([[0, 1 + a, 3 + 2 * a + b] for a, b, _ in sequences])
    return losses.log_likelihood(logits[prefixes], torch.tensor(sequences))


def nfpo_gradient(logits, rollout_logits, rewards, *limits):
    """Its expectation under the rollout policy."""
    log_rollout = enumerated(rollout_logits)
    terms = losses.nfpo_terms(enumerated(logits), log_rollout, rewards[:, None], torch.ones(8, 3), *limits)
    return -torch.autograd.grad((log_rollout.sum(1).exp() * terms.sum(1)).sum(), logits)[0]


def random_case(seed):
    generator = torch.Generator().manual_seed(seed)
    logits, rollout_logits = torch.randn(2, 7, 2, dtype=torch.float64, generator=generator)
    return logits.requires_grad_(), rollout_logits, torch.randn(8, dtype=torch.float64, generator=generator)


@pytest.mark.parametrize("seed", range(3))
def test_nfpo_with_one_step_is_the_masked_policy_gradient(seed):
    logits, rollout_logits, rewards = random_case(seed)
    policy = enumerated(logits).exp()
    rollout = enumerated(rollout_logits).exp()
    gain = rewards[:, None]
    kept = ~(((gain > 0) & (policy > rollout + 0.2)) | ((gain < 0) & (policy < rollout - 0.2)))
    assert not kept.all()
    (expected,) = torch.autograd.grad((rollout.prod(1, keepdim=True) * kept * gain * policy / rollout).sum(), logits)
    assert torch.allclose(nfpo_gradient(logits, rollout_logits, rewards, 1, 3.0, 0.2, 0.2), expected)


@pytest.mark.parametrize("seed", range(3))
def test_nfpo_with_the_whole_trace_is_the_exact_gradient(seed):
    logits, rollout_logits, rewards = random_case(seed)

    def exact():
        return torch.autograd.grad((enumerated(logits).sum(1).exp() * rewards).sum(), logits)[0]

    def visits(policy_logits):
        log_policy = enumerated(policy_logits.detach())
        return torch.cat([torch.ones(1), log_policy[::4, 0].exp(), log_policy[::2, :2].sum(1).exp()])[:, None]

    # The trace corrects what follows a token. Each prefix is still met as often as the rollout policy meets it.
    whole = nfpo_gradient(logits, rollout_logits, rewards, 3, None, None, None)
    assert torch.allclose(whole * visits(logits) / visits(rollout_logits), exact())
    rollout_logits[:3] = logits.detach()[:3]
    assert torch.allclose(nfpo_gradient(logits, rollout_logits, rewards, 3, None, None, None), exact())
    assert not torch.allclose(nfpo_gradient(logits, rollout_logits, rewards, 1, None, None, None), exact())


def test_the_trace_clips_each_ratio_and_then_their_product():
    ratios = torch.tensor([[1.0, 9.0, 0.3, 1.1, 2.0]])
    assert losses.forward_trace(ratios.log(), 3, 3.0, 0.2)[0].tolist() == pytest.approx([1, 0.8, 1.2, 1.2, 1])


def test_q_values_are_fitted_to_one_step_targets():
    values = torch.tensor([[[1.0, 2.0], [3.0, 5.0], [7.0, 9.0]]])
    taken = torch.tensor([[True, True, False]])
    paths = Paths(None, torch.tensor([[0, 1, 0]]), taken, taken, torch.tensor([[0.5, 1.5, 0]]))
    assert losses.squared_td_errors(values, paths)[0, :2].tolist() == [(1 - 0.5 - 5) ** 2, (5 - 1.5) ** 2]


@pytest.fixture(scope="module")
def small_model(tmp_path_factory):
    """The first layer of the real model, with only its commonest tokens, which is quick enough for a test."""
    transformers = pytest.importorskip("transformers", reason="no llm extra")
    pytest.importorskip("trl", reason="no llm extra")
    try:
        tokeniser = transformers.AutoTokenizer.from_pretrained(MODEL)
        model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, n_layer=1)
    except OSError as error:
        pytest.skip(f"{MODEL} cannot be downloaded: {error}")
    learned = json.loads(tokeniser.backend_tokenizer.to_str())["model"]
    vocabulary = {word: index for word, index in learned["vocab"].items() if index < 1000} | {"<|endoftext|>": 1000}
    small = transformers.GPT2Tokenizer(vocab=vocabulary, merges=[tuple(pair) for pair in learned["merges"][:744]])
    model.transformer.wte.weight.data[1000] = model.transformer.wte.weight.data[-1]
    model.resize_token_embeddings(1001)
    for config in (model.config, model.generation_config):
        config.bos_token_id = config.eos_token_id = 1000
    folder = tmp_path_factory.mktemp("model")
    model.save_pretrained(folder)
    small.save_pretrained(folder)
    return str(folder)


def test_a_pretrained_model_goes_through_sft_grpo_and_the_diagnostic(small_model, write, tmp_path, capsys):
    questions = write(f"{json.dumps(BRANCHING)}\n" * 4, "questions.jsonl")
    graph = "--set stages=3 nodes_per_stage=4 edge_probability=0.5 held_out=0.3"
    common = f"llm {small_model} {graph} --json --setting updates=1 groups=2 samples=2 sft_batch=8 sft_rate=5e-4"
    assert main(f"{common} sft_updates=40 --out {tmp_path / 'out'}".split()) == 0
    rows = {(row["problem"], row["after"], row["on"]): row for row in json.loads(capsys.readouterr().out)["rows"]}
    task = dg.make_task(ID, stages=3, nodes_per_stage=4, edge_probability=0.5, held_out=0.3)
    pairs = task.pairs("train", horizon=1).tolist()
    for style in ("bare", "sentence"):
        trained = dg.make_agent("llm", task, model=str(tmp_path / "out" / style), style=style)
        assert rows[style, "pretraining", "held out"]["legality"] == 0 < rows[style, "SFT", "held out"]["legality"]
        assert dg.evaluate(trained, task)["legality"] == rows[style, "GRPO", "held out"]["legality"]
        answers = trained.model.complete([prompt(*pair, style) for pair in pairs], 12)
        outputs = [(*pair, answer.with_stop()) for pair, answer in zip(pairs, answers, strict=True)]
        assert task.diagnose(outputs)["success"] > 0.2
    assert main(f"{common} sft_updates=2 --styles --musique {questions}".split()) == 0
    assert [row["on"] for row in json.loads(capsys.readouterr().out)["rows"]] == ["held out", "all"] * 3


def test_a_cut_off_completion_has_no_stop_and_grpo_is_anchored_to_sft(small_model, monkeypatch):
    import trl

    agent = dg.make_agent("llm", ID, model=small_model, sft_updates=2, sft_batch=2, updates=1, groups=1, samples=2)
    start, goal = agent.task.pairs()[agent.task.graph.has_edges(*agent.task.pairs().T)][0]
    index = agent.dataset.prompts.index(f"{start} {goal} {start}")
    tokens = agent.model.tokeniser.encode(f" {goal}")
    cut_off = agent.model.decode(tokens)
    ended = agent.model.decode([*tokens, 1000])
    assert agent.dataset.rewards([index, index], [cut_off, ended]) == [0, 1.5]
    pretrained = agent.network.transformer.ln_f.bias.clone()
    trainers = []
    monkeypatch.setattr(trl.GRPOTrainer, "train", lambda trainer: trainers.append(trainer))
    agent.learn()
    anchor = trainers[0].ref_model.transformer.ln_f.bias
    assert torch.equal(anchor, agent.network.transformer.ln_f.bias) and not torch.equal(anchor, pretrained)


def test_copies_made_after_each_phase_train_as_the_original_and_leave_it_alone(small_model):
    agent = dg.make_agent("llm", ID, model=small_model, sft_updates=1, sft_batch=2, updates=0, groups=1, samples=2)
    twin = copy.deepcopy(agent.learn())
    after_sft = digest(agent.parameters())
    twin.reinforce(twin.dataset, 2, lambda done: None)
    assert digest(agent.parameters()) == after_sft
    agent.reinforce(agent.dataset, 2, lambda done: None)
    assert digest(pickle.loads(pickle.dumps(agent)).parameters()) == digest(twin.parameters()) != after_sft


def test_a_model_that_cannot_be_loaded_is_a_clear_error(tmp_path, capsys):
    pytest.importorskip("trl", reason="no llm extra")
    assert main(["llm", str(tmp_path)]) == 2
    assert "cannot load the causal model" in capsys.readouterr().err
