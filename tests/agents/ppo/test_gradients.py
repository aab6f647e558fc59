"""The compiled back end against autograd, and the optimiser against torch's."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import decisiongym as dg
from decisiongym.agents.ppo import minibatches
from decisiongym.agents.ppo.autograd.gradient import TorchGradient
from decisiongym.agents.ppo.autograd.modules import BuiltInTower
from decisiongym.agents.ppo.compiled.gradient import CompiledGradient
from decisiongym.agents.ppo.minibatches import LossWeights, row_groups, samples_of, shuffled
from decisiongym.agents.ppo.optimiser import Optimiser, StepSizes
from decisiongym.agents.ppo.weights import Weights
from decisiongym.core.jit import numerics
from decisiongym.core.jit.kernels import compiled
from tests.agents.ppo.cases import TINY, Echo, collected, weights_of

FORAGING = ("Foraging-v0", {"horizon": 5})
MOVING = ("MovingOut-v0", {"map": "sofa", "horizon": 5})


def task_for(case):
    return Echo(**case) if isinstance(case, dict) else dg.make_task(case[0], **case[1])


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(minibatches, "_CHUNK_ROWS", 40)
    monkeypatch.setattr(minibatches, "_FEWEST_SEQUENCES", 3)


def assert_close(weights, expected):
    for name in weights.names:
        ours, theirs = weights.part(weights.gradient, name), weights.part(expected, name)
        assert np.abs(theirs).max() > 1e-5, name
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=2e-5 * np.abs(theirs).max(), err_msg=name)


@pytest.mark.parametrize("network", ["mlp", "gru", "mingru"])
@pytest.mark.parametrize(
    ("name", "case", "settings"),
    [
        ("fast-ppo", {}, {}),
        ("fast-ppo", {"masks": True}, {}),
        ("fast-ppo", {"actions": "several"}, {}),
        ("fast-ppo", {"actions": "box"}, {}),
        ("fast-ppo", {"actions": "box"}, {"share_trunk": False}),
        ("fast-ppo", {"actions": "box"}, {"action_bins": 5}),
        ("fast-ppo", FORAGING, {}),
        ("mappo", FORAGING, {}),
        ("shapley-poam", FORAGING, {"beta": 0.4}),
    ],
)
def test_the_compiled_gradient_is_autograds(name, case, settings, network):
    agent, rollout = collected(name, task_for(case), network=network, backend="torch", **settings)
    (model,), rng = agent.policy.networks, np.random.default_rng(1)
    samples = samples_of(rollout, agent.estimate_returns(rollout), agent.critic_learns_from_partners)
    samples["log_prob"] += rng.normal(0, 0.3, len(samples))  # So that ratios are clipped on both sides.
    groups = row_groups(np.ones_like(rollout.controlled), model.has_memory, bool(agent.team_value_weight))
    rows = shuffled(groups, 2, rng)[0]
    weights = LossWeights(clip_range=0.2, entropy=0.3, value=0.7, team_value=agent.team_value_weight)

    by_autograd = TorchGradient(model.in_torch(lambda: agent._build_in_torch(0)), None)(rollout, samples, rows, weights)
    expected = model.weights.gradient.copy()
    by_hand = CompiledGradient(model, agent.policy.actions)(rollout, samples, rows, weights)
    assert by_hand == pytest.approx(by_autograd, abs=1e-4)
    assert_close(model.weights, expected)


@pytest.mark.parametrize("case", [FORAGING, MOVING])
def test_the_teammate_models_gradient_is_autograds(case):
    agent, rollout = collected("poam", task_for(case), action_bins=None)
    model, (steps, lanes, seats, width) = agent.policy.teammates, rollout.encoder_inputs.shape
    features = rollout.features
    twin = torch.nn.ModuleDict({"encoder": BuiltInTower("gru", width, 8, 8)})
    twin["decoder"] = torch.nn.Sequential(
        torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, (seats - 1) * width)
    )
    twin.load_state_dict({name: torch.tensor(model.weights[name]) for name in model.weights.names})
    inputs, starts = torch.tensor(rollout.encoder_inputs), torch.tensor(rollout.starts).ravel()
    embedding = twin.encoder(inputs.flatten(0, 2), torch.tensor(rollout.memory.encoder), starts)[0].tanh()
    assert embedding.detach().numpy() == pytest.approx(rollout.inputs[..., features:].reshape(-1, 8), abs=1e-5)

    guesses = twin.decoder(embedding).view(steps, lanes, seats, seats - 1, width)
    others = torch.tensor([[other for other in range(seats) if other != seat] for seat in range(seats)])
    actions = torch.tensor(rollout.actions)[:, :, others]
    loss = functional.mse_loss(guesses[..., :features], inputs[:, :, others, :features])
    if case is MOVING:
        loss += functional.mse_loss(guesses[..., features:], actions.clamp(-1, 1))
    else:
        loss += functional.cross_entropy(guesses[..., features:].flatten(0, 3), actions.long().ravel())
    loss.backward()
    expected = np.zeros_like(model.weights.gradient)
    for name, parameter in twin.named_parameters():
        model.weights.part(expected, name)[...] = parameter.grad.numpy()
    model.set_gradient(rollout, np.arange(rollout.values.size).reshape(rollout.values.shape))
    assert_close(model.weights, expected)


@pytest.mark.parametrize("network", ["mlp", "gru", "mingru"])
@pytest.mark.parametrize("case", [{"masks": True}, {"actions": "several"}, {"actions": "box"}])
def test_training_replays_the_rollout(case, network):
    """With unchanged weights every ratio is 1, so the policy's loss is minus the mean advantage."""
    agent, rollout = collected("fast-ppo", Echo(**case), network=network)
    (model,) = agent.policy.networks
    samples = samples_of(rollout, agent.estimate_returns(rollout), False)
    samples["advantage"] = np.random.default_rng(0).uniform(1, 2, len(samples))
    samples["value_target"] = rollout.values.ravel()
    rows = row_groups(rollout.controlled, model.has_memory, False)
    losses = CompiledGradient(model, agent.policy.actions)(rollout, samples, rows, LossWeights(0.5, 0, 1, 0))
    assert (losses.policy, losses.value) == pytest.approx((-samples["advantage"].mean(), 0), abs=1e-4)


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize(("name", "critic_learns"), [("poam", True), ("fast-ppo", False)])
def test_partners_seats_never_train_the_actor(name, critic_learns, recurrent):
    agent, rollout = collected(name, task_for(FORAGING), recurrent=recurrent, share_trunk=False)
    (model,), targets = agent.policy.networks, agent.estimate_returns(rollout)
    rows = row_groups(np.ones_like(rollout.controlled), recurrent, False)

    def gradients():
        samples = samples_of(rollout, targets, agent.critic_learns_from_partners)
        CompiledGradient(model, agent.policy.actions)(rollout, samples, rows, LossWeights(0.2, 0.1, 1, 0))
        return [model.weights.part(model.weights.gradient, f"{one}.first.weight").copy() for one in ("actor", "critic")]

    before = gradients()
    rollout.inputs[~rollout.controlled] += 1
    after = gradients()
    assert np.array_equal(before[0], after[0]) and before[0].any()
    assert np.array_equal(before[1], after[1]) != critic_learns


def test_adam_is_torchs_with_the_norm_clipped():
    rng = np.random.default_rng(0)
    weights = Weights({"matrix": np.asfortranarray(rng.normal(size=(5, 3))), "bias": rng.normal(size=5)}, ["matrix"])
    twins = [torch.tensor(weights[name], requires_grad=True) for name in weights.names]
    ours, theirs = Optimiser(weights, uses_muon=False), torch.optim.Adam(twins, 0.01)
    for step in range(6):
        for name, twin in zip(weights.names, twins, strict=True):
            weights.part(weights.gradient, name)[...] = slopes = rng.normal(0, 0.1 * step + 0.01, twin.shape)
            twin.grad = torch.tensor(slopes, dtype=torch.float32)
        torch.nn.utils.clip_grad_norm_(twins, 1.0)
        theirs.step()
        ours.step(StepSizes(0.01, 1, 1))
    for name, twin in zip(weights.names, twins, strict=True):
        assert weights[name] == pytest.approx(twin.detach().numpy(), abs=1e-5)


@pytest.mark.parametrize("shape", [(12, 20), (20, 12), (16, 16)])
@pytest.mark.parametrize("order", "CF")
def test_muon_follows_its_formula_on_the_singular_values(shape, order):
    rng = np.random.default_rng(0)
    weights = Weights({"matrix": np.array(rng.normal(size=shape), order=order)}, ["matrix"])
    optimiser, expected, momentum = Optimiser(weights, uses_muon=True), weights["matrix"].astype(float), 0
    for _ in range(3):
        weights.part(weights.gradient, "matrix")[...] = slopes = rng.normal(0, 0.01, shape)
        optimiser.step(StepSizes(adam=9, muon=0.1, weight_decay=0.5))
        momentum = 0.9 * momentum + slopes
        left, values, right = np.linalg.svd(slopes + 0.9 * momentum, full_matrices=False)
        values /= np.linalg.norm(values)
        for _ in range(5):
            values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
        expected = 0.95 * expected - 0.1 * max(shape[0] / shape[1], 1) ** 0.5 * (left * values) @ right
    assert weights["matrix"] == pytest.approx(expected, abs=1e-4)


@compiled
def _products(left, right, slopes, product, transposed_product):
    numerics.multiply(left, right, product, True)
    numerics.add_transposed_product(left, slopes, transposed_product)


@pytest.mark.parametrize(
    ("rows", "inner", "columns"), [(1, 1, 1), (3, 70, 7), (700, 70, 64), (50, 400, 300), (0, 4, 4)]
)
def test_products_are_numpys_whatever_the_blocks(rows, inner, columns):
    rng = np.random.default_rng(0)
    shapes = [(rows, inner + 2), (inner, columns), (rows, columns), (rows, columns), (inner, columns)]
    left, right, slopes, product, transposed_product = (rng.standard_normal(shape, np.float32) for shape in shapes)
    expected = product + left[:, :inner] @ right, transposed_product + left[:, :inner].T @ slopes
    _products(left, right, slopes, product, transposed_product)
    np.testing.assert_allclose(product, expected[0], atol=1e-3)
    np.testing.assert_allclose(transposed_product, expected[1], atol=1e-3)


def test_the_exponential_has_single_precision():
    points = np.linspace(-30, 30, 2001, dtype=np.float32)
    exp = compiled(numerics.exp)
    assert [exp(point) for point in points] == pytest.approx(np.exp(points.astype(float)), rel=3e-7, abs=0)


@pytest.mark.parametrize("name", ["ippo", "mappo"])
def test_leaving_out_constant_inputs_changes_nothing_but_the_speed(name):
    task = dg.make_task("Kitchen-v0", horizon=9)
    agents = [dg.make_agent(name, task, **TINY, observation="lossless", backend=one) for one in ("compiled", "torch")]
    dropping, whole = (weights_of(agent.learn(288)) for agent in agents)
    assert agents[0].policy.actor_inputs < 150 and agents[1].policy.actor_inputs == 520
    assert dropping == pytest.approx(whole, abs=3e-3)
