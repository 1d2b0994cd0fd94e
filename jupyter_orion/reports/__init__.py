"""Reports on finished runs, and comparisons between them."""
