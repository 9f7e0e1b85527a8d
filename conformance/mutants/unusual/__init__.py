"""Correct writers that work unlike the reference. Every module here is found and loaded."""
