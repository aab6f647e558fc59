"""Reading an experiment, and checking it in full before anything runs."""
