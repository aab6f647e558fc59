"""The networks of ``diffusion`` and ``bass``."""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from decisiongym.agents.common.networks import Standardiser

_TIME_WIDTH = 8
_KL_WEIGHT, _MATCH_WEIGHT = 1e-4, 0.1
_CHANGE_SCALE = 0.2  # About how far a mover goes during a chunk.


def _perceptron(*sizes: int) -> nn.Sequential:
    layers = [part for pair in itertools.pairwise(sizes) for part in (nn.Linear(*pair), nn.SiLU())]
    return nn.Sequential(*layers[:-1])


class DiffusionPolicy(nn.Module):
    """Denoises a chunk. At time t in [0, 1] it is cos(πt/2)·chunk + sin(πt/2)·noise, and the chunk is predicted."""

    def __init__(self, inputs: int, outputs: int, width: int) -> None:
        super().__init__()
        self.standardise, self.encoder = Standardiser(inputs), _perceptron(inputs, width, width, width)
        self.embed, self.denoiser = nn.Linear(outputs + _TIME_WIDTH, width), _perceptron(width, width, outputs)

    def _denoise(self, condition: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        waves = torch.cos(time * math.pi * torch.arange(1, _TIME_WIDTH + 1, device=time.device) / 2)
        return self.denoiser(functional.silu(condition + self.embed(torch.cat([noisy, waves], -1))))

    def loss(self, rows: Tensor, chunks: Tensor, draws: int = 2) -> Tensor:
        """Each observation is encoded once, for several draws of noise."""
        condition, chunks = self.encoder(self.standardise(rows))[:, None], chunks.flatten(1)[:, None]
        # Most of what the observation says is learned where the noise is strong, so those times come more often.
        time = torch.rand(len(rows), draws, 1, device=rows.device).sqrt()
        noise = torch.randn(len(rows), draws, chunks.shape[-1], device=rows.device)
        noisy = torch.cos(time * math.pi / 2) * chunks + torch.sin(time * math.pi / 2) * noise
        return (self._denoise(condition, noisy, time) - chunks).square().mean()

    def sample(self, rows: Tensor, noise: Tensor, steps: int) -> Tensor:
        """DDIM, from noise of shape (rows, samples, outputs)."""
        condition, noisy = self.encoder(self.standardise(rows))[:, None], noise
        for step in range(steps, 0, -1):
            now, then = step / steps * math.pi / 2, (step - 1) / steps * math.pi / 2
            chunks = self._denoise(condition, noisy, noise.new_full((*noise.shape[:2], 1), step / steps)).clamp(-1, 1)
            noisy = math.cos(then) * chunks + math.sin(then) * (noisy - math.cos(now) * chunks) / math.sin(now)
        return noisy


class _Autoencoder(nn.Module):
    """A variational one."""

    def __init__(self, inputs: int, width: int, latent: int) -> None:
        super().__init__()
        self.encoder, self.decoder = _perceptron(inputs, width, 2 * latent), _perceptron(latent, width, inputs)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """A sampled latent, and the autoencoder's own loss."""
        mean, log_deviation = self.encoder(rows).chunk(2, -1)
        deviation = (log_deviation - 3).exp()
        latent = mean + deviation * torch.randn_like(mean)
        divergence = ((mean.square() + deviation.square() - 1) / 2 - (log_deviation - 3)).mean()
        return latent, (self.decoder(latent) - rows).square().mean() + _KL_WEIGHT * divergence


class LatentDynamics(nn.Module):
    """z′ = f(z, a, a_partner) between two autoencoders: one of the scene, one of how far its bodies move in a chunk."""

    def __init__(self, inputs: int, positions: int, chunk_width: int, width: int = 128, latent: int = 32) -> None:
        super().__init__()
        self.standardise = Standardiser(inputs)
        self.present, self.future = _Autoencoder(inputs, width, latent), _Autoencoder(positions, width // 2, latent)
        self.advance = _perceptron(latent + 2 * chunk_width, width, width, latent)

    def loss(self, rows: Tensor, chunks: Tensor, partner_chunks: Tensor, changes: Tensor) -> Tensor:
        """Both autoencoders' losses, and the prediction's error before and after it is decoded."""
        changes = changes / _CHANGE_SCALE
        (before, present_loss), (after, future_loss) = self.present(self.standardise(rows)), self.future(changes)
        predicted = self.advance(torch.cat([before, chunks.flatten(1), partner_chunks.flatten(1)], -1))
        error = (self.future.decoder(predicted) - changes).abs().mean()
        return present_loss + future_loss + error + _MATCH_WEIGHT * (predicted - after).square().mean()

    def predict(self, rows: Tensor, chunks: Tensor, partner_chunks: Tensor) -> Tensor:
        """The changes of position, for chunks of shape (rows, futures, steps, code)."""
        before = self.present.encoder(self.standardise(rows)).chunk(2, -1)[0][:, None].expand(-1, chunks.shape[1], -1)
        after = self.advance(torch.cat([before, chunks.flatten(2), partner_chunks.flatten(2)], -1))
        return self.future.decoder(after) * _CHANGE_SCALE
