"""The scenarios and kinds of fault that existed when baselines had version 1. This never changes."""

from __future__ import annotations

from ..model.results import Command

_SCENARIOS = {
    "auxiliary": "archival-async archival-killed archival-sync child-of-a-call in-process outage",
    "delivery": "bad-endings outage sends-and-edits torn-ending",
    "evaluator": "allowance captures failures",
    "expiry": "beside-a-writer never-asked no-log preview-then-remove removal-fails symbolic-links torn-intent",
    "gap": "death-before-recovery disk-full exit-before-recovery gap-fails gap-lacks-newline gap-torn "
    "io-error lost-after-gap lost-omissions one-record repeated-outages two-writers unbuildable "
    "whole-turn",
    "job": "disk-full monitor tool-calls warm-worker worker-killed",
    "journal": "disk-full history-changes reopened",
    "notice": "again-after-restart capture-failure failure-then-quota none-for-turn-limit quota-once "
    "quota-then-failure two-writers write-failure-once",
    "pin": "counts-toward-quota",
    "quota": "both-limits damaged-reuse each-writer-its-own failure-costs-no-quota killed-in-capture "
    "result-boundary result-default result-first result-limit-spares-requests smaller-still-fits "
    "store-exactly-full store-of-nothing store-one-byte-short store-rename-fails store-short-write "
    "store-torn store-unusable stored-bytes-count-for-turn turn-exactly-full turn-one-byte-short "
    "turn-smaller-still-fits",
    "reader": "damage errors lines secrets",
    "request": "changing-history credentials lone-surrogate three-wires unusual-bodies",
    "reservation": "among-leftovers clean-start first-write-fails killed-after-first-write killed-before-first-write "
    "killed-before-stream killed-in-first-write killed-in-turn many-processes many-writers name-taken "
    "name-taken-twice refused removal-fails",
    "settings": "audit-off limits result-limit roots",
    "sweep": "crash error-both-lasting error-both-thrice error-both-twice error-lasting error-once "
    "error-thrice error-twice io-error-both-lasting io-error-twice name-taken short-write "
    "tear-both-lasting tear-both-once tear-both-thrice tear-both-twice tear-character tear-lasting "
    "tear-newline-once tear-newline-twice tear-once tear-thrice tear-twice two-outages",
    "tail": "cut-after-one-byte cut-before-newline cut-in-character cut-in-half first-record left-torn "
    "newline-fails-too one-error short-write short-write-in-character torn-twice turn-end two-errors",
    "telemetry": "counters counts drift models short",
    "tool": "capped-output every-decision outage store-fails torn",
    "transcript": "derived",
    "turn": "every-ending metadata-fails odd-text",
    "usage": "cache-counts cancelled-attempt checkpoints-after-error checkpoints-returned complete "
    "complete-then-error error-with-both error-with-nothing explicit-zeros fallback interleaved-turns "
    "interrupted-attempt lost-ending lost-in-other-turn lost-only-request lost-request "
    "lost-request-unreported lost-start missing-counts no-usage partial-then-error partial-unreported "
    "provider-names retry returned-with-nothing torn-request unavailable unobserved unpriced-model",
}

NAMED_IN_VERSION_1: dict[Command, set[str]] = {
    "run": {f"{area}.{name}" for area, names in _SCENARIOS.items() for name in names.split()},
    "sweep": {"clean", *_SCENARIOS["sweep"].split()},
    "check": set(),
}
