"""The trained partners and baselines that come with the package."""

import functools
import json
import shlex
from typing import Any

from decisiongym.core import registry
from decisiongym.core.errors import InputError
from decisiongym.core.options import describe
from decisiongym.core.partner import Partner, Pools, partners_of
from decisiongym.core.records import digest, to_json
from decisiongym.core.team import TeamOptions, TeamOptionsT, TeamTask
from decisiongym.core.trained_pool import SPLITS, TrainedPool, read_shipped_pool

_SEATING_OPTIONS = {entry["name"] for entry in describe(TeamOptions)}


class TaskWithTrainedPools(TeamTask[TeamOptionsT]):
    """A task whose own partners are the shipped pool that fits its options.

    It builds with any options, since self-play and the ``pool`` command need no partners.
    """

    def _shipped_pool(self) -> TrainedPool | None:
        wanted = self.conditions_for_partners
        for name, path in registry.shipped_pools.items():
            if name.partition("-v")[0] == wanted.game.rpartition("/")[2]:
                pool = read_shipped_pool(path)
                if pool.conditions.difference(wanted) is None:
                    return pool
        return None

    def default_partners(self) -> Pools:
        """Return the shipped pool, or raise an ``InputError`` that says how to make one for these options."""
        pool = self._shipped_pool()
        if pool is None:
            raise InputError(
                f"no shipped pool of partners fits {self!r}. Train one with\n"
                f"  decisiongym pool --env {self.name}{self._set_flag()} --out pools/mine\n"
                "and add the option partners=pools/mine"
            )
        return _partners_by_split(pool)

    def default_partners_identity(self) -> object:
        pool = self._shipped_pool()
        return None if pool is None else _pool_digest(pool)

    def _set_flag(self) -> str:
        """The ``--set`` flag that gives the task's options, but for its seating."""
        words = []
        stored = self.to_record()["options"]
        for entry in describe(self.Options):
            name = entry["name"]
            value: Any = getattr(self.options, name)
            if name in _SEATING_OPTIONS or name not in stored or repr(value) == repr(entry["default"]):
                continue
            value = to_json(value)
            words.append(shlex.quote(f"{name}={value if isinstance(value, str) else json.dumps(value)}"))
        return f" --set {' '.join(words)}" if words else ""


@functools.cache
def _partners_by_split(pool: TrainedPool) -> dict[str, list[Partner]]:
    return {split: partners_of(pool, split, "the shipped pool") for split in SPLITS}


@functools.cache
def _pool_digest(pool: TrainedPool) -> str:
    return digest([[partner.digest for partner in partners] for partners in _partners_by_split(pool).values()])
