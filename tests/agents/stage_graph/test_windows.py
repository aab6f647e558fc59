import pytest
import torch

import decisiongym as dg

TASK = dg.make_task("decisiongym/StageGraph-v0")


def test_the_windows_are_the_padded_demonstrations_cut_every_33_tokens():
    windows = dg.make_agent("sft", TASK, sft_windows="shifted")._windows
    padding = TASK.stop_action + 4
    assert windows.shape[1] == 33
    text = windows.flatten().tolist()
    lines = [tuple(text[first : first + 32]) for first in range(0, len(text) - 31, 32)]
    written = [(path[0], path[-1], *path, TASK.stop_action) for path in TASK.demonstrations(1)]
    expected = [(*line, *[padding] * (32 - len(line))) for line in written]
    assert len(lines) >= len(expected) - 2 and set(lines) <= set(expected) and lines != expected[: len(lines)]


def test_the_loss_covers_every_next_token_but_padding():
    agent = dg.make_agent("sft", TASK, sft_windows="shifted", tokens="instruction")
    network, windows = agent.network, agent._windows[:5]
    log_chances = (network.transformer(network.embedding(windows[:, :-1])) @ network.embedding.weight.T).log_softmax(-1)
    terms = [
        log_chances[row, place, token]
        for row, window in enumerate(windows.tolist())
        for place, token in enumerate(window[1:])
        if token != TASK.stop_action + 4
    ]
    assert network.window_loss(windows).item() == pytest.approx(-torch.stack(terms).mean().item(), rel=1e-5)


def test_fine_tuning_goes_on_from_shifted_windows_and_is_saved(tmp_path):
    agent = dg.make_agent("q-learning", TASK, sft_windows="shifted", sft_updates=5, updates=3).learn()
    agent.save(tmp_path / "agent.zip")
    assert dg.evaluate(dg.load_agent(tmp_path / "agent.zip"), TASK) == pytest.approx(
        dg.evaluate(agent, TASK), nan_ok=True
    )
