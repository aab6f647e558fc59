"""The point-based solver for discounted problems without a horizon. ``search.PointBasedSearch`` is the way in.

``vectors`` holds the lower bound with its plans, ``points`` the upper bound, and ``schedule`` chooses where to
improve them. As in ``solvers``, all state is in arrays, and kernels return to Python after a bounded amount of work.
"""
