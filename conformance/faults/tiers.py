"""Which tiers really work on this machine, learnt by faulting a toy child with each."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import get_args

from msgspec import Struct

from .model import Fault, FaultError, Tier
from .subject import Subject

TIERS: tuple[Tier, ...] = get_args(Tier)
TIER_VARIABLE = "CORTEZA_FAULT_TIER"

_PATIENCE_SECONDS = 60


class TierStatus(Struct, frozen=True):
    tier: Tier
    available: bool
    reason: str | None = None  # why it is not


def probe() -> list[TierStatus]:
    """Every tier, strongest first."""
    return [_status(tier) for tier in TIERS]


def best_tier() -> Tier:
    for tier in TIERS:
        if (status := _status(tier)).available:
            return tier
    raise FaultError(f"no fault tier works here: {status.reason}")


def _status(tier: Tier) -> TierStatus:
    ceiling = os.environ.get(TIER_VARIABLE) or TIERS[0]
    if ceiling not in TIERS:
        raise FaultError(f"{TIER_VARIABLE} is {ceiling!r}; it must be one of {', '.join(TIERS)}")
    if TIERS.index(tier) < TIERS.index(ceiling):
        return TierStatus(tier, False, f"turned off by {TIER_VARIABLE}={ceiling}")
    return _tried(tier)


@cache
def _tried(tier: Tier) -> TierStatus:
    if tier != "paths" and sys.platform != "linux":
        return TierStatus(tier, False, f"it needs Linux, and this is {sys.platform}")
    try:
        with tempfile.TemporaryDirectory(prefix="corteza-probe-") as scratch:
            root = Path(scratch, "audit")
            root.mkdir()
            if tier == "paths":
                _try_blocked_store(root)
            else:
                _try_tear(tier, root)
    except (FaultError, OSError, subprocess.TimeoutExpired) as error:
        return TierStatus(tier, False, str(error))
    return TierStatus(tier, True)


def _try_tear(tier: Tier, root: Path) -> None:
    stream = root / "probe.jsonl"
    script = 'printf 0123456789 >>"$0"; echo; read -r lifted; printf whole >>"$0"'
    with Subject(["/bin/sh", "-c", script, str(stream)], root, tier, faults=[Fault(action="tear", cut=4)]) as toy:
        toy.stdout.readline()
        toy.lift()
        toy.communicate(b"\n", _PATIENCE_SECONDS)
    if toy.trace is not None and not any(call.operation == "open" for call in toy.trace):
        raise FaultError("the memory of a child cannot be read through /proc; a ptrace policy may forbid it")
    if not toy.armed[0].fired or stream.read_bytes() != b"0123whole":
        raise FaultError("a toy child's write was not cut where the file-size limit said")


def _try_blocked_store(root: Path) -> None:
    command = [sys.executable, "-I", "-S", "-c", "import os, sys; os.makedirs(sys.argv[1])", str(root / "payloads/x")]
    with Subject(command, root, "paths", faults=[Fault(action="error", places=("store",))]) as toy:
        _, stderr = toy.communicate(timeout=_PATIENCE_SECONDS)
    if b"payloads" not in stderr:
        raise FaultError("a toy child was not stopped by a file in place of its payload store")
