"""What a subclass's extra loss is computed from."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from torch import Tensor


class Batch(NamedTuple):
    """A minibatch as torch tensors. Each has a row for one step of one seat, and the first three carry gradients."""

    hidden: "Tensor"
    """(rows, width): the actor's last hidden layer."""
    outputs: "Tensor"
    """The logits, or the means of continuous actions."""
    values: "Tensor"
    advantages: "Tensor"
    """Standardised over the rollout."""
    returns: "Tensor"
    controlled: "Tensor"
    """Whether the learner held the row's seat, rather than a partner."""
    seat: "Tensor"
    partner: "Tensor"
    """The partners' place in ``task.pool``, or -1."""
    observations: "Tensor"
    """(rows, seats, features): what every seat of the row's lane observed, flat and standardised."""
    actions: "Tensor"
    """(rows, seats, components): what every seat did, as indices from 0, or as floats scaled to ±1."""
