"""The scripted mover. Compiled kernels search and steer; plain Python decides, and only when a plan runs out."""
