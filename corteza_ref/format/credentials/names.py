"""Which names hold a credential. One answer serves object keys, labels in text, flags and environment variables."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from .values import Hide, is_path

# A name that ends in one of these holds a credential, whatever its value. A space stands for an optional separator.
_CERTAIN = (
    *("password", "passwords", "passwd", "passphrase", "passcode", "authorization", "credential", "credentials"),
    *("secret", "secrets", "secret string", "secret binary", "secret value", "secret key base", "cookie", "cookies"),
    *("token", "api tokens", "access tokens", "api keys", "key data"),
    *(f"{kind} key" for kind in ("api", "private", "secret", "access", "account", "subscription", "master", "auth")),
    *(f"{kind} key" for kind in ("signing", "encryption", "license", "shared")),
    *("storepass", "keypass", "requirepass", "masterauth", "sshpass", "bindpw", "rootpw"),
)
# Corteza finds these at the end of an object's key by its letters and digits alone, whatever stands between them.
_ENDINGS = ("password", "passwd", "passphrase", "apikey", "authorization", "secret", "token")
_CURSORS = ("synctoken", "paginationtoken")
# These count only as a whole last word.
_PASSWORD_WORDS = ("pass", "pwd", "pw", "psk")
_DOUBTFUL_WORDS = ("key", "auth", "pat", "jwt", "creds")
# After these words, `key` and `pass` mean something else.
_ORDINARY_KEYS = (
    *("sort", "sorting", "order", "group", "primary", "foreign", "partition", "range", "hash", "index"),
    *("unique", "row", "cache", "idempotency", "dedup", "routing", "object", "lookup", "public", "pub"),
)
_ORDINARY_PASSES = (
    *("first", "second", "last", "next", "one", "two", "single", "multi", "render", "by", "all", "n", "num", "must"),
    *("should", "ask", "to"),
)
_VARIANT = r"[_-]?[0-9]{1,2}|[_-]?(?:confirmation|confirm|value|b64|base64|hex)"
_VARIABLE_WORDS = "SECRET|TOKEN|PASSWORD|KEY"
# As the last word, these say that a variable is about a credential, and does not hold one.
_ABOUT = (
    *("id", "ids", "file", "path", "dir", "url", "uri", "name", "type", "sock", "header", "endpoint", "arn", "limit"),
    *("length", "hash", "sha"),
)
_MIN_VARIABLE_LENGTH, _MIN_WORD_LENGTH = 4, 6


def _not_after(prefix: str) -> str:
    """RE2 has no look-behind."""
    return "(?:^|{})".format("|".join(f"(?:^|[^{prefix[at]}]){prefix[at + 1 :]}" for at in range(len(prefix))))


_CERTAIN_PATTERN = "|".join(name.replace(" ", "[_. -]?") for name in _CERTAIN)
_CERTAIN_ENDS = tuple(name.split()[-1] for name in _CERTAIN)  # Most commands then never compile that pattern.
_SHORT_WORDS = "|".join(word for word in _PASSWORD_WORDS + _DOUBTFUL_WORDS if word != "key")
_OTHER_ENDS = rf"(?i:(?:{_CERTAIN_PATTERN}|{_SHORT_WORDS})(?:{_VARIANT})?|key(?:{_VARIANT}))"
_OTHER_ENDS += rf"|(?:{_VARIABLE_WORDS})(?:_[A-Z0-9]+){{1,3}}"
# The end of each name that may hold a credential.
NAME_END = rf"(?:{_OTHER_ENDS}|(?i:key))\b"
# The same in a raw line of JSON, without `session_key` and `"api_key":true`, which are in every turn's records.
_RAW_END = rf"(?:{_OTHER_ENDS}|{_not_after('session_')}key|K(?i:ey)|k(?:E[yY]|eY))"
_RAW_NAME = _RAW_END + r'_*(?:[^\w"]|"[^:]|": ?[^tfn ]|":  )'
_IN_KEY = r'(?:[^a-z0-9"\\]|\\u....|\\.)*'
_RAW_KEY = r'(?i:(?:{}){}"\s*:\s*["\[{{0-9-])'.format("|".join(map(_IN_KEY.join, _ENDINGS)), _IN_KEY)
RAW_SIGN = f"{_RAW_NAME}|{_RAW_KEY}"


def key_hides(key: str) -> Hide | None:
    """Which values under this key of an object are credentials."""
    letters = re.sub("[^A-Za-z0-9]", "", key).lower()
    return Hide.ANY if letters.endswith(_ENDINGS) and letters not in _CURSORS else name_hides(key[-64:].rstrip("_"))


@lru_cache(maxsize=4096)
def name_hides(name: str) -> Hide | None:
    """Which values that go with this name are credentials."""
    if (hide := _by_ending(name)) is not None:
        return hide
    variant = re.fullmatch(rf"(?ai)(.+?)(?:{_VARIANT})", name)
    if variant and (hide := _by_ending(variant[1])) is not None:
        return max(hide, Hide.UNLESS_WORDS)
    inner = re.search(rf"(?:^|_)(?:{_VARIABLE_WORDS})(?:_[A-Z0-9]+){{1,3}}\Z", name)
    return Hide.IF_RANDOM if inner and _words(name)[-1] not in _ABOUT else None


def is_count(name: str, number: float) -> bool:
    """A small number under `token` or `MAX_KEY` is no credential. Under `password` it is one."""
    return number < 10**9 and re.sub("[^a-z]", "", name.lower()).endswith(("token", "key"))


def secrets_in(environment: Mapping[str, str]) -> Iterator[str]:
    """The values of secret-named variables, and the passwords of URLs in any variable."""
    for name, value in environment.items():
        candidates = re.findall(r"://[^\s/:@]*:([^\s/@]+)@", value) if "@" in value else []
        hide = _variable_hides(name)
        if hide is not None:
            candidates += [value.strip(), *(line.strip() for line in value.splitlines() if len(line.strip()) >= 12)]
        yield from (each for each in candidates if _is_worth_hiding(name, each, hide or Hide.ANY))


@lru_cache(maxsize=4096)
def _variable_hides(name: str) -> Hide | None:
    words = _words(name)
    if not words or name in ("PWD", "OLDPWD"):
        return None
    if words[-1] == "dsn" or "webhook" in words:
        return Hide.ANY
    hide = name_hides(name.upper())
    if hide is None and words[-1] not in _ABOUT and {"secret", "password", "credentials", "pass"} & {*words}:
        hide = Hide.IF_RANDOM
    return None if hide is None else Hide.ANY if hide is Hide.ANY else Hide.UNLESS_WORDS


def _is_worth_hiding(name: str, value: str, hide: Hide) -> bool:
    """Hiding `1`, `test` or a folder wherever it occurs would make a view unreadable, and protect nothing."""
    data = value.encode("utf-8", "surrogatepass")
    if len(value) < _MIN_VARIABLE_LENGTH or (value.isdecimal() and len(value) < 10 and is_count(name, int(value))):
        return False
    if value.startswith("/") and is_path(data):
        return False
    return (hide if len(value) >= _MIN_WORD_LENGTH else Hide.UNLESS_WORDS).covers(data)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall("[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])", name)]


def _by_ending(name: str) -> Hide | None:
    if not re.search(r"[A-Za-z]\Z", name):
        return None
    before, last = ["", *_words(name)][-2:]
    if name.lower().endswith(_CERTAIN_ENDS) and re.search(rf"(?ai)(?:{_CERTAIN_PATTERN})\Z", name):
        return None if re.fullmatch("(?i)(?:sync|pagination)_?token|--no-.*", name) else Hide.ANY
    if last in _PASSWORD_WORDS:
        if before in _ORDINARY_PASSES:
            return None
        if name in ("PASS", "PWD") or re.fullmatch("[A-Z][A-Za-z]{6,}Pass", name):  # A test, a folder, a class.
            return Hide.IF_RANDOM
        return Hide.ANY if before or name.startswith("--") else Hide.UNLESS_WORDS
    if last == "key" and (before in _ORDINARY_KEYS or (before == "session" and not name.isupper())):
        return None
    if last == "key" and name.endswith("_KEY"):
        return Hide.ANY
    return Hide.IF_RANDOM if last in _DOUBTFUL_WORDS else None
