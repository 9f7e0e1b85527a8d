"""What the host, the provider and the disk may do in an explored scenario. Each shrinks toward the ordinary."""

from __future__ import annotations

from typing import Any, get_args

from hypothesis import strategies as st

from ..faults.errnos import ERRNOS
from ..faults.model import Cut, Fault, Operation, Place
from ..scenarios.model import Harm
from ..scenarios.steps import MODEL, Json, counts, failure, refusal, reply

# Many languages cannot hold a lone surrogate or a NUL in a string, so their adapters could not pass one on.
_characters = st.characters(codec="utf-8", exclude_characters="\0")
_AWKWARD = ("é", "東京", "😀", "\u2028", "\r\n", '"\\', "\x1b[0m", "\ufeff", "null", "x" * 900)
_long_texts = st.sampled_from((1, 40_000)).map(lambda length: "é" * length)

# A small pool comes first, so that the same bytes are often captured twice.
texts = st.sampled_from(("a", "b", *_AWKWARD)) | st.text(_characters, min_size=1, max_size=40) | _long_texts

_tokens = st.sampled_from((1, 0, 2**31, 2**32 + 1)) | st.integers(0, 10**7)
_chat_usages = st.fixed_dictionaries(
    {"prompt_tokens": _tokens, "completion_tokens": _tokens},
    optional={"prompt_tokens_details": st.fixed_dictionaries({"cached_tokens": _tokens})},
)
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_patchy_usages = st.dictionaries(st.sampled_from(_COUNTS), _tokens, min_size=1)
_unruly_usages = st.fixed_dictionaries(
    {"prompt_tokens": _tokens, "completion_tokens": _tokens},
    optional=dict.fromkeys((*_COUNTS, "total_tokens"), _tokens | st.sampled_from((None, -1, 2.5, "3", False))),
)

rounds = st.tuples(_tokens, _tokens)
totals = rounds.map(lambda pair: counts(*pair, total_tokens=sum(pair)))
_usages: st.SearchStrategy[Json | None] = st.one_of(
    st.builds(counts, _tokens, _tokens), _chat_usages, _patchy_usages, _unruly_usages, st.none()
)

_failures = st.just(failure()) | totals.map(lambda usage: failure(usage=usage, http_status=500))
_replies = st.builds(reply, _usages, model=st.just(MODEL) | texts)
_last_outcomes: st.SearchStrategy[Json] = st.one_of(
    _replies,
    _failures,
    st.builds(reply, _usages, status=st.just("cancelled")),
    st.just({"status": "interrupted"}),
    totals.map(lambda usage: reply(usage, unserialisable=True)),
)
attempts = _replies.map(lambda outcome: [outcome]) | st.builds(
    lambda failed, last: [*failed, last], st.lists(_failures, max_size=2), _last_outcomes
)

harms = st.sampled_from(get_args(Harm))
arguments: st.SearchStrategy[Any] = st.sampled_from(({"path": "notes"}, None, False, 0, "", []))

limits: st.SearchStrategy[dict[str, Any]] = st.just({}) | st.dictionaries(
    st.sampled_from(("quota_bytes", "turn_bytes", "result_bytes")), st.integers(0, 1500)
)

_PLACES: tuple[tuple[Place, ...], ...] = (("stream",), ("store",), ("stream", "store"), ("reservation",))
_CALLS: dict[Place, tuple[Operation, ...]] = {
    "stream": ("write", "open", "sync", "close"),
    "store": ("write", "open", "mkdir", "rename", "close", "read-open", "read", "utimes"),
    "reservation": ("mkdir", "rmdir"),
}
_CUTS: tuple[Cut, ...] = ("half", "before-newline", "before-last-brace", "after-leading-newline", "inside-character", 1)
_where: dict[str, Any] = {"places": st.sampled_from(_PLACES), "occurrence": st.just(1) | st.integers(1, 6)}
_how_long: dict[str, Any] = {"errno": st.sampled_from(("ENOSPC", "EIO")), "attempts": st.none() | st.integers(1, 3)}
_REFUSALS = [
    refusal(place, operation, errno).fault
    for place, operations in _CALLS.items()
    for operation in operations
    for errno in ERRNOS[operation]
]
_any_fault = st.one_of(
    st.builds(Fault, action=st.just("error"), **_where, **_how_long),
    st.builds(Fault, action=st.just("tear"), cut=st.sampled_from(_CUTS), **_where, **_how_long),
    st.builds(Fault, action=st.just("tear"), cut=st.sampled_from(_CUTS), attempts=st.just(0), **_where),
    st.integers(0, len(_REFUSALS) - 1).map(lambda index: _REFUSALS[index]),
    st.builds(Fault, action=st.just("kill"), cut=st.sampled_from((None, "half")), **_where),
)

# `none() | _any_fault` would flatten into five equal choices, and few actions would be left in peace.
faults = st.booleans().flatmap(lambda faulted: _any_fault if faulted else st.none())
