"""Faults at every point of an unmodified program."""
