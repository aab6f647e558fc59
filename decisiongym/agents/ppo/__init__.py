"""One multi-agent PPO with shared parameters. Each method is a choice of its settings."""
