"""The command line.

A command is a module with ``add_arguments(parser)`` and ``run(arguments)``, which returns an ``Outcome``. The first
line of ``run``'s docstring is its help. It may define ``AFTER_INTERRUPTION``, a sentence to print after Ctrl-C.

``decisiongym --help`` imports every command, so each imports what is slow to load inside its functions.
"""
