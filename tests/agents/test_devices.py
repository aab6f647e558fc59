"""Agents on devices other than the CPU. No GPU is needed: a stand-in computes on the CPU."""

import dataclasses
import zipfile
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3
import torch

import decisiongym as dg
from decisiongym.cli.main import main
from decisiongym.core.io import archive
from decisiongym.core.records import digest
from tests.pretend_gpu import PretendGPU
from tests.stored_agents import FOLDER, actions_of

MISSING = "cuda:99"
KINDS = ["bass", "bc", "bc-gru", "coot", "dqn", "grpo", "mappo", "ppo", "recurrent-ppo"]

pytestmark = pytest.mark.filterwarnings("ignore:You are trying to run .* on the GPU")


def like_stored(name, **settings):
    stored = dg.load_agent(FOLDER / f"{name}.zip")
    return dg.make_agent(name, stored.task, stored.seed, **vars(stored.settings) | settings)


def claiming(name, device, folder):
    """A copy of a stored agent that says it was on this device."""
    record = archive.unpack((FOLDER / f"{name}.zip").read_bytes(), name)
    record["settings"]["device"] = device
    path = folder / "agent.zip"
    path.write_bytes(archive.pack(record))
    return path


def test_the_stand_in_refuses_what_a_gpu_does():
    with PretendGPU():
        there = torch.ones(2, device="mps") * 2
        assert there.cpu().numpy().tolist() == [2, 2]
        with pytest.raises(RuntimeError, match="same device"):
            there + torch.ones(2)
        with pytest.raises(TypeError, match="numpy"):
            there.numpy()
        with pytest.raises(TypeError, match="float64"):
            torch.as_tensor(np.ones(2), device="mps")


@pytest.mark.parametrize("name", KINDS)
def test_an_agent_learns_on_a_gpu_what_it_does_on_the_cpu_and_opens_without_one(name, monkeypatch, tmp_path):
    backend = {"backend": "torch"} if name == "mappo" else {}
    on_cpu = like_stored(name, **backend).learn(64)
    if name == "bass":
        generator = torch.Generator
        monkeypatch.setattr(torch, "Generator", lambda device: generator())
    with PretendGPU() as gpu:
        agent = like_stored(name, device="mps").learn(64)
        agent.resume(agent.training_state(), 0)
        agent.save(tmp_path / "agent.zip")
        actions = actions_of(agent, lanes=[0])
    assert gpu.operations > 100
    opened = dg.load_agent(tmp_path / "agent.zip", device="cpu")
    assert digest(opened.parameters()) == digest(on_cpu.parameters())
    assert actions_of(opened, lanes=[0]) == actions


def test_clipping_needs_no_foreach_kernels(monkeypatch):
    monkeypatch.setattr(torch.nn.utils.clip_grad, "_device_has_foreach_support", lambda device: False)
    monkeypatch.setattr(torch.nn.utils.clip_grad, "_has_foreach_support", lambda tensors, device: False)
    agent = like_stored("sft")
    agent.gradient_step(sum(weight.sum() for weight in agent.network.parameters()), clip=0.5)
    gradient = torch.cat([weight.grad.flatten() for weight in agent.network.parameters()])
    assert gradient.norm().item() == pytest.approx(0.5, rel=1e-4)


class Doubles(gym.Env):
    """Its observations and actions are float64, and a time limit ends it."""

    observation_space = gym.spaces.Box(-1, 1, (2,), np.float64)
    action_space = gym.spaces.Box(-1, 1, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.uniform(-1, 1, 2), {}

    def step(self, action):
        return self.np_random.uniform(-1, 1, 2), float(action[0]), False, False, {}


@pytest.mark.parametrize(
    ("name", "settings"), [("ppo", {"lanes": 2, "n_steps": 4}), ("bc", {"demonstrators": "random", "episodes": 2})]
)
def test_float64_spaces_train_on_mps(name, settings, monkeypatch):
    spec = gym.envs.registration.EnvSpec("Doubles-v0", Doubles, max_episode_steps=3)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    on_cpu = dg.make_agent(name, spec.id, **settings).learn(8)
    with PretendGPU():
        agent = dg.make_agent(name, spec.id, device="mps", **settings).learn(8)
        assert digest(agent.parameters()) == digest(on_cpu.parameters())
        action, _ = agent.predict(np.zeros(2), deterministic=True)
    assert action == on_cpu.predict(np.zeros(2), deterministic=True)[0]


@pytest.mark.parametrize("name", ["bc", "dqn", "fast-ppo", "ppo", "sft"])
@pytest.mark.parametrize("device", [MISSING, "hpu", "abacus", ""])
def test_a_missing_device_is_refused_by_name(name, device):
    with pytest.raises(dg.InputError, match=f"device = {device!r} cannot be used") as refusal:
        like_stored(name, device=device).learn(64)
    assert "\n" not in str(refusal.value)


def test_a_command_refuses_a_missing_device(capsys):
    assert main(["train", "--env", "decisiongym/Tiger-v0", "--agent", "ppo", "--setting", f"device={MISSING}"]) == 2
    assert MISSING in capsys.readouterr().err


def test_sb3s_own_name_for_any_device_is_kept(tmp_path):
    assert dg.load_agent(claiming("ppo", "auto", tmp_path)).settings.device == "auto"


@pytest.mark.parametrize("name", ["bc", "fast-ppo", "ppo", "sft"])
def test_an_agent_from_a_missing_gpu_acts_as_it_did_and_learns_on(name, tmp_path):
    agent = dg.load_agent(claiming(name, MISSING, tmp_path))
    assert agent.settings.device == "cpu"
    assert actions_of(agent) == actions_of(dg.load_agent(FOLDER / f"{name}.zip"))
    steps = agent.steps
    assert agent.learn(64).steps > steps


def test_an_agent_opens_on_its_own_device_unless_another_is_named(tmp_path):
    with PretendGPU("cuda:1") as gpu:
        path = claiming("sft", "cuda:1", tmp_path)
        assert dg.load_agent(path).network.embedding.weight.device == gpu.device
        assert dg.load_agent(path, device="cpu").network.embedding.weight.device.type == "cpu"
        assert dg.load_agent(FOLDER / "sft.zip", gpu.device).network.embedding.weight.device == gpu.device
        assert actions_of(dg.load_agent(FOLDER / "random.zip", gpu.device))


@pytest.mark.parametrize("name", ["fast-ppo", "ppo", "random", "sft"])
def test_opening_on_a_missing_device_is_refused(name):
    with pytest.raises(dg.InputError, match=MISSING):
        dg.load_agent(FOLDER / f"{name}.zip", device=MISSING)


@dataclass(frozen=True)
class InputSettings:
    device: str = "joystick"


class Steered(dg.Agent[InputSettings]):
    pass


def test_a_device_that_is_not_torchs_is_left_as_it_was_saved(tmp_path):
    Steered("decisiongym/Tiger-v0", device="keyboard").save(tmp_path / "agent.zip")
    assert dataclasses.asdict(dg.load_agent(tmp_path / "agent.zip").settings) == {"device": "keyboard"}


def test_an_sb3_archive_from_a_gpu_opens_on_the_cpu_or_where_it_is_told(monkeypatch, tmp_path):
    model = stable_baselines3.PPO("MlpPolicy", dg.make_sb3("decisiongym/Tiger-v0", 2), device="cpu")
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: MISSING)
        model.save(tmp_path / "model.zip")
    with zipfile.ZipFile(tmp_path / "model.zip") as file, pytest.raises(RuntimeError, match="CUDA"):
        torch.load(file.open("policy.pth"))

    opened = dg.load_agent(tmp_path / "model.zip")
    assert opened.device.type == "cpu"
    assert torch.equal(opened.policy.action_net.weight, model.policy.action_net.weight)
    with PretendGPU() as gpu:
        monkeypatch.setattr(torch, "load", lambda file, map_location, **others: torch.serialization.load(file, "cpu"))
        assert dg.load_agent(tmp_path / "model.zip", device="mps").policy.action_net.weight.device == gpu.device
