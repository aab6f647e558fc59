"""File names made from users' names."""

import re

_LONGEST_SLUG = 40


def slug(name: str) -> str:
    """A short form of a name that is safe in a file name: lower-case letters, digits and hyphens."""
    bare = name.lower().removeprefix("decisiongym/")
    hyphenated = re.sub(r"[^a-z0-9]+", "-", bare)
    return hyphenated[:_LONGEST_SLUG].strip("-") or "unnamed"
