"""What each method minimises. Tensors are (paths, actions), and logits have the choices as a third axis."""

import torch
from torch import Tensor
from torch.nn import functional

from decisiongym.agents.stage_graph.network import Paths


def log_likelihood(logits: Tensor, actions: Tensor) -> Tensor:
    """log π of each action."""
    return logits.log_softmax(-1).gather(-1, actions[..., None])[..., 0]


def token_mean(values: Tensor, taken: Tensor) -> Tensor:
    """Over the actions that are not padding."""
    return (values * taken).sum() / taken.sum()


def divergence(first: Tensor, second: Tensor) -> Tensor:
    """The exact KL(first ‖ second) at each token, from logits."""
    first, second = first.log_softmax(-1), second.log_softmax(-1)
    return (first.exp() * (first - second)).sum(-1)


def group_advantages(paths: Paths, samples: int, standardise: bool) -> Tensor:
    """Each return less the mean of its prompt's samples, and if asked over their deviation, as (paths, 1)."""
    returns = paths.rewards.sum(1).view(-1, samples)
    centred = returns - returns.mean(1, keepdim=True)
    return (centred / (returns.std(1, keepdim=True) + 1e-4) if standardise else centred).view(-1, 1)


def forward_trace(log_ratios: Tensor, length: int, ratio_clip: float | None, trace_clip: float | None) -> Tensor:
    """Fₜ: the product of the next N − 1 ratios, each within [1/c, c], and the whole within 1 ± ε."""
    if ratio_clip is not None:
        log_ratios = log_ratios.exp().clamp(1 / ratio_clip, ratio_clip).log()
    length = min(length, log_ratios.shape[1])
    trace = functional.pad(log_ratios, (0, length - 1)).unfold(1, length, 1)[..., 1:].sum(-1).exp()
    return trace if trace_clip is None else trace.clamp(1 - trace_clip, 1 + trace_clip)


def nfpo_terms(
    log_policy: Tensor,
    log_rollout: Tensor,
    advantages: Tensor,
    taken: Tensor,
    length: int,
    ratio_clip: float | None,
    trace_clip: float | None,
    trust: float | None,
) -> Tensor:
    """−Mₜ·A·stopgrad(ρₜFₜ)·log π. Mₜ is 0 once the probability has moved by over ``trust`` as the advantage asks."""
    with torch.no_grad():
        log_ratios = (log_policy - log_rollout) * taken
        weights = taken * advantages * log_ratios.exp() * forward_trace(log_ratios, length, ratio_clip, trace_clip)
        if trust is not None:
            weights *= (log_policy.exp() - log_rollout.exp()) * advantages.sign() <= trust
    return -weights * log_policy


def squared_td_errors(values: Tensor, paths: Paths) -> Tensor:
    """(Q(s, a) − r − stopgrad(max Q(s′, ·)))², undiscounted, with nothing after a path's last action."""
    onward = functional.pad((values.detach().amax(-1) * paths.taken)[:, 1:], (0, 1))
    return (values.gather(-1, paths.actions[..., None])[..., 0] - paths.rewards - onward) ** 2
