"""Ad-hoc teamwork."""


def register() -> None:
    """Fill the registries."""
