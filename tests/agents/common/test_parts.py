"""The schedules, the perceptron and the action heads that learners share."""

import pytest
import torch
from torch import distributions, nn

from decisiongym.agents.common.heads import Categorical, Gaussian
from decisiongym.agents.common.networks import perceptron
from decisiongym.agents.common.schedules import cosine, linear, ramp_up


def test_schedules_run_over_the_budget_and_then_stay():
    steps = [0, 25, 50, 100, 150]
    assert [linear(done, 100) for done in steps] == [1, 0.75, 0.5, 0, 0]
    assert [ramp_up(done, 100) for done in steps] == [0, 0.25, 0.5, 1, 1]
    assert [cosine(done, 100) for done in steps] == pytest.approx([1, 0.5 + 2**-1.5, 0.5, 0, 0])


def test_a_warm_up_joins_the_cosine():
    assert [cosine(done, 100, warm_up=0.1) for done in (0, 5, 50)] == [0, 0.5, cosine(50, 100)]


def test_a_perceptron_ends_in_an_activation_only_when_asked():
    assert [type(layer) for layer in perceptron(3, 4, 2, activation=nn.SiLU)] == [nn.Linear, nn.SiLU, nn.Linear]
    assert [type(layer) for layer in perceptron(3, 4, activate_output=True)] == [nn.Linear, nn.ReLU]


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64, torch.float32])
@pytest.mark.parametrize("sizes", [[4], [3, 2, 5]])
def test_the_categorical_head_agrees_with_torch_where_actions_are_masked(sizes, dtype):
    generator = torch.Generator().manual_seed(0)
    head = Categorical(sizes)
    logits = torch.randn(6, 7, head.width, generator=generator)
    logits[..., 0] = -1e9
    logits.requires_grad_()
    actions = torch.stack([torch.randint(1, size, (6, 7), generator=generator) for size in sizes], -1)

    log_probs, entropies = head.log_prob_entropy(logits, actions.to(dtype))

    components = [distributions.Categorical(logits=part) for part in logits.split(sizes, -1)]
    expected = sum(component.log_prob(actions[..., index]) for index, component in enumerate(components))
    torch.testing.assert_close(log_probs, expected)
    torch.testing.assert_close(entropies, sum(component.entropy() for component in components))
    (log_probs + entropies).sum().backward()
    assert logits.grad.isfinite().all()
    assert not logits.grad[..., 0].any()


def test_the_gaussian_head_agrees_with_torch():
    head = Gaussian(3)
    means, actions = torch.randn(2, 6, 7, head.width, generator=torch.Generator().manual_seed(0))

    log_probs, entropies = head.log_prob_entropy(means, actions)

    normal = distributions.Normal(means, torch.tensor(-0.5).exp())
    torch.testing.assert_close(log_probs, normal.log_prob(actions).sum(-1))
    torch.testing.assert_close(entropies, normal.entropy().sum(-1))
