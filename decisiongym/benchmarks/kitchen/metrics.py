"""The beginnings of the names of the kitchen's metrics by episode. The episode's number follows, counted from 1."""

BY_EPISODE = "ratio_episode_"
"""The score in each episode of a run."""
WIPED = "wiped_episode_"
"""The same with fresh memory in every episode."""
SWAPPED = "swapped_episode_"
"""The score in each episode that follows with another partner."""
