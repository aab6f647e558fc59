"""The torch back end: the gradient of PPO's loss, and of any extra one, by autograd."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from decisiongym.agents.ppo.actions import MASKED_LOGIT
from decisiongym.agents.ppo.autograd.modules import TorchNetwork
from decisiongym.agents.ppo.batch import Batch
from decisiongym.agents.ppo.minibatches import Losses, LossWeights
from decisiongym.agents.ppo.rollout import Rollout, by_row

ExtraLoss = Callable[[Batch, nn.ModuleDict], Tensor]


class TorchGradient:
    """Writes a minibatch's gradient to the weights that a module is bound to."""

    def __init__(self, module: TorchNetwork, extra_loss: ExtraLoss | None) -> None:
        self._module = module
        self._extra_loss = extra_loss

    def __call__(self, rollout: Rollout, samples: np.ndarray, rows: np.ndarray, weights: LossWeights) -> Losses:
        """``rows`` is a minibatch of (steps, groups, seats), and ``samples`` has all rows of the rollout."""
        module = self._module
        flat_rows = rows.ravel()
        chosen = samples.take(flat_rows)
        known = {name: self._tensor(chosen[name].astype(np.float32)) for name in chosen.dtype.names or ()}
        inputs = self._tensor(by_row(rollout.inputs).take(flat_rows, axis=0))
        starts = self._tensor(by_row(rollout.starts).take(flat_rows))

        module.train()
        outputs, hidden, _ = module.actor(inputs, self._memory(rollout.memory.actor, rows), starts)
        values = outputs[:, -1]
        if module.critic is not None:
            values = module.critic(inputs, self._memory(rollout.memory.critic, rows), starts)[0][:, 0]
        outputs = outputs[:, : module.head.width]
        if rollout.masks.size:
            outputs = outputs.masked_fill(~self._tensor(by_row(rollout.masks).take(flat_rows, axis=0)), MASKED_LOGIT)

        actions = self._tensor(by_row(rollout.actions).take(flat_rows, axis=0))
        log_probs, entropies = module.head.log_prob_entropy(outputs, actions)
        controlled = known["trains_actor"]
        shares = controlled / controlled.sum().clamp(min=1)
        ratios = ((log_probs - known["log_prob"]) * controlled).exp()
        clipped = ratios.clamp(1 - weights.clip_range, 1 + weights.clip_range)
        policy_loss = -torch.minimum(ratios * known["advantage"], clipped * known["advantage"]).dot(shares)
        entropy = entropies.dot(shares)
        judged = known["trains_critic"]
        value_loss = (values - known["value_target"]).square().dot(judged) / judged.sum() / 2

        loss = policy_loss - weights.entropy * entropy + weights.value * value_loss
        if weights.team_value:
            seats = rows.shape[2]
            team_errors = values.reshape(-1, seats).sum(1) - known["team_target"][::seats]
            loss = loss + weights.team_value * team_errors.square().mean() / 2
        extra = 0.0
        if self._extra_loss is not None:
            batch = Batch(
                hidden,
                outputs,
                values,
                known["advantage"],
                known["value_target"],
                controlled.bool(),
                *self._team_columns(rollout, flat_rows),
            )
            extra_loss = self._extra_loss(batch, module.extra)
            loss = loss + extra_loss
            extra = extra_loss.item()
        module.push_gradient(loss)
        module.eval()
        return Losses(policy_loss.item(), entropy.item(), value_loss.item(), extra)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._module.device)

    def _memory(self, memory: np.ndarray, rows: np.ndarray) -> Tensor:
        return self._tensor(memory.take(rows[0].ravel(), axis=0) if memory.size else memory)

    def _team_columns(self, rollout: Rollout, rows: np.ndarray) -> list[Tensor]:
        """Each row's seat and partner, and the observations and actions of all seats in its lane."""
        lane_steps, seat = np.divmod(rows, rollout.values.shape[2])
        step, lane = np.divmod(lane_steps, rollout.values.shape[1])
        observations = rollout.inputs[step, lane, :, : rollout.features]
        actions = rollout.actions[step, lane]
        if not hasattr(self._module.head, "log_deviation"):
            actions = actions.astype(np.int64)
        return [self._tensor(array) for array in (seat, rollout.partner[step, lane], observations, actions)]
