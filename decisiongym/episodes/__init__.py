"""The one loop in which an agent plays a task."""
