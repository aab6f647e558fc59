"""The kitchen."""


def register() -> None:
    """Fill the registries."""
