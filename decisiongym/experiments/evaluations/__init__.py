"""One Evaluation for each setting."""
