"""What the user asked of a sweep, and how to ask for one fault of it again."""

from __future__ import annotations

import shlex

from msgspec import Struct

from ..evidence.observation import Notices
from .program import Program

DEFAULT_MAX_RUNS = 600


class Options(Struct, frozen=True, kw_only=True):
    max_runs: int = DEFAULT_MAX_RUNS
    seed: int = 0
    point: str | None = None
    timeout: float | None = None
    ignore_stdout: bool = False


def replay_command(program: Program, options: Options, kind: str, point: str | None) -> str:
    usual = Notices()
    flags = {
        "--scenario": kind,
        "--point": point,
        "--timeout": options.timeout and f"{options.timeout:g}",
        "--write-notice": program.notices.write_failure != usual.write_failure and program.notices.write_failure,
        "--quota-notice": program.notices.quota != usual.quota and program.notices.quota,
        "--notice-file": program.notice_file,
    }
    words = [word for flag, value in flags.items() if value for word in (flag, value)]
    words += ["--ignore-stdout"] * options.ignore_stdout
    return shlex.join(["corteza-conformance", "sweep", *words, "--", *program.command])
