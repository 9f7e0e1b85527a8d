"""Tiers `limit` and `paths`, which fault a writer without seeing its calls."""
