"""The three solvers and what they share. ``methods.run_solver`` is the way in.

Every search keeps its state in arrays and returns to Python after a bounded amount of work. So limits and
Ctrl-C take effect within milliseconds, and no horizon can overflow the stack.

Kernels count their work in operations, each about one pass of an inner loop. The counts are rough, but a work
limit is measured in them: changing one changes where a limited run stops.
"""
