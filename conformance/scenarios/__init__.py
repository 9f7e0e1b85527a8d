"""Scenarios as data, and the means to play them against an adapter."""
