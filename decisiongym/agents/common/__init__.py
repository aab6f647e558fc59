"""What the agents share: the learner, step-size schedules, networks and action heads.

``networks``, ``heads`` and ``transformer`` load torch, so an agent imports them only when it builds its network.
"""
