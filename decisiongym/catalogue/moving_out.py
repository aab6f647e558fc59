"""Moving Out."""


def register() -> None:
    """Fill the registries."""
