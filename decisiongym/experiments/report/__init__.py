"""The report of a comparison: one page, tables and figures."""
