"""Kernels: marking them, compiling them, and keeping their machine code on disk."""
