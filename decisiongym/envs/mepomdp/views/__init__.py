"""Pictures of multi-environment POMDPs."""
