"""The scripted mover. Compiled kernels search and steer; plain Python decides, and only when a plan runs out.

In each step, ``steering`` checks whether the plan is stale, and then follows it. For a stale plan, ``replanning``
makes a new one from a ``survey`` of the scene: ``jobs`` picks an item to fetch, and ``hauls`` finds a way to carry one.
"""
