"""The three observation forms of a kitchen. Each puts the observing cook first."""
