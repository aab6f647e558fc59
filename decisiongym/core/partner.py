"""Partners as a user names them: scripted agents, saved ones, models, and learners that an experiment trains."""

import functools
import io
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from decisiongym.core import lookup, pickling
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.io.archive import read_archive
from decisiongym.core.io.text import locate
from decisiongym.core.options import Natural, checked
from decisiongym.core.records import digest

SPLITS = ("train", "validation", "test")
DEFAULT = "default"


@dataclass(frozen=True, eq=False)
class Partner:
    """One member of a pool. It fills all the partners' seats of a lane."""

    label: str
    source: Any
    """A registered name or an import path; the bytes of a saved agent; or a class, or an object with ``predict``."""
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    steps: int | None = None
    """If set, it has yet to learn for so long, on the task with ``options`` changed."""
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def is_scripted(self) -> bool:
        """Whether its name and settings are all there is to it."""
        return isinstance(self.source, str) and self.steps is None

    @functools.cached_property
    def digest(self) -> str:
        """Of all that its play depends on."""
        known = isinstance(self.source, str | bytes) or hasattr(self.source, "to_record")
        source = self.source if known and not isinstance(self.source, type) else pickling.dumps(self.source)
        return digest([source, self.settings, self.seed, self.steps, self.options])

    def trained(self, agent: bytes) -> "Partner":
        """The same member, once it has learned and been saved."""
        return Partner(self.label, agent)

    def to_record(self) -> dict[str, Any]:
        """The entry of a scripted partner."""
        return {"name": self.source, "label": self.label, "seed": self.seed, **self.settings}

    def __repr__(self) -> str:
        return self.label


def is_saved_agent(name: str) -> bool:
    """Whether this names a file, rather than a registered agent or a class."""
    if name.lower() in lookup.list_agents():
        return False
    return name.lower().endswith(".zip") or os.path.isfile(locate(name)) or os.path.isfile(locate(f"{name}.zip"))


def read_saved_agent(name: str) -> bytes:
    """The file's bytes. As in SB3, ``.zip`` may be left off."""
    path, longer = locate(name), locate(f"{name}.zip")
    return read_archive(longer if not path.is_file() and longer.is_file() else path)


def parse_partner(entry: Any) -> Partner:
    """From a name, a path, an object, or a table with one of those as its ``name``."""
    if isinstance(entry, Partner):
        return entry
    table = {str(key).lower(): value for key, value in entry.items()} if isinstance(entry, Mapping) else {"name": entry}
    if "name" not in table:
        raise InputError(f"the partner {entry!r:.60} needs a name")
    source = table.pop("name")
    source = os.fspath(source) if isinstance(source, os.PathLike) else source
    if not isinstance(source, str) and not callable(getattr(source, "predict", None)):
        raise InputError(f"a partner is a name, a saved agent or an object with predict, not {source!r:.60}")
    own = {
        name: checked(kind, table.pop(name), f"a partner's {name}")
        for name, kind in (("label", str), ("seed", Natural), ("steps", Natural | None), ("options", dict[str, Any]))
        if name in table
    }
    name = source if isinstance(source, str) else getattr(source, "__name__", type(source).__name__)
    shown = table | {key: own[key] for key in ("seed",) if own.get(key)}
    label = own.pop("label", " ".join([name, *(f"{key}={value}" for key, value in shown.items())]))
    if isinstance(source, str) and (is_saved_agent(source) or _looks_like_a_path(source)):
        source = read_saved_agent(source)
    elif any(base.__module__.startswith("stable_baselines3.") for base in type(source).__mro__):
        saved = io.BytesIO()  # A model that has just trained cannot be copied.
        source.save(saved)
        source = saved.getvalue()
    if "options" in own and own.get("steps") is None:
        raise InputError(f"the partner {label!r} has options for its training, but no steps")
    if not isinstance(source, str | type) and (table or own):
        raise InputError(f"the partner {label!r} plays as it is, so it takes no settings")
    return Partner(label, source, table, **own)


def _looks_like_a_path(name: str) -> bool:
    return ("/" in name or os.sep in name) and ".py:" not in name


def parse_pools(given: Any) -> Any:
    """None, "default", or for each split a list of partners, in which "default" stands for the task's own."""
    if given is None or (isinstance(given, str) and given.lower() == DEFAULT):
        return given and DEFAULT
    if not isinstance(given, Mapping) or any(str(key).lower() == "name" for key in given):
        return dict.fromkeys(SPLITS, _parse_pool(given))
    pools = {str(split).lower(): _parse_pool(pool) for split, pool in given.items()}
    if strange := [split for split in pools if split not in SPLITS]:
        raise InputError(f"partners: {unknown_name('split', strange[0], SPLITS)}")
    return {split: pools.get(split, [DEFAULT]) for split in SPLITS}


def _parse_pool(entries: Any) -> list[Partner | str]:
    entries = entries if isinstance(entries, list | tuple) else [entries]
    if not entries:
        raise InputError("a pool of partners is empty")
    return [DEFAULT if isinstance(one, str) and one.lower() == DEFAULT else parse_partner(one) for one in entries]


def pool_of(pools: Any, split: str, defaults: Callable[[], Mapping[str, Any]]) -> list[Partner]:
    """One split of what ``parse_pools`` gave. No two of its members share a label."""
    pool: dict[str, Partner] = {}
    for entry in pools[split] if isinstance(pools, dict) else [DEFAULT]:
        for partner in map(parse_partner, defaults()[split] if entry == DEFAULT else [entry]):
            label = partner.label if partner.label not in pool else f"{partner.label} ({len(pool) + 1})"
            pool[label] = partner if label == partner.label else replace(partner, label=label)
    return list(pool.values())
