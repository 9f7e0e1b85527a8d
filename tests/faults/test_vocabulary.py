import pytest

from corteza_conformance.faults.abilities import can_inject
from corteza_conformance.faults.cuts import cut_position
from corteza_conformance.faults.model import Fault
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
        (Fault(action="tear", operation="mkdir"), ()),
        (Fault(action="error", occurrence=0), ()),
    ],
)
def test_abilities(fault, tiers):
    assert tuple(tier for tier in TIERS if can_inject(tier, fault)) == tiers
    assert can_inject("paths", fault, own_limit=True) == ("limit" in tiers)
