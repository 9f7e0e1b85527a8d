"""Keeps text from records and adapters as text, in each format. Terminals use `printable` as it is."""

from __future__ import annotations

import re

import msgspec

from corteza_ref.terminal import printable, printable_json


def as_json(value: object) -> str:
    return printable_json(msgspec.json.encode(value).decode())


def as_prose(text: str) -> str:
    """One of our own sentences as Markdown: its `code` stays code, and nothing else is markup."""
    return re.sub(r"(`[^`]*`)|[\\<>*_\[\]|&~]", lambda match: match[1] or f"\\{match[0]}", text)


def as_code_span(text: str) -> str:
    """Markdown's one inline form in which nothing is markup, a link or a mention. Not for table cells."""
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text.strip() else f"`{text}`"


def as_code_block(lines: list[str]) -> str:
    """A Markdown block that none of its lines can close."""
    body = "\n".join(map(printable, lines))
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", body)), default=0))
    return f"{fence}text\n{body}\n{fence}"
