"""The variables that point a program's SDKs at the provider, and keep real keys from it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

DUMMY_KEY = "corteza-conformance-dummy"
HOST = "127.0.0.1"

_SHORTEST_KEY = 20  # a shorter value is a placeholder, which another variable may hold by chance


class _Variables(NamedTuple):
    base_url: str
    path: str
    secrets: tuple[str, ...]  # the first is always set, and the others are replaced if they are
    headers: str  # may hold a key, and is emptied
    defaults: Mapping[str, str]


_PROVIDERS = (
    _Variables(
        base_url="ANTHROPIC_BASE_URL",
        path="",
        secrets=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_IDENTITY_TOKEN"),
        headers="ANTHROPIC_CUSTOM_HEADERS",
        defaults={},
    ),
    _Variables(
        base_url="OPENAI_BASE_URL",
        path="/v1",
        secrets=("OPENAI_API_KEY", "OPENAI_ADMIN_KEY"),
        headers="OPENAI_CUSTOM_HEADERS",
        # The Agents SDK posts its traces to api.openai.com, whatever the base URL.
        defaults={"OPENAI_AGENTS_DISABLE_TRACING": "1"},
    ),
)


def base_urls_set(env: Mapping[str, str]) -> list[str]:
    """The names of the variables by which the user has chosen a provider's address."""
    return [each.base_url for each in _PROVIDERS if env.get(each.base_url)]


def variables_for(url: str, env: Mapping[str, str], *, leave_chosen: bool = True) -> dict[str, str]:
    """What to add to `env`. With `leave_chosen`, a provider whose base URL is set there keeps that and its keys."""
    chosen = base_urls_set(env) if leave_chosen else []
    kept = {name for each in _PROVIDERS if each.base_url in chosen for name in each.secrets}
    changes: dict[str, str] = {}
    for each in (each for each in _PROVIDERS if each.base_url not in chosen):
        keys = {env[name] for name in each.secrets if len(env.get(name, "")) >= _SHORTEST_KEY}
        changes |= {name: DUMMY_KEY for name in env.keys() - kept if name in each.secrets or env[name] in keys}
        changes |= {each.base_url: url + each.path, each.secrets[0]: DUMMY_KEY}
        changes |= {each.headers: ""} if env.get(each.headers) else {}
        changes |= {name: value for name, value in each.defaults.items() if name not in env}
    # Clients differ on which spelling they read, and a proxy cannot reach this machine's loopback address.
    for name, other in (("no_proxy", "NO_PROXY"), ("NO_PROXY", "no_proxy")):
        direct = env.get(name) or env.get(other)
        changes[name] = "*" if direct == "*" else f"{direct},{HOST}" if direct else HOST
    return changes
