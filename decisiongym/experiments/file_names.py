"""File names made from users' names."""

import re
from collections import Counter
from collections.abc import Sequence

from decisiongym.core.records import digest

_LONGEST_SLUG = 40
_PLAIN_NAME = re.compile(r"\w([\w .,=+-]{0,58}\w)?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def slug(name: str) -> str:
    """A short form of a name that is safe in a file name: lower-case letters, digits and hyphens."""
    bare = name.lower().removeprefix("decisiongym/")
    hyphenated = re.sub(r"[^a-z0-9]+", "-", bare)
    return hyphenated[:_LONGEST_SLUG].strip("-") or "unnamed"


def folder_names(names: Sequence[str]) -> dict[str, str]:
    """A folder's name for each of these names: the name itself where every system allows it, and else its slug.

    Those that would meet in one folder, on a disk that ignores letter case too, end in a digest of the name.
    """
    folders = {name: name if _PLAIN_NAME.fullmatch(name) else slug(name) for name in names}
    uses = Counter(folder.casefold() for folder in folders.values())
    for name, folder in folders.items():
        if uses[folder.casefold()] > 1 or _WINDOWS_DEVICE.fullmatch(folder):
            folders[name] = f"{slug(name)}-{digest(name)[:8]}"
    return folders
