"""Opening archives that Stable-Baselines3 or SB3-Contrib saved."""

import io
import json
import zipfile
from typing import Any

from decisiongym.core import vec_normalize
from decisiongym.core.errors import InputError, require_extra
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.importing import load_object

# An archive does not name its algorithm. The first of these that it has tells which it is: each is the name of an
# attribute, or of a class that its policy descends from.
_ALGORITHM_BY_MARK = {
    "RecurrentActorCriticPolicy": "sb3_contrib:RecurrentPPO",
    "MaskableActorCriticPolicy": "sb3_contrib:MaskablePPO",
    "QRDQNPolicy": "sb3_contrib:QRDQN",
    "TQCPolicy": "sb3_contrib:TQC",
    "CrossQPolicy": "sb3_contrib:CrossQ",
    "ARSPolicy": "sb3_contrib:ARS",
    "cg_max_steps": "sb3_contrib:TRPO",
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
        pickled_policy = attributes["policy_class"]
    except (KeyError, ValueError, TypeError):
        raise InputError(f"{source}: neither a decisiongym agent nor a Stable-Baselines3 model") from None
    require_extra("train", f"{source}, a Stable-Baselines3 model,")
    try:
        kind = _algorithm({*attributes, *_ancestors_of_policy(pickled_policy)})
        with seeded_globals(0, start_gpus=True):
            model = kind.load(io.BytesIO(data), device=device)
    except Exception as error:  # Unpickling and torch can raise anything.
        raise InputError(f"{source}: Stable-Baselines3 cannot open this model ({error!r:.200})") from error
    _keep_statistics(model)
    return model


def _ancestors_of_policy(pickled_policy: object) -> list[str]:
    from stable_baselines3.common.save_util import json_to_data

    policy = json_to_data(json.dumps({"policy_class": pickled_policy}))["policy_class"]
    return [kind.__name__ for kind in policy.__mro__]


def _algorithm(marks: set[str]) -> Any:
    for mark, path in _ALGORITHM_BY_MARK.items():
        if mark in marks:
            return load_object(path)
    raise InputError("its algorithm is none of SB3's or SB3-Contrib's")


def _keep_statistics(model: Any) -> None:
    """Replace a ``VecNormalize`` that was saved with the model by its statistics, or note that they are lost."""
    if model.get_vec_normalize_env() is not None:
        setattr(model, vec_normalize.ATTRIBUTE, vec_normalize.normalisation_of(model))
        model._vec_normalize_env = None
    if vec_normalize.has_lost_its_statistics(model):
        model.note = f"it {vec_normalize.LOST_STATISTICS}"
