"""Recording demonstrations, and learning from them."""


def register() -> None:
    """Fill the registries."""
