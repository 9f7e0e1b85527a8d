"""Capture limits, omissions, and captures that meet a fault."""
