"""Pools of partners or opponents, as a user names them."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from decisiongym.core import pickling, registry
from decisiongym.core.agent_source import AgentSource, agent_source, default_label
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.io.text import locate
from decisiongym.core.limits import Steps
from decisiongym.core.network import Network, TaskConditions
from decisiongym.core.options import Natural, checked
from decisiongym.core.records import digest
from decisiongym.core.trained_pool import SPLITS as SPLITS
from decisiongym.core.trained_pool import BestResponse, TrainedPool, names_a_pool, read_pool

DEFAULT: Literal["default"] = "default"
"""Stands for the task's own pool."""

Pools = Mapping[str, Sequence["str | Mapping[str, Any] | Partner"]]
"""A task's own pools. For each split: agents' names, or tables of a ``name``, a ``label`` and settings."""

# The keys of a partner's table that are not settings of its agent.
_PARTNER_FIELDS: dict[str, Any] = {"label": str, "seed": Natural, "steps": Steps | None, "options": dict[str, Any]}


class PoolOrigin(NamedTuple):
    """The stored pool that a partner comes from."""

    name: str
    """What error messages call it."""
    conditions: TaskConditions


@dataclass(frozen=True, eq=False)
class Partner:
    """One member of a pool. Once it is drawn for an episode, copies of it fill all of that pool's seats."""

    label: str
    """What reports and reset options call it."""
    source: AgentSource
    settings: dict[str, Any] = field(default_factory=dict)
    """The agent's settings, where ``source`` is a name or a class."""
    seed: int = 0
    steps: int | None = None
    """If set, a comparison has yet to train it for this many steps."""
    options: dict[str, Any] = field(default_factory=dict)
    """The options of the task that are changed for that training."""
    response: BestResponse | None = None
    """The best teammate that is known for it, if it is a held-out member of a trained pool."""
    origin: PoolOrigin | None = None
    teammate: Network | None = None
    """The network that was trained beside it, if it is a training member of a trained pool."""

    @property
    def is_scripted(self) -> bool:
        """Whether its name and settings describe it completely."""
        return isinstance(self.source, str) and self.steps is None

    @functools.cached_property
    def digest(self) -> str:
        """A digest of everything that its play, and a score beside it, depend on."""
        source = self.source
        if isinstance(source, Network):
            return digest([source.digest, self.response])
        has_record = hasattr(source, "to_record") and not isinstance(source, type)
        if not (isinstance(source, str | bytes) or has_record):
            source = pickling.dumps(source)
        return digest([source, self.settings, self.seed, self.steps, self.options])

    def trained(self, agent: bytes) -> "Partner":
        """Return the same member, with the saved agent that its training gave."""
        return Partner(self.label, agent)

    def to_record(self) -> dict[str, Any]:
        """Return the table that describes a scripted partner."""
        return {"name": self.source, "label": self.label, "seed": self.seed, **self.settings}

    def __repr__(self) -> str:
        return self.label


PoolEntry = Partner | Literal["default"]
ParsedPools = dict[str, list[PoolEntry]] | Literal["default"] | None
"""What ``parse_pools`` gives: nothing, the task's own pools, or a list for each split."""


def parse_partner(entry: object) -> Partner:
    """Make a partner from a name, a path, a class, an object with ``predict``, or a table.

    A table has one of the others as its ``name``. It may have a ``label``, a ``seed``, ``steps`` and ``options``,
    and its other keys are the agent's settings.

    Raises:
        InputError: The entry is none of those, its file cannot be read, or it has keys that do not apply to it.
    """
    if isinstance(entry, Partner):
        return entry
    table = entry if isinstance(entry, Mapping) else {"name": entry}
    settings = {str(key).lower(): value for key, value in table.items()}
    if "name" not in settings:
        raise InputError(f"the partner {entry!r:.60} needs a name")
    name = settings.pop("name")
    fields = {}
    for key, annotation in _PARTNER_FIELDS.items():
        if key in settings:
            fields[key] = checked(annotation, settings.pop(key), f"a partner's {key}")
    label = fields.pop("label", _label_with_settings(name, settings, fields.get("seed", 0)))
    source = agent_source(name, "a partner")
    if "options" in fields and fields.get("steps") is None:
        raise InputError(f"the partner {label!r} has options for its training, but no steps")
    if not isinstance(source, str | type) and (settings or fields):
        raise InputError(f"the partner {label!r} plays as it is, so it takes no settings")
    return Partner(label, source, settings, **fields)


def _label_with_settings(name: object, settings: Mapping[str, Any], seed: int) -> str:
    words = [default_label(name)]
    words += [f"{key}={value}" for key, value in settings.items()]
    if seed:
        words.append(f"seed={seed}")
    return " ".join(words)


def parse_pools(given: object) -> ParsedPools:
    """Parse the option ``partners``: one pool for all splits, or a table with a pool for some of them.

    A split that the table leaves out gets the task's own pool, for which ``"default"`` also stands within a list.
    The folder of a trained pool stands for its members of the split at hand.

    Raises:
        InputError: A split is unknown, a pool is empty, or an entry is no partner.
    """
    if given is None:
        return None
    if _is_default(given):
        return DEFAULT
    if not isinstance(given, Mapping) or any(str(key).lower() == "name" for key in given):
        entries = _parse_pool(given)
        return {split: _in_split(entries, split) for split in SPLITS}
    pools = {str(split).lower(): _parse_pool(pool) for split, pool in given.items()}
    for split in pools:
        if split not in SPLITS:
            raise InputError(f"partners: {unknown_name('split', split, SPLITS)}")
    return {split: _in_split(pools.get(split, [DEFAULT]), split) for split in SPLITS}


def _is_default(entry: object) -> bool:
    return isinstance(entry, str) and entry.lower() == DEFAULT


class _OpenedPool(NamedTuple):
    name: str
    pool: TrainedPool


def _parse_pool(given: object) -> list[PoolEntry | _OpenedPool]:
    entries = given if isinstance(given, list | tuple) else [given]
    if not entries:
        raise InputError("a pool of partners is empty")
    return [_parse_entry(entry) for entry in entries]


def _parse_entry(entry: object) -> PoolEntry | _OpenedPool:
    if _is_default(entry):
        return DEFAULT
    if isinstance(entry, str | os.PathLike):
        name = os.fspath(entry)
        if name.lower() not in registry.all_agents() and names_a_pool(locate(name)):
            return _OpenedPool(f"the pool {name}", read_pool(locate(name)))
    return parse_partner(entry)


def _in_split(entries: Sequence[PoolEntry | _OpenedPool], split: str) -> list[PoolEntry]:
    expanded: list[PoolEntry] = []
    for entry in entries:
        expanded += partners_of(entry.pool, split, entry.name) if isinstance(entry, _OpenedPool) else [entry]
    return expanded


def partners_of(pool: TrainedPool, split: str, name: str) -> list[Partner]:
    """Return the members of one split of a trained pool. ``name`` is what error messages call the pool."""
    origin = PoolOrigin(name, pool.conditions)
    partners = []
    for member in pool.members[split]:
        teammate = pool.teammates.get(member.network.digest)
        partners.append(
            Partner(member.label, member.network, response=member.response, origin=origin, teammate=teammate)
        )
    return partners


def pool_of(pools: ParsedPools, split: str, defaults: Callable[[], Pools]) -> list[Partner]:
    """Return one split's partners, with ``defaults()`` in the place of ``"default"``. Their labels are distinct."""
    entries = pools[split] if isinstance(pools, dict) else [DEFAULT]
    partners: list[Partner] = []
    for entry in entries:
        if isinstance(entry, Partner):
            partners.append(entry)
        else:
            partners += map(parse_partner, defaults()[split])
    by_label: dict[str, Partner] = {}
    for partner in partners:
        if partner.label in by_label:
            partner = replace(partner, label=f"{partner.label} ({len(by_label) + 1})")
        by_label[partner.label] = partner
    return list(by_label.values())


def parse_opponents(given: object) -> ParsedPools:
    """Parse ``opponents`` as ``parse_pools`` does, and refuse any that has yet to be trained."""
    pools = parse_pools(given)
    for opponent in members_of(pools):
        if opponent.steps is not None:
            raise InputError(f"the opponent {opponent.label!r} has steps. Train it first, and give the file")
    return pools


def members_of(pools: ParsedPools) -> list[Partner]:
    """Return everyone whom the user named, in all splits."""
    if not isinstance(pools, dict):
        return []
    return [entry for pool in pools.values() for entry in pool if isinstance(entry, Partner)]


def random_pools() -> Pools:
    """Return pools that hold only the random agent."""
    return dict.fromkeys(SPLITS, ("random",))
