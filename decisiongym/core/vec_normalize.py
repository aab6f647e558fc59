"""The statistics of Stable-Baselines3's ``VecNormalize``, without which a model that trained behind it acts blindly.

They are kept as plain arrays, since a ``VecNormalize`` cannot be copied once it has left its environment.
"""

from typing import Any, NamedTuple

import numpy as np

ATTRIBUTE = "decisiongym_normalisation"
"""The attribute of a model that holds its statistics, once it has no environment. SB3 saves and loads it."""
LOST_STATISTICS = "was trained behind VecNormalize and lacks its statistics, so its observations are not normalised"


class Statistics(NamedTuple):
    """How one array of an observation is standardised."""

    mean: np.ndarray
    deviation: np.ndarray
    limit: float

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Return what the model was shown for these values."""
        return np.clip((values - self.mean) / self.deviation, -self.limit, self.limit).astype(np.float32)


Normalisation = dict[str | None, Statistics]
"""By the key of a ``Dict`` observation, or under None for the whole. It is empty if only rewards were normalised."""


def normalisation_of(model: Any) -> Normalisation | None:
    """Return the statistics of an SB3 model as they are now, or None if it carries none."""
    env = getattr(model, "_vec_normalize_env", None)
    if env is None:
        return getattr(model, ATTRIBUTE, None)
    if not env.norm_obs:
        return {}
    moments = env.obs_rms if isinstance(env.obs_rms, dict) else {None: env.obs_rms}
    return {
        key: Statistics(running.mean.copy(), np.sqrt(running.var + env.epsilon), env.clip_obs)
        for key, running in moments.items()
    }


def normalised(normalisation: Normalisation | None, observation: Any) -> Any:
    """Return a batch of observations as the model was shown them in training."""
    if not normalisation:
        return observation
    if None in normalisation:
        return normalisation[None].apply(observation)
    return observation | {key: statistics.apply(observation[key]) for key, statistics in normalisation.items()}


def has_lost_its_statistics(model: Any) -> bool:
    """Return whether the last observations that an SB3 model keeps show a ``VecNormalize`` that it has no more.

    An on-policy model keeps an original observation only behind one. An off-policy model always does, so there the
    sign is that the observation it was shown is of another kind.
    """
    original = getattr(model, "_last_original_obs", None)
    if original is None or normalisation_of(model) is not None:
        return False
    if not hasattr(model, "replay_buffer_class"):
        return True
    shown = model._last_obs
    if shown is None:
        return False
    if isinstance(shown, dict):
        return any(_looks_normalised(model.observation_space[key], original[key], shown[key]) for key in shown)
    return _looks_normalised(model.observation_space, original, shown)


def _looks_normalised(space: Any, original: np.ndarray, shown: np.ndarray) -> bool:
    if shown.shape != original.shape:
        return False
    return shown.dtype != original.dtype or (original[0] in space and shown[0] not in space)
