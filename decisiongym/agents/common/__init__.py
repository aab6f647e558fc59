"""What our own PyTorch agents share. Only ``learner`` may be imported without loading torch."""
