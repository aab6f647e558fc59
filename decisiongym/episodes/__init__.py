"""The one loop in which agents play episodes, and the runner that scores and rollouts use."""
