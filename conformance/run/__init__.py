"""Judging an adapter by scenarios: one at a time, or the whole library over cores and machines."""
