"""What each method minimises. Tensors are (paths, actions), and logits have the choices as a third axis."""

import torch
from torch import Tensor
from torch.nn import functional

from decisiongym.agents.stage_graph.network import Paths

_DEVIATION_FLOOR = 1e-4


def _at_actions(table: Tensor, actions: Tensor) -> Tensor:
    return table.gather(-1, actions[..., None])[..., 0]


def log_likelihood(logits: Tensor, actions: Tensor) -> Tensor:
    """The log-probability of each action."""
    return _at_actions(logits.log_softmax(-1), actions)


def token_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of the values that ``mask`` marks, over all paths together."""
    return (values * mask).sum() / mask.sum()


def path_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean over paths of each path's own mean of the values that ``mask`` marks."""
    return ((values * mask).sum(1) / mask.sum(1)).mean()


def divergence(first: Tensor, second: Tensor) -> Tensor:
    """The exact KL(first ‖ second) at each token, from the logits of the two distributions."""
    log_first = first.log_softmax(-1)
    log_second = second.log_softmax(-1)
    return (log_first.exp() * (log_first - log_second)).sum(-1)


def group_advantages(paths: Paths, samples: int, standardise: bool) -> Tensor:
    """Each path's return less the mean of its group, as (paths, 1).

    Args:
        paths: The rollouts, with those of one prompt next to one another.
        samples: How many rollouts each prompt has. They are its group.
        standardise: Whether to divide by the group's standard deviation.
    """
    returns = paths.rewards.sum(1).view(-1, samples)
    advantages = returns - returns.mean(1, keepdim=True)
    if standardise:
        advantages = advantages / (returns.std(1, keepdim=True) + _DEVIATION_FLOOR)
    return advantages.view(-1, 1)


def forward_trace(log_ratios: Tensor, length: int, ratio_clip: float | None, trace_clip: float | None) -> Tensor:
    """NFPO's forward trace Fₜ: the product of the probability ratios of the N − 1 actions after action t.

    Args:
        log_ratios: The logarithm of each action's ratio, which is 0 for padding.
        length: N.
        ratio_clip: If it is c and not None, each ratio is clipped to [1/c, c].
        trace_clip: If it is ε and not None, the product is clipped to 1 ± ε.
    """
    if ratio_clip is not None:
        log_ratios = log_ratios.exp().clamp(1 / ratio_clip, ratio_clip).log()
    length = min(length, log_ratios.shape[1])
    windows = functional.pad(log_ratios, (0, length - 1)).unfold(1, length, 1)
    trace = windows[..., 1:].sum(-1).exp()  # A window begins with action t itself.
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
    """NFPO's loss for each action: −Mₜ·A·stopgrad(ρₜFₜ)·log π, where ρₜ is the ratio of π to the rollout policy.

    Args:
        log_policy: log π of each action, under the policy that is trained.
        log_rollout: The same under the policy that chose the actions.
        advantages: A, as (paths, 1).
        taken: Which actions the policy chose.
        length: As in ``forward_trace``, which gives Fₜ.
        ratio_clip: As in ``forward_trace``.
        trace_clip: As in ``forward_trace``.
        trust: The mask Mₜ is 0 once the probability has moved by more than this in the advantage's direction.
            None masks nothing.
    """
    with torch.no_grad():
        log_ratios = (log_policy - log_rollout) * taken
        trace = forward_trace(log_ratios, length, ratio_clip, trace_clip)
        weights = taken * advantages * log_ratios.exp() * trace
        if trust is not None:
            moved = (log_policy.exp() - log_rollout.exp()) * advantages.sign()
            weights *= moved <= trust
    return -weights * log_policy


def squared_td_errors(values: Tensor, paths: Paths) -> Tensor:
    """(Q(s, a) − r − stopgrad(max Q(s′, ·)))², undiscounted, with nothing after a path's last action.

    ``values`` has Q for every choice, like logits.
    """
    best_values = values.detach().amax(-1) * paths.taken
    next_values = functional.pad(best_values[:, 1:], (0, 1))
    return (_at_actions(values, paths.actions) - paths.rewards - next_values) ** 2
