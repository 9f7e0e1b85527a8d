"""One mutant for each way of getting a writer wrong. Every module here is found and loaded."""
