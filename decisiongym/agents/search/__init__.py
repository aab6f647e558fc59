"""Policies for search with a costly verifier."""
