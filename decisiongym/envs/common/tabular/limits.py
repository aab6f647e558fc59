"""How large a model may be. RockSample(11, 11), with 247,808 states, fits."""

from decisiongym.core.errors import InputError

MOST_FILE_BYTES = 256 * 2**20
MOST_NAMES = {"states": 1_000_000, "actions": 100_000, "observations": 100_000}
MOST_ROWS = 8_000_000
MOST_ENTRIES = 20_000_000
MOST_STEPS = 1_000_000


def check_counts(**counts: int) -> None:
    """Refuse too many ``states``, ``actions`` or ``observations``, or none."""
    for kind, count in counts.items():
        if count < 1:
            raise InputError(f"a model needs one or more {kind}")
        if count > MOST_NAMES[kind]:
            raise InputError(f"too large: {count:,} {kind}, and the limit is {MOST_NAMES[kind]:,}")
    rows = counts.get("states", 1) * counts.get("actions", 1)
    if rows > MOST_ROWS:
        raise InputError(f"too large: {rows:,} pairs of state and action, and the limit is {MOST_ROWS:,}")


def check_entries(count: int, table: str) -> None:
    """Refuse a table with too many nonzero entries."""
    if count > MOST_ENTRIES:
        raise InputError(f"too large: {table} would hold {count:,} entries, and the limit is {MOST_ENTRIES:,}")
