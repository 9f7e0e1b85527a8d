"""Scenarios as data: what a host does, what the world answers, and what goes wrong meanwhile."""
