"""The networks of ``diffusion``, ``bass`` and ``egocentric``."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from decisiongym.agents.common.networks import Standardiser, perceptron
from decisiongym.envs.moving_out import columns

_TIME_FEATURES = 8
_NOISE_DRAWS = 2  # In training, each observation is encoded once for this many draws of noise.
_LOG_DEVIATION_OFFSET = 3  # Makes an untrained autoencoder's latent nearly free of noise.
_KL_WEIGHT = 1e-4
_LATENT_ERROR_WEIGHT = 0.1
_SHIFT_SCALE = 0.2  # About how far a mover goes during a chunk.
_NEAR = 0.25  # Nearness falls by a factor of e over this distance, which is about a mover's width.
_SHORTEST = 1e-6  # Keeps the direction of no offset finite.


class EgocentricStandardiser(Standardiser):
    """Standardises an observation together with where the partner and the items are, as the mover sees them.

    For the partner and each item it adds the direction to it, in the arena's frame and in the mover's own, and its
    nearness, exp(−distance / .25). For each item it adds the nearness to the partner.

    Args:
        inputs: The number of columns in an observation, which ends with the last item's slot.
    """

    def __init__(self, inputs: int) -> None:
        super().__init__(_with_bearings(torch.zeros(1, inputs)).shape[1])

    def fit(self, rows: Tensor) -> None:
        super().fit(_with_bearings(rows))

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(_with_bearings(rows))


def _with_bearings(rows: Tensor) -> Tensor:
    """The rows, followed by what ``EgocentricStandardiser`` adds."""
    slots = rows[:, columns.ITEMS :].unflatten(1, (-1, columns.ITEM_WIDTH))
    to_items = slots[:, :, columns.OFFSET_X : columns.OFFSET_Y + 1]
    to_partner = rows[:, None, columns.PARTNER_OFFSET : columns.PARTNER_OFFSET + 2]
    offsets = torch.cat([to_partner, to_items], dim=1)
    distances = offsets.norm(dim=-1)
    x, y = (offsets / (distances[..., None] + _SHORTEST)).unbind(-1)

    cos = rows[:, columns.COS, None]
    sin = rows[:, columns.SIN, None]
    to_the_right = x * cos + y * sin
    ahead = y * cos - x * sin
    nearness = torch.exp(-distances / _NEAR)
    nearness_to_partner = torch.exp(-(to_items - to_partner).norm(dim=-1) / _NEAR)
    return torch.cat([rows, x, y, to_the_right, ahead, nearness, nearness_to_partner], dim=1)


class DiffusionPolicy(nn.Module):
    """Denoises a chunk. At time t in [0, 1] it is cos(πt/2)·chunk + sin(πt/2)·noise, and the chunk is predicted.

    Args:
        standardise: Turns observations into the encoder's inputs.
        outputs: The number of values in a flat chunk.
        width: The number of units in each hidden layer.
    """

    def __init__(self, standardise: Standardiser, outputs: int, width: int) -> None:
        super().__init__()
        self.standardise = standardise
        self.encoder = perceptron(len(standardise.mean), width, width, width, activation=nn.SiLU)
        self.embed = nn.Linear(outputs + _TIME_FEATURES, width)
        self.denoiser = perceptron(width, width, outputs, activation=nn.SiLU)

    def _encode(self, rows: Tensor) -> Tensor:
        """The observations' features, with an axis for several chunks of each."""
        return self.encoder(self.standardise(rows))[:, None]

    def _denoise(self, features: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        frequencies = torch.arange(1, _TIME_FEATURES + 1, device=time.device)
        time_features = torch.cos(time * math.pi * frequencies / 2)
        embedded = self.embed(torch.cat([noisy, time_features], -1))
        return self.denoiser(functional.silu(features + embedded))

    def loss(self, rows: Tensor, chunks: Tensor, generator: torch.Generator) -> Tensor:
        """The squared error in recovering each row's chunk from noise of a random strength."""
        features = self._encode(rows)
        clean = chunks.flatten(1)[:, None]
        # Most of what the observation says is learned where the noise is strong, so those times come more often.
        time = torch.rand(len(rows), _NOISE_DRAWS, 1, generator=generator, device=rows.device).sqrt()
        noise = torch.randn(len(rows), _NOISE_DRAWS, clean.shape[-1], generator=generator, device=rows.device)
        noisy = torch.cos(time * math.pi / 2) * clean + torch.sin(time * math.pi / 2) * noise
        return (self._denoise(features, noisy, time) - clean).square().mean()

    def sample(self, rows: Tensor, noise: Tensor, steps: int) -> Tensor:
        """Turn noise of shape (rows, samples, outputs) into flat chunks, in this many steps of DDIM."""
        features = self._encode(rows)
        noisy = noise
        for step in range(steps, 0, -1):
            time = noise.new_full((*noise.shape[:2], 1), step / steps)
            clean = self._denoise(features, noisy, time).clamp(-1, 1)
            angle = step / steps * math.pi / 2
            next_angle = (step - 1) / steps * math.pi / 2
            residual = noisy - math.cos(angle) * clean
            noisy = math.cos(next_angle) * clean + math.sin(next_angle) * residual / math.sin(angle)
        return noisy


class _VariationalAutoencoder(nn.Module):
    def __init__(self, inputs: int, width: int, latent: int) -> None:
        super().__init__()
        self.encoder = perceptron(inputs, width, 2 * latent, activation=nn.SiLU)
        self.decoder = perceptron(latent, width, inputs, activation=nn.SiLU)

    def mean_latent(self, rows: Tensor) -> Tensor:
        """The mean of each row's latent."""
        mean, _ = self.encoder(rows).chunk(2, -1)
        return mean

    def forward(self, rows: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """A sampled latent for each row, and the autoencoder's own loss."""
        mean, spread = self.encoder(rows).chunk(2, -1)
        log_deviation = spread - _LOG_DEVIATION_OFFSET
        deviation = log_deviation.exp()
        latent = mean + deviation * torch.randn(mean.shape, generator=generator, device=mean.device)
        divergence = ((mean.square() + deviation.square() - 1) / 2 - log_deviation).mean()
        reconstruction_error = (self.decoder(latent) - rows).square().mean()
        return latent, reconstruction_error + _KL_WEIGHT * divergence


class LatentDynamics(nn.Module):
    """z′ = f(z, a, a_partner) between two autoencoders: one of the scene, one of how far its bodies move in a chunk.

    Args:
        inputs: The number of columns in an observation.
        positions: The number of coordinates whose shifts it predicts.
        chunk_width: The number of values in a flat chunk.
        width: The number of units in each hidden layer.
        latent: The size of z and z′.
    """

    def __init__(self, inputs: int, positions: int, chunk_width: int, width: int = 128, latent: int = 32) -> None:
        super().__init__()
        self.standardise = Standardiser(inputs)
        self.present = _VariationalAutoencoder(inputs, width, latent)
        self.future = _VariationalAutoencoder(positions, width // 2, latent)
        self.advance = perceptron(latent + 2 * chunk_width, width, width, latent, activation=nn.SiLU)

    def loss(
        self, rows: Tensor, chunks: Tensor, partner_chunks: Tensor, shifts: Tensor, generator: torch.Generator
    ) -> Tensor:
        """Both autoencoders' losses, and the prediction's error before and after it is decoded."""
        scaled_shifts = shifts / _SHIFT_SCALE
        before, present_loss = self.present(self.standardise(rows), generator)
        after, future_loss = self.future(scaled_shifts, generator)
        predicted = self.advance(torch.cat([before, chunks.flatten(1), partner_chunks.flatten(1)], -1))
        decoded_error = (self.future.decoder(predicted) - scaled_shifts).abs().mean()
        latent_error = (predicted - after).square().mean()
        return present_loss + future_loss + decoded_error + _LATENT_ERROR_WEIGHT * latent_error

    def predict(self, rows: Tensor, chunks: Tensor, partner_chunks: Tensor) -> Tensor:
        """The shifts of position, for chunks of shape (rows, futures, steps, code)."""
        futures = chunks.shape[1]
        before = self.present.mean_latent(self.standardise(rows))[:, None].expand(-1, futures, -1)
        after = self.advance(torch.cat([before, chunks.flatten(2), partner_chunks.flatten(2)], -1))
        return self.future.decoder(after) * _SHIFT_SCALE


class Networks(nn.Module):
    """All that an agent learns."""

    model: LatentDynamics
    """Only BASS adds it."""

    def __init__(self, policy: DiffusionPolicy) -> None:
        super().__init__()
        self.policy = policy
