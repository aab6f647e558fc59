"""The caller's random streams on the GPUs. Generators on the CPU stand in for theirs."""

import pytest
import torch

import decisiongym as dg
from decisiongym.core.global_generators import seeded_globals
from tests.stored_agents import FOLDER

TIGER = "decisiongym/Tiger-v0"


class Generators:
    """Those of two CUDA devices and of MPS, behind torch's own functions. As in torch, reading CUDA's starts it."""

    def __init__(self, monkeypatch):
        self.cuda = [torch.Generator().manual_seed(1), torch.Generator().manual_seed(2)]
        self.mps = torch.Generator().manual_seed(3)
        self.has_started = False
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "is_initialized", lambda: self.has_started)
        for name in ("init", "manual_seed_all", "get_rng_state_all", "set_rng_state_all"):
            monkeypatch.setattr(torch.cuda, name, getattr(self, name))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
        monkeypatch.setattr(torch.mps, "manual_seed", self.mps.manual_seed)
        monkeypatch.setattr(torch.mps, "get_rng_state", self.mps.get_state)
        monkeypatch.setattr(torch.mps, "set_rng_state", self.mps.set_state)

    def init(self):
        self.has_started = True

    def manual_seed_all(self, seed):
        for generator in self.cuda:
            generator.manual_seed(seed)

    def get_rng_state_all(self):
        self.init()
        return [generator.get_state() for generator in self.cuda]

    def set_rng_state_all(self, states):
        for generator, state in zip(self.cuda, states, strict=True):
            generator.set_state(state)

    def draw(self):
        return [torch.rand((), generator=generator).item() for generator in (*self.cuda, self.mps)]


def first_draws(*seeds):
    return [torch.rand((), generator=torch.Generator().manual_seed(seed)).item() for seed in seeds]


@pytest.fixture
def gpus(monkeypatch):
    return Generators(monkeypatch)


@pytest.mark.parametrize("has_started", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda: dg.evaluate(dg.make_agent("random", TIGER), TIGER, episodes=2),
        lambda: dg.evaluate(dg.make_agent("ppo", TIGER, lanes=2), TIGER, episodes=2),
        lambda: dg.load_agent(FOLDER / "sft.zip"),
        lambda: dg.make_agent("fast-ppo", TIGER, lanes=2).learn(1),
    ],
    ids=["evaluating", "building an SB3 model", "opening", "learning"],
)
def test_the_callers_streams_go_on(gpus, call, has_started):
    gpus.has_started = has_started
    call()
    assert gpus.draw() == first_draws(1, 2, 3)


def test_evaluating_does_not_start_cuda(gpus):
    dg.evaluate(dg.make_agent("random", TIGER), TIGER, episodes=2)
    assert not gpus.has_started


def test_the_gpus_are_seeded_inside_and_put_back_after_an_error(gpus):
    with pytest.raises(KeyError), seeded_globals(7, start_gpus=True):
        assert gpus.draw() == first_draws(7, 7, 7)
        raise KeyError
    assert gpus.draw() == first_draws(1, 2, 3)


def test_a_forked_process_that_cannot_start_cuda_goes_on(gpus, monkeypatch):
    def refuse():
        raise RuntimeError("Cannot re-initialize CUDA in forked subprocess")

    monkeypatch.setattr(torch.cuda, "init", refuse)
    with seeded_globals(7, start_gpus=True):
        assert [torch.rand(()).item()] == first_draws(7)
