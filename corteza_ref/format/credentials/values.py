"""Whether a value is a credential, given how sure its surroundings make that."""

from enum import IntEnum

from .engines import matcher

_PLACEHOLDER = (
    r"(?:(?i:true|false|yes|no|null|none|nil|undefined|chr|str|string|tokens?|auth|authentication)|[>|]|\\+|\*+|\.\.\."
    r"|\$\{[A-Za-z_]\w*\}|\$[A-Z]+(?:_[A-Z]+)+|\$\{\{|<[A-Za-z_-]+>|%[sr]|\{[a-z_]*\}"
    r"|\[REDACTED(?: PRIVATE KEY)?\])[\]}).:`]*"
)
_WORDS = (
    r"[-_]*+(?:[a-z]++|[A-Z][a-z]{2,}+)(?:[A-Z][a-z]{2,}+|[_. -]++[A-Za-z][a-z]*+)*+[\]}).,:;`]*+"
    r"|[A-Z][A-Z0-9]*+(?:_[A-Z0-9]++)++|[A-Z]{1,10}+|[0-9.]{1,5}+|\W*+"
)
_PATH = r"(?s)(?:[a-z]+:/|~|\.{1,2})/.*|/[a-z]+(?:/.*)?|[\w./-]+\.[a-z]{2,4}"
_RUN = r"[A-Za-z0-9]{8,}"
_NAME_WITH_NUMBER = r"[A-Za-z]{1,6}[0-9]{1,3}(?:[A-Z][a-z]{2,})+|(?:[A-Z]?[a-z]{2,}+){2,}+[0-9]{1,2}|[0-9]{8}T[0-9]+Z?"
_MIN_RANDOM_LENGTH = 12


class Hide(IntEnum):
    """Which values are hidden in some place. The higher, the fewer."""

    ANY = 0
    UNLESS_WORDS = 1
    IF_RANDOM = 2

    def covers(self, value: bytes) -> bool:
        if self is Hide.IF_RANDOM:
            return _looks_random(value)
        if matcher(_PLACEHOLDER).fullmatch(value):
            return False
        return self is Hide.ANY or not (matcher(_WORDS).fullmatch(value) or is_path(value))


def is_path(value: bytes) -> bool:
    return bool(matcher(_PATH).fullmatch(value))


def _looks_random(value: bytes) -> bool:
    if len(value) < _MIN_RANDOM_LENGTH or matcher(r"[\s(\[{<]").search(value) or is_path(value):
        return False
    return any(_is_random_run(run[0]) for run in matcher(_RUN).finditer(value))


def _is_random_run(run: bytes) -> bool:
    if run.isalpha():
        case_changes = len(matcher("[a-z][A-Z]").findall(run))
        return case_changes >= max(3, len(run) // 8) and bool(matcher("[A-Z][a-z]?[A-Z][a-z]?[A-Z]").search(run))
    return not (run.isdigit() or matcher(_NAME_WITH_NUMBER).fullmatch(run))
