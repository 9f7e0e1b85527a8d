"""What credentials look like: in text, as the keys of objects, and in raw lines of JSON.

Patterns that search are RE2's, so time is linear. They run on UTF-8 bytes, taken as Latin-1.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

import re2

# A name that ends in one of these holds a credential. A space stands for an optional separator.
_NAMES = (
    *("password", "passwords", "passwd", "passphrase", "authorization", "secret", "secrets", "token"),
    *("api key", "api keys", "private key", "secret key", "access key", "credential", "credentials", "cookie"),
    "secret key base",
)
_KEY_ENDINGS = tuple(name.replace(" ", "") for name in _NAMES)
_CURSOR_KEYS = ("synctoken", "paginationtoken")

_NAME = "(?:{})".format("|".join(name.replace(" ", "[_. -]?") for name in _NAMES))
_LABEL = rf"""(?i)(?:\b(?:sync|pagination)_?)?{_NAME}\\*(?:["']\]?)?\s*(?::=|=>|<-|[:=])"""
_BEFORE_QUOTE = r"\s*(?:chr\s+|str = |\w*\(|[bfr])?"  # As R's str() prints a value, and as code spells one.
_SCHEME = r"(?:(?:bearer|basic|digest|token|bot)[ \t]+)?"
# An unquoted value runs to white space or a quote, or to the `&next=` of a query or connection string.
_BARE = r"""([^\s"'=&,;][^\s"'&,;]*(?:[&,;]+[^\s"'&,;=]+)*)(?:[&,;]+[^\s"'&,;=]*=|[&,;]*(?:[\s"']|$))"""
_QUOTED = r"""(?:"((?:[^"\\\n]|\\.)+)|'((?:[^'\\\n]|\\.)+)|\\+"((?:[^"\\\n]|\\+[^"\\\n])+))"""
_WORD_START = r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-Fa-f]{2})"
_VARIABLE = r"[A-Z0-9]_(?:KEY|PASS|PWD)="  # Upper case only: `session_key` is no credential.
_QUERY_KEY = r"(?i:(?:[?&;]|\\u0026)(?:key|auth|pass|pwd|sig|jwt|[a-z-]*signature|subscription-key)=)"
_FLAG = rf"(?i:--[a-z-]*{_NAME})"
_URL_START = r":\\*/\\*/"
_KEY_KIND = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_VENDOR_SHAPES = "|".join(
    (
        r"sk-[\w-]{16,}",  # OpenAI, Anthropic
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}",
        r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
        r"AIza[\w-]{30,}|ya29\.[\w-]{20,}",  # Google
        r"xox[abeprs]-[A-Za-z0-9-]{10,}",  # Slack
        r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",  # Stripe
        r"(?:hf_|gsk_|npm_|xai-)[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}",
        r"syt_\w{20,}",  # Matrix
        r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",  # JSON Web Token
    )
)

# In each pattern, the group that matched is the credential.
_PRIVATE_KEY = rf"(?s)(-----BEGIN {_KEY_KIND}.*?(?:-----END {_KEY_KIND}|$))"
_PRIVATE_KEY_TAIL = rf"([A-Za-z0-9+/=\\\r\n]*-----END {_KEY_KIND})"
_CONTAINER = rf"{_LABEL}\s*([\[{{])"
_PATTERNS = (
    rf"""{_LABEL}{_BEFORE_QUOTE}["']([\w./+=~-]{{12,}})["']""",  # Found even inside another label's value.
    rf"{_LABEL}{_BEFORE_QUOTE}{_QUOTED}",
    rf"{_LABEL}[ \t]*{_SCHEME}{_BARE}",
    _CONTAINER,
    rf"{_VARIABLE}(?:{_QUOTED}|{_BARE})",
    r"""(?i)authorization:[ \t]*[a-z-]+[ \t]+([^\s"'\\]{6,})""",  # A scheme that is not in the list.
    rf"""{_FLAG}[ \t]+(?:{_QUOTED}|([^\s"'-][^\s"']*))""",
    r"""(?i)cookie:[ \t]*([^\r\n"']+)""",
    rf"(?i){_WORD_START}bearer[ \t]+([\w.~+/=-]{{4,}})",
    rf"""{_URL_START}(?:[^\s/:"]*:([^\s/"]+)|([\w-]{{20,}}))@""",
    rf"""{_URL_START}[^\s/:"\[]*:([0-9]*[^\s0-9/\\"?#@][^\s"@]*)@""",  # Not a port, so a password with a slash.
    rf"""{_QUERY_KEY}([^\s"'&#]+)""",
    rf"{_WORD_START}({_VENDOR_SHAPES})",
    _PRIVATE_KEY,
    _PRIVATE_KEY_TAIL,
)

# A raw line that matches none of these has nothing to hide. Each allows for JSON's escapes.
_IN_KEY = r'(?:[^a-z0-9"\\]|\\u....|\\.)*'
_RAW_SIGNS = (
    r"\\u00[0-7]",  # An escaped ASCII character could spell anything.
    r'(?i:(?:{}){}"\s*:\s*["\[{{0-9-])'.format("|".join(map(_IN_KEY.join, _KEY_ENDINGS)), _IN_KEY),
    rf"(?i:{_NAME}(?:\\.|[ '\]])*[:=<])",
    _VARIABLE,
    rf"{_FLAG}[ \\]",
    r"(?i:bearer[ \\])",
    rf'{_URL_START}[^ "]*@',
    _QUERY_KEY,
    _VENDOR_SHAPES,
    "PRIVATE KEY",
)

_CURSOR_LABEL = re.compile(rb"(?i)(?:sync|pagination)_?token")
_HARMLESS = re.compile(rb"(?i)(?:true|false|null|none|chr|str|tokens?|auth|authentication|>|\\+)[\]}).]*")
_TOKEN_COUNT = re.compile(rb"""(?i)token\\*["']?\s*[:=]\s*[0-9]{1,9}(?:(?:,[0-9]{3})+|[.e]-?[0-9e-]+)?[\]}).]*""")
# A bracket inside a string does not count, whether its quotes are escaped, double or single.
_BRACKET = re.compile(
    rb"""(?<!\\)(?P<quote>\\++").*?(?:(?<!\\)(?P=quote)|\Z)|\\."""
    rb"""|"(?:[^"\\]++|\\.)*+"?|(?<!\w)'(?:[^'\\]++|\\.)*+'?|(?P<opener>[\[{])|(?P<closer>[\]}])""",
    re.DOTALL,
)


class Found(NamedTuple):
    start: int
    end: int
    is_private_key: bool


@lru_cache(maxsize=4096)
def credential_name(key: str) -> str | None:
    """The ending that makes this the key of a credential, such as `token` for `refreshToken`."""
    letters = re.sub("[^A-Za-z0-9]", "", key).lower()
    if letters in _CURSOR_KEYS:
        return None
    return next((ending for ending in _KEY_ENDINGS if letters.endswith(ending)), None)


def find_credentials(text: bytes) -> Iterator[Found]:
    """Yield the place of each credential, in no order. Places may overlap."""
    for index in _pattern_set().Match(text) or ():
        pattern = _PATTERNS[index]
        search, position = _compiled(pattern).search, 0
        while match := search(text, position):
            start, position = match.span(match.lastindex)
            if pattern is _CONTAINER:
                position = _container_end(text, start)
            if not _is_harmless(text, match.start(), start, position):
                yield Found(start, position, pattern in (_PRIVATE_KEY, _PRIVATE_KEY_TAIL))


def raw_signs(literals: frozenset[bytes]) -> Any:
    """A pattern that matches every raw line of JSON that may hold a credential or one of the literals."""
    options = _options()
    options.never_nl = True
    return re2.compile(b"|".join([*map(str.encode, _RAW_SIGNS), *map(re2.escape, sorted(literals))]), options)


def _is_harmless(text: bytes, label: int, start: int, end: int) -> bool:
    return bool(
        _CURSOR_LABEL.match(text, label)
        or _HARMLESS.fullmatch(text, start, end)
        or _TOKEN_COUNT.fullmatch(text, label, end)
    )


def _container_end(text: bytes, start: int) -> int:
    depth = 0
    for match in _BRACKET.finditer(text, start):
        depth += bool(match["opener"]) - bool(match["closer"])
        if not depth:
            return match.end()
    return len(text)


def _options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 32 << 20
    options.log_errors = False
    return options


@cache
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode(), _options())


@cache
def _pattern_set() -> Any:
    patterns = re2.Set.SearchSet(_options())
    for pattern in _PATTERNS:
        patterns.Add(pattern.encode())
    patterns.Compile()
    return patterns
