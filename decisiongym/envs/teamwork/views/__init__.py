"""Pictures of the teamwork tasks."""
