"""A page for each folder of evidence, since many servers, and most viewers of CI artifacts, list no folders."""

from __future__ import annotations

import os
from collections.abc import Iterable
from html import escape
from urllib.parse import quote

from corteza_ref.terminal import printable

INDEX = "index.html"

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
"""


def render_index(title: str, names: Iterable[str]) -> str:
    """`names` are relative to the page. One that ends with a slash is an empty folder."""
    heading = escape(printable(title))
    return f"{_HEAD}<title>{heading}</title>\n<h1>{heading}</h1>\n<ul>\n{''.join(map(_item, sorted(names)))}</ul>\n"


def _item(name: str) -> str:
    text = escape(printable(name))
    if name.endswith("/"):
        return f"<li>{text} (empty)</li>\n"
    return f'<li><a href="./{quote(os.fsencode(name))}">{text}</a></li>\n'
