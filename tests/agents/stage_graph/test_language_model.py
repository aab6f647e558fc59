"""The agent ``llm`` on other devices, in other types and with adapters. The model is the tiny stored one."""

import copy
import json
import pickle
import shutil

import numpy as np
import pytest
import torch

import decisiongym as dg
from decisiongym.cli.main import main
from decisiongym.core.records import digest
from tests.pretend_gpu import PretendGPU
from tests.stored_agents import FOLDER, actions_of

trl = pytest.importorskip("trl", reason="no llm extra")

MODEL = FOLDER / "tiny-language-model"
TASK = dg.make_task("decisiongym/StageGraph-v0", stages=2, nodes_per_stage=4, edge_probability=0.6)
BRIEF = {"sft_updates": 2, "sft_batch": 2, "sft_rate": 1e-2, "updates": 1, "groups": 1, "samples": 2}


def make(model=MODEL, seed=0, **settings):
    return dg.make_agent("llm", TASK, seed, model=str(model), **BRIEF | settings)


def logits(agent):
    with torch.no_grad():
        return agent.model.network.eval()(torch.tensor([[3, 4, 5]])).logits.float()


@pytest.fixture
def trainers(monkeypatch):
    """Every trainer that has run."""
    found = []
    for kind in (trl.SFTTrainer, trl.GRPOTrainer):

        def train(trainer, original=kind.train):
            found.append(trainer)
            return original(trainer)

        monkeypatch.setattr(kind, "train", train)
    return found


def test_it_trains_on_the_second_of_several_gpus(monkeypatch, trainers):
    on_cpu = make().learn()
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_name", str)
    with PretendGPU("cuda:1") as gpu:
        agent = make(device="cuda:1").learn()
        *_, grpo = trainers
        weights = [*agent.network.parameters(), *grpo.ref_model.parameters()]
        assert {weight.device for weight in weights} == {gpu.device}
        assert [(trainer.args.device, trainer.args.n_gpu) for trainer in trainers[2:]] == [(gpu.device, 1)] * 2
        assert digest(agent.parameters()) == digest(on_cpu.parameters())


def test_a_missing_device_is_refused_before_the_model_is_fetched(capsys):
    assert main(["llm", "no/such-model", "--setting", "device=cuda:99"]) == 2
    assert "device = 'cuda:99' cannot be used" in capsys.readouterr().err


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_it_trains_and_is_saved_in_half_precision(dtype, tmp_path):
    agent = make(dtype=dtype)
    before = logits(agent)
    agent.learn().save(tmp_path / "agent.zip")
    opened = dg.load_agent(tmp_path / "agent.zip")
    assert {weight.dtype for one in (agent, opened) for weight in one.network.parameters()} == {getattr(torch, dtype)}
    assert logits(agent).isfinite().all()
    assert not torch.equal(logits(agent), before)
    assert torch.equal(logits(opened), logits(agent))


def test_lora_trains_and_saves_only_its_adapters(tmp_path):
    agent = make(lora_rank=2)
    frozen = {name: weight.clone() for name, weight in agent.network.named_parameters() if "lora_" not in name}
    assert torch.equal(logits(agent), logits(make()))
    agent.learn()
    assert not torch.allclose(logits(agent), logits(make()), atol=1e-4)
    assert all(torch.equal(agent.network.get_parameter(name), weight) for name, weight in frozen.items())
    layer_sizes = [(16, 48), (16, 16), (16, 64), (64, 16)]
    assert sum(array.size for array in agent.parameters()["weights"].values()) == 2 * np.sum(layer_sizes)

    agent.save(tmp_path / "agent.zip")
    agent.model.save(tmp_path / "merged")
    for twin in (dg.load_agent(tmp_path / "agent.zip"), pickle.loads(pickle.dumps(agent)), copy.deepcopy(agent)):
        assert torch.equal(logits(twin), logits(agent))
    assert torch.allclose(logits(make(tmp_path / "merged")), logits(agent), atol=1e-5)

    agent.network.save_pretrained(tmp_path / "adapters")
    agent.model.tokeniser.save_pretrained(tmp_path / "adapters")
    with pytest.raises(dg.InputError, match="only adapters"):
        make(tmp_path / "adapters").learn()


def test_with_lora_each_round_of_grpo_is_anchored_to_the_model_before_it(monkeypatch):
    agent = make(lora_rank=2, dtype="bfloat16")
    anchors = []

    def note_anchor(trainer):
        with trl.trainer.utils.use_adapter(trainer.model, adapter_name="ref"):
            anchors.append(logits(agent))

    monkeypatch.setattr(trl.GRPOTrainer, "train", note_anchor)
    for _ in range(2):
        before = logits(agent)
        agent.learn()
        assert torch.equal(anchors[-1], logits(agent))
        assert not torch.equal(anchors[-1], before)


def test_the_seed_alone_decides_the_first_adapters():
    first, again, other = (digest(make(seed=seed, lora_rank=2).parameters()) for seed in (0, 0, 1))
    assert first == again != other


def test_lora_alpha_needs_a_rank():
    with pytest.raises(dg.InputError, match="lora_rank"):
        make(lora_alpha=8)


def with_end_tokens(folder, tokens):
    shutil.copytree(MODEL, folder / "model")
    (folder / "model" / "generation_config.json").write_text(json.dumps({"eos_token_id": tokens}))
    return folder / "model"


@pytest.mark.parametrize("declared", [11, [11], [0, 11]])
def test_every_end_token_is_a_stop(declared, tmp_path):
    model = make(with_end_tokens(tmp_path, declared)).model
    text = model.tokeniser.decode([3, 4])
    for tokens in ([3, 4, 0], [3, 4, 11], [3, 4, 11, 5, 0], [3, 4, 0, 5, 11]):
        assert model.decode(tokens) == (text, True)
    assert model.decode([3, 4]) == (text, False)


def test_generation_stops_at_the_models_own_end_token(tmp_path):
    agent = make()
    prompt = agent.dataset.prompts[0]
    ((text, ended),) = agent.model.complete([prompt], 1)
    assert text and not ended
    folder = with_end_tokens(tmp_path, [0, *agent.model.tokeniser.encode(text)])
    assert make(folder).model.complete([prompt], 4) == [("", True)]


def test_an_end_token_that_only_the_model_names_will_do(tmp_path):
    folder = with_end_tokens(tmp_path, 0)
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "TokenizersBackend"}))
    assert actions_of(make(folder), lanes=[0]) == actions_of(make(), lanes=[0])
