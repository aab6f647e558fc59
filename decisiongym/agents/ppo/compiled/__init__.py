"""The built-in networks in numba, with backward passes written by hand. Nothing here needs torch."""
