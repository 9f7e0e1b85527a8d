"""Making recorded text safe to print."""

import re

_INVISIBLE = (
    r"\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff"
)
# CI runners obey `##name[` anywhere, and `::name` at the start of a line, where wrapping can put anything.
_HASH_COMMAND = r"#(?=#[a-z]{0,12}\[)"
_COLON_COMMAND = r"(?<!\S):(?=:)|:(?=:(?:error|warning|notice|debug|group|endgroup|echo|add-|set-|save-|stop-))"
_CI_COMMAND = f"{_HASH_COMMAND}|{_COLON_COMMAND}"
_UNSAFE_IN_TEXT = rf"[{_INVISIBLE}]|{_CI_COMMAND}"
_UNSAFE_IN_LINE = rf"[\t\n{_INVISIBLE}]|{_CI_COMMAND}"
_UNSAFE_IN_JSON = rf"[{_INVISIBLE}]|{_HASH_COMMAND}"


def printable(text: str, *, multiline: bool = False) -> str:
    """Spell out, as backslash escapes, whatever a terminal or a CI runner would obey or choke on.

    That is control characters, direction overrides, lone surrogates and workflow commands.
    Line feeds and tabs are kept only if `multiline`.
    """
    if text.isprintable() and "::" not in text and "##" not in text:
        return text
    return re.sub(_UNSAFE_IN_TEXT if multiline else _UNSAFE_IN_LINE, _escape, text)


def printable_json(document: str) -> str:
    """Do the same for serialised JSON that has no CR between its tokens, without changing its value."""
    # One character is found far faster than two.
    if document.isascii() and ("#" not in document or "##" not in document) and "\x7f" not in document:
        return document
    return re.sub(_UNSAFE_IN_JSON, lambda match: f"\\u{ord(match[0]):04x}", document)


def _escape(match: re.Match[str]) -> str:
    character = match[0]
    return f"\\x{ord(character):02x}" if character in ":#" else ascii(character)[1:-1]
