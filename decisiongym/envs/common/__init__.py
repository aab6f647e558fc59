"""What several settings share."""
