"""The beginnings of the names of the teamwork metrics that break the team's return down."""

BY_COUNT = "return_n"
"""Followed by the number of controlled seats."""
BY_HELD_OUT_PARTNER = "with "
"""Followed by a held-out partner's label."""
BY_TRAINING_PARTNER = "trained with "
"""Followed by a training partner's label."""
