"""Writing and reading audit records."""
