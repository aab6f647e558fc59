"""Opening archives that Stable-Baselines3 itself saved."""

import io
import json
import zipfile
from typing import Any

from decisiongym.core.errors import InputError, require_extra
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.importing import load_object

# An archive does not name its algorithm. The first of these attributes that it holds tells which it is.
_ALGORITHM_BY_ATTRIBUTE = {
    "_last_lstm_states": "sb3_contrib:RecurrentPPO",
    "clip_range": "stable_baselines3:PPO",
    "exploration_fraction": "stable_baselines3:DQN",
    "target_entropy": "stable_baselines3:SAC",
    "policy_delay": "stable_baselines3:TD3",
    "gae_lambda": "stable_baselines3:A2C",
}


def load_sb3_archive(data: bytes, source: object, device: str = "cpu") -> Any:
    """Return the model in an archive, on ``device``. This runs pickle. ``source`` names the file in errors."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            attributes = json.loads(archive.read("data"))
        algorithm = next(path for name, path in _ALGORITHM_BY_ATTRIBUTE.items() if name in attributes)
    except (KeyError, ValueError, StopIteration):
        raise InputError(f"{source}: neither a decisiongym agent nor a Stable-Baselines3 model") from None
    require_extra("train", f"{source}, a Stable-Baselines3 model,")
    kind = load_object(algorithm)
    with seeded_globals(0, start_gpus=True):
        return kind.load(io.BytesIO(data), device=device)
