"""Any Gymnasium environment as a task, so that it can join a comparison."""
