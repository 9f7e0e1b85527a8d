"""A turn's usage: what its requests covered, and which total is the canonical one."""

from typing import Any, Literal, NamedTuple

from ..interrupts import ignoring
from ..providers.usage import normalise_usage
from ..providers.values import count_at
from .encoding import JsonObject, plain_object

RequestCoverage = Literal["complete", "partial", "unobserved", "unavailable"]
Basis = Literal["requests", "reported", "checkpoints"]

_LARGEST_NUMBER = 2**63
_STANDARD_NAMES = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens"}


class Canonical(NamedTuple):
    usage: JsonObject | None
    basis: Basis
    coverage: str


def clean_usage(usage: object) -> JsonObject | None:
    """A host's own total, with anything that cannot be a count or a cost made unknown."""
    total = plain_object(usage)
    if not total:
        return None
    for key, value in total.items():
        if key.endswith("_tokens"):
            total[key] = count_at(total, key)
        elif key == "cache_creation":
            total[key] = normalise_usage(total)[key]
        elif key == "cost":
            total[key] = _cost(value)
    return total


def _cost(value: Any) -> float | None:
    if isinstance(value, str):  # a Decimal, which price libraries return, is copied as text
        with ignoring(ValueError):
            value = float(value)
    return value if _is_number(value) and value >= 0 else None


def with_standard_names(usage: JsonObject) -> JsonObject:
    """What a client reports can use its provider's names, and a sum needs one name for each count."""
    standard = dict(usage)
    for name, standard_name in _STANDARD_NAMES.items():
        if name in standard:
            count = standard.pop(name)
            if standard.get(standard_name) is None:
                standard[standard_name] = count
    return standard


def sum_usage(parts: list[JsonObject]) -> JsonObject | None:
    """Add key by key. A count that nobody reported is left out, and one unknown cost makes the total's unknown."""
    total: JsonObject = {}
    for part in parts:
        _add_into(total, part)
    if not total:
        return None
    if any("cost" in part for part in parts) and any(part.get("cost") is None for part in parts):
        total["cost"] = None
    return total


def _add_into(total: JsonObject, part: JsonObject) -> None:
    for key, value in part.items():
        if type(value) is int and type(before := total.get(key, 0)) is int:
            total[key] = before + value
        elif isinstance(value, dict) and isinstance(total.setdefault(key, {}), dict):
            _add_into(total[key], value)
        elif _is_number(value) and _is_number(total.setdefault(key, 0)):
            total[key] += value


def _is_number(value: Any) -> bool:
    """Bounded, so that no sum of them overflows a float."""
    return type(value) in (int, float) and abs(value) < _LARGEST_NUMBER


class Ledger:
    """Knows only what reached the stream: a request record that was lost adds nothing, and spoils coverage.

    After an interrupt it can be told of a record twice, which changes nothing.
    """

    def __init__(self, has_request_callback: bool) -> None:
        self.has_request_callback = has_request_callback
        self.saw_request = False
        self.request_ids: dict[str, None] = {}  # an ordered set
        self.attempt_ids: dict[str, None] = {}
        self.usage_by_attempt: dict[str, JsonObject] = {}
        self._unended: set[str] = set()
        self._flawed = False
        self._left_behind: dict[str, JsonObject] = {}
        self._checkpoints: list[JsonObject] = []

    def attempt_due(self, attempt_id: str) -> None:
        self.saw_request = True
        self._unended.add(attempt_id)

    def start_written(self, request_id: str, attempt_id: str) -> None:
        self.request_ids[request_id] = None
        self.attempt_ids[attempt_id] = None

    def ending_written(self, request_id: str, attempt_id: str, status: str, usage: JsonObject | None) -> None:
        self.request_ids[request_id] = None
        if usage is not None:
            self.usage_by_attempt[attempt_id] = usage
        if not self._is_fully_counted(status, usage):
            self._flawed = True
        self._unended.discard(attempt_id)

    def record_lost(self) -> None:
        self._flawed = True

    def stream_changed(self) -> None:
        """The records so far are in a file that was taken away, and the new stream cannot cite them."""
        self._flawed = True
        self._left_behind |= self.usage_by_attempt
        self.request_ids, self.attempt_ids, self.usage_by_attempt = {}, {}, {}

    def usage_across_streams(self) -> JsonObject | None:
        """The sum of all the requests, if some of their records were left behind."""
        return sum_usage(list((self._left_behind | self.usage_by_attempt).values())) if self._left_behind else None

    def checkpoint(self, usage: JsonObject) -> None:
        self._checkpoints.append(with_standard_names(usage))

    def request_usage(self) -> JsonObject | None:
        return sum_usage(list(self.usage_by_attempt.values()))

    def checkpoint_usage(self) -> JsonObject | None:
        return sum_usage(self._checkpoints)

    def request_coverage(self) -> RequestCoverage:
        if not self.has_request_callback:
            return "unavailable"
        if self._flawed or self._has_unended_attempt():
            return "partial"
        return "complete" if self.attempt_ids else "unobserved"

    def canonical(self, reported: JsonObject | None, returned: bool) -> Canonical:
        choice = self._choose_total(reported, returned)
        return choice if choice.usage is not None else choice._replace(coverage="unknown")

    def usage_for_caller(self, reported: JsonObject | None) -> JsonObject | None:
        return self.request_usage() if self.request_coverage() == "complete" else reported

    def _choose_total(self, reported: JsonObject | None, returned: bool) -> Canonical:
        requests = self.request_usage()
        if self.request_coverage() == "complete":
            return Canonical(requests, "requests", "requests_complete")
        if reported is not None:
            return Canonical(reported, "reported", "reported_turn_total")
        if requests is not None:
            return Canonical(requests, "requests", "requests_partial")
        checkpoints = self.checkpoint_usage()
        if returned and checkpoints is None:
            return Canonical(None, "reported", "unknown")
        return Canonical(checkpoints, "checkpoints", "checkpoints_partial")

    def _is_fully_counted(self, status: str, usage: JsonObject | None) -> bool:
        if status != "complete" or usage is None:
            return False
        return usage["input_tokens"] is not None and usage["output_tokens"] is not None

    def _has_unended_attempt(self) -> bool:
        return bool(self._unended)
