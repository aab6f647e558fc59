"""Search with a cheap generator and a costly verifier."""
