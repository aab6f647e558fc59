"""The error that ends a run whose numbers are no longer finite."""

from decisiongym.core.errors import InputError


class DivergedError(InputError, FloatingPointError):
    """A loss, a weight or an action is infinite or NaN. Its argument says which."""

    def __str__(self) -> str:
        return (
            f"training stopped, because {self.args[0]} is not finite. Any checkpoint is from before that. "
            "Check the task's rewards and observations for NaN and infinity, or lower learning_rate and muon_rate"
        )
