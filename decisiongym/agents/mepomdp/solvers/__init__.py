"""The three solvers and what they share.

Every search keeps its state in arrays and returns to Python after a bounded amount of work. So limits and
Ctrl-C take effect within milliseconds, and no horizon can overflow the stack.
"""
