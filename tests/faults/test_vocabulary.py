import os
from typing import get_args

import msgspec
import pytest

from corteza_conformance.faults.abilities import can_inject
from corteza_conformance.faults.cuts import cut_position
from corteza_conformance.faults.errnos import ERRNOS, possible_errnos
from corteza_conformance.faults.model import Fault, FileCall, Operation
from corteza_conformance.faults.places import place_of
from corteza_conformance.faults.tiers import TIERS
from corteza_conformance.faults.wording import describe


@pytest.mark.parametrize(
    ("place", "paths"),
    [
        ("stream", ["a.jsonl", "tool-workers/a.jsonl", "maintenance/a.jsonl", "tool-workers/maintenance/a.jsonl"]),
        ("store", ["payloads", "payloads/a/b.lock", "payloads/a.jsonl", "tool-workers/payloads/a"]),
        ("reservation", [".a.writer", ".a.writer/pid", "maintenance/.a.writer"]),
        ("other", [".", "tool-workers", "a.writer", "a.jsonl.tmp", "payloads.txt"]),
    ],
)
def test_places(place, paths):
    assert {place_of(path) for path in paths} == {place}


@pytest.mark.parametrize(
    ("cut", "data", "position"),
    [
        (2, b"abc", 2),
        (3, b"abc", None),
        ("half", b"abcde", 2),
        ("half", b"a", None),
        ("before-newline", b"a\nb\n", 3),
        ("before-newline", b"a\nb", None),
        ("before-newline", b"\n", 0),
        ("after-leading-newline", b"\na\n", 1),
        ("after-leading-newline", b"\n", None),
        ("after-leading-newline", b"a\n", None),
        ("inside-character", "a\N{SNOWMAN}".encode(), 2),
        ("inside-character", b"\xa9 and \\u00e9 and \xc3", None),
    ],
)
def test_cuts(cut, data, position):
    assert cut_position(cut, data) == position


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (
            Fault(action="tear", occurrence=3, cut=20, attempts=2),
            "third write to the stream cut after 20 bytes, then ENOSPC twice",
        ),
        (Fault(action="tear", places=("store",), attempts=0), "first write in the payload store cut in half"),
        (
            Fault(action="error", occurrence=22, attempts=1, errno="EIO"),
            "22nd call on the stream fails with EIO",
        ),
        (
            Fault(action="error", operation="open", occurrence=112, spreads_to=("stream", "store")),
            "112th open of the stream fails with ENOSPC, then again on the stream and the payload store until the "
            "fault lifts",
        ),
        (
            Fault(action="kill", places=("reservation",), operation="rmdir"),
            "killed before the first rmdir of the reservation",
        ),
        (Fault(action="kill", cut="before-newline"), "first write to the stream cut just before its LF, then killed"),
        (Fault(action="occupy", operation="open"), "first open of the stream finds the name taken"),
        (
            Fault(action="occupy", places=("store",), at_first_sight=True),
            "the payload store of the first id that is chosen already exists",
        ),
        (
            Fault(action="tear", record="gap", occurrence=2, cut="after-leading-newline", gives_way=False),
            "write of the second `gap` cut after its leading LF, then ENOSPC without end",
        ),
        (
            Fault(action="error", places=("store",), operation="read-open", errno="EMFILE", attempts=3, realistic=True),
            "first read-only open in the payload store fails with EMFILE, then again wherever possible twice",
        ),
        (Fault(action="error", places=("stderr",), attempts=1), "first write to stderr fails with ENOSPC"),
    ],
)
def test_wording(fault, words):
    assert describe(fault) == words


@pytest.mark.parametrize(
    ("fault", "tiers"),
    [
        (Fault(action="error"), TIERS),
        (Fault(action="error", places=("store",)), TIERS),
        (Fault(action="tear", cut=9), ("seccomp", "limit")),
        (Fault(action="error", places=("stream", "store")), ("seccomp", "limit")),
        (Fault(action="tear", cut="before-newline"), ("seccomp",)),
        (Fault(action="error", attempts=1), ("seccomp",)),
        (Fault(action="error", occurrence=2), ("seccomp",)),
        (Fault(action="error", places=("reservation",)), ("seccomp",)),
        (Fault(action="occupy"), ("seccomp",)),
        (Fault(action="error", gives_way=False), TIERS),
        (Fault(action="error", record="gap"), ("seccomp",)),
        (Fault(action="error", realistic=True), ("seccomp",)),
        (Fault(action="error", places=("store",), operation="read"), ("seccomp",)),
        (Fault(action="error", spreads_to=("stream", "stderr")), ("seccomp",)),
        (Fault(action="tear", cut="after-leading-newline"), ("seccomp",)),
        (Fault(action="tear", places=("stderr",)), ()),
        (Fault(action="error", places=("store",), record="gap"), ()),
        (Fault(action="error", at_first_sight=True), ()),
        (Fault(action="tear", operation="mkdir"), ()),
        (Fault(action="error", occurrence=0), ()),
    ],
)
def test_abilities(fault, tiers):
    assert tuple(tier for tier in TIERS if can_inject(tier, fault)) == tiers
    assert can_inject("paths", fault, own_limit=True) == ("limit" in tiers)


def test_every_operation_has_errors_that_can_be_injected():
    for operation in set(get_args(Operation)) - {"call"}:  # a call to the provider has no errno
        assert ERRNOS[operation]
        assert all(
            can_inject("seccomp", Fault(action="error", operation=operation, errno=e)) for e in ERRNOS[operation]
        )


@pytest.mark.parametrize(
    ("operation", "errno", "possible", "impossible"),
    [
        ("open", "EDQUOT", {"flags": os.O_CREAT, "existed": False}, {"existed": True}),
        ("mkdir", "ENOSPC", {"existed": False}, {"existed": True}),
        ("unlink", "EBUSY", {}, {"existed": False}),
        ("rename", "EXDEV", {"source": "/tmp/a"}, {"source": "payloads/s/a.tmp"}),
        ("truncate", "ENOSPC", {"syscall": "fallocate"}, {"syscall": "ftruncate"}),
        ("truncate", "ENOSPC", {"syscall": "fallocate"}, {"flags": 3}),
        ("close", "EIO", {"flags": os.O_WRONLY}, {"flags": os.O_RDONLY}),
        ("stat", "EACCES", {}, {"descriptor": 3}),
        ("list", "EMFILE", {}, {"descriptor": 3}),
    ],
)
def test_an_error_is_possible_only_in_some_states(operation, errno, possible, impossible):
    call = FileCall(pid=1, operation=operation, place="store", path="payloads/s/a", **{"existed": True, **possible})
    assert errno in possible_errnos(call)
    assert errno not in possible_errnos(msgspec.structs.replace(call, **impossible))
