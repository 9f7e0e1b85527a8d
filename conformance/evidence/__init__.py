"""Audit directories, read into records and payload facts."""
