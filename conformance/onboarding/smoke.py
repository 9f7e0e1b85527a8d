"""A quick try of an adapter: the handshake, and one turn with no fault."""

from __future__ import annotations

import json
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from ..adapter import protocol
from ..drivers.adapter_process import AdapterConfig
from ..faults.model import FaultError, Tier
from ..faults.subject import Subject
from ..model.results import Examination
from ..run.runner import ScenarioRunner
from ..run.suite import examine
from ..scenarios.steps import open_writer, scenario, whole_turn

ONE_TURN = scenario("smoke", "One turn with one request.", open_writer(), whole_turn("t1"))

_TIER: Tier = "paths"  # no fault is injected, and this one works everywhere
_LONGEST_TIMED_START = 5.0
_THROWN_HINT = "No fault was in force, so look at the adapter first: this command must call your writer."


def try_adapter(config: AdapterConfig) -> Examination:
    def work(runner: ScenarioRunner, examination: Examination) -> None:
        case = runner.judge(ONE_TURN)
        # Once a command has thrown, the rest follows from that.
        if thrown := next((finding for finding in case.findings if finding.rule == "host.undisturbed"), None):
            case.findings = [structs.replace(thrown, hint=_THROWN_HINT)]
        examination.cases.append(case)

    return examine(structs.replace(config, tier=_TIER), work)


def fitted_start_timeout(config: AdapterConfig) -> float:
    """How long a hello is worth waiting for.

    A slow start and an unflushed answer are both silence. But with stdin closed behind the hello, even an adapter
    that never flushes runs to its end, and that shows how slow it really is.
    """
    hello = json.dumps({"id": 1, "cmd": "hello", "protocol": protocol.VERSION})
    with (
        suppress(FaultError, BrokenPipeError, subprocess.TimeoutExpired),  # the handshake explains these
        tempfile.TemporaryDirectory(prefix="corteza-smoke-") as scratch,
    ):
        started = time.monotonic()
        with Subject(config.adapter, Path(scratch, "audit"), _TIER) as subject:
            subject.stdin.write(f"{hello}\n".encode())
            subject.stdin.close()
            subject.wait(_LONGEST_TIMED_START)
            return round(2 + 5 * (time.monotonic() - started), 1)
    return config.start_timeout
