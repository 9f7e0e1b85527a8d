"""Model ids: the family that one belongs to, and the decorations that clouds and gateways put around it.

These rules are guesses about naming habits, which are not contracts.
"""

import re
from functools import lru_cache

UNKNOWN = "unknown"
# Bedrock's limit, which is the most generous. Anything longer is not an id.
MAX_ID_LENGTH = 2048

_MONTH, _DAY = "(?:0[1-9]|1[0-2])", "(?:0[1-9]|[12][0-9]|3[01])"
_DATE_SUFFIX = re.compile(rf"[-@]20[0-9][0-9](?:-{_MONTH}-{_DAY}|{_MONTH}{_DAY})\Z")
# The tier is the first word after `claude` and its version, if that comes first: claude-3-5-haiku, claude-opus-4-6.
_CLAUDE_TIER = re.compile(r"(?:^|[/.:]|^(?:[a-z]+[-_]+)+)claude[0-9]?(?:[-_. ]v?[0-9]+)*[-_. ](?!latest)([a-z]{2,})")
_BEDROCK_ID = re.compile(r"(?:[a-z-]+\.){1,2}(?P<name>[a-z].*?)(?:-v[0-9]+(?::[0-9a-z]+)*|-[0-9]+:[0-9]+)?")
_BEDROCK_PROFILE = re.compile(r"(?:[a-z-]+\.(?P<maker>[a-z-]+\.)|anthropic\.)(?=[a-z])")
_CONTEXT_SUFFIX = re.compile(r"\[[0-9]+[km]\]\Z")
_VERSION_DIGIT = re.compile("(?<![0-9])[0-9](?![0-9])")
_MAKERS = {
    "anthropic": "claude",
    "openai": "gpt-|chatgpt-|o[0-9]",
    "google": "gemini",
    "xai": "grok",
    "cohere": "command",
}


def identifier(value: object) -> str | None:
    """The value, if it can be an id: short, printable text."""
    plausible = isinstance(value, str) and len(value) <= MAX_ID_LENGTH and value.isprintable() and value.strip()
    return str(value) if plausible else None


def maker(model: str) -> str | None:
    """Who makes the model, which need not be who served it."""
    name = spellings(model)[-1]
    return next((maker for maker, prefix in _MAKERS.items() if re.match(prefix, name)), None)


def family(model: str | None) -> str:
    """A Claude id's tier word. Any other id keeps its name, less a trailing date."""
    if not model:
        return UNKNOWN
    if tier := _CLAUDE_TIER.search(model.lower()):
        return tier[1]
    return _DATE_SUFFIX.sub("", model.removeprefix("models/")) or model


def is_bedrock_id(model: str) -> bool:
    return _BEDROCK_ID.fullmatch(_last_segment(model)) is not None


@lru_cache(maxsize=256)
def ids_to_price(served: str, requested: str) -> tuple[str, ...]:
    """The ids under which the model that served a request may be listed, best first."""
    # Bedrock's price goes by the profile, such as `global.`, which only the request names.
    first = served
    if (profile := _BEDROCK_PROFILE.match(_last_segment(requested))) and "/" not in served:
        name = served.removeprefix(profile["maker"] or "")
        first = served if is_bedrock_id(name) else profile[0] + name
    return (first, requested) if _are_aliases(spellings(served)[-1], spellings(requested)[-1]) else (first,)


def _are_aliases(one: str, other: str) -> bool:
    """Whether one name only adds words to the other, and no version digit: `-48k` or `-0528`, but not `.1`."""
    fewer, more = sorted((set(re.findall("[a-z]+|[0-9]+", name)) - {"latest"} for name in (one, other)), key=len)
    return fewer <= more and _VERSION_DIGIT.findall(one) == _VERSION_DIGIT.findall(other)


def spellings(model: str) -> list[str]:
    """The id in lower case, then ever plainer forms of it: without path, Bedrock's wrapping, `[1m]` and date."""
    name = _last_segment(model)
    bedrock = _BEDROCK_ID.fullmatch(name)
    bare = bedrock["name"] if bedrock else name
    return list(dict.fromkeys([model.lower(), name, bare, _DATE_SUFFIX.sub("", bare)]))


def _last_segment(model: str) -> str:
    return _CONTEXT_SUFFIX.sub("", model.lower().rpartition("/")[2])
