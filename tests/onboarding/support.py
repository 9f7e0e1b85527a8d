"""Editing a skeleton as a user does."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PATIENT = ("--start-timeout", "120", "--step-timeout", "120")


def connect(adapter, code):
    """Add definitions at the end of the user's part, where they replace the skeleton's."""
    text, edits = re.subn(r"(?m)^(?=.* ---- The protocol)", lambda _: f"{code}\n", adapter.read_text())
    assert edits == 1
    adapter.write_text(text)
