"""No-skip stage graphs."""


def register() -> None:
    """Fill the registries."""
