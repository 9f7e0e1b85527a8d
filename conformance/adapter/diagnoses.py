"""The ways in which an adapter can be broken, each with a name and a next step."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..model.results import Problem

HINTS = {
    "adapter-not-started": "Give the adapter's command after `--`, as you would type it in this folder.",
    "adapter-exited": "Keep answering until stdin ends, and then exit with status 0. Its stderr may say why it left.",
    "adapter-no-flush": "Flush stdout after every message, and read stdin a line at a time rather than to its end.",
    "adapter-no-newline": "End every message with LF.",
    "adapter-hang": "Answer every command with a flushed line. If it is only slow, raise --start-timeout or "
    "--step-timeout.",
    "adapter-noise": "Stdout is for messages alone, one JSON object a line. Send logs and notices to stderr.",
    "adapter-flood": "Send one message for each command or effect, and keep logging short.",
    "adapter-wrong-id": "Copy the command's `id` into its answer and its effects, and answer each command once.",
    "adapter-bad-message": "Compare the message with docs/adapter-protocol.md and schemas/adapter/.",
}

BANNER_HINT = (
    "That is the launcher's banner, and not the adapter's. Silence it with -s (--silent), as in `npm run -s adapter`, "
    "or start the adapter directly."
)
_BANNER = re.compile(rb"> \S|yarn run v")  # npm and pnpm echo the script's name and command after a `>`


def is_launchers_banner(lines: Iterable[bytes]) -> bool:
    return any(_BANNER.match(line) for line in lines)


class AdapterError(Exception):
    """The adapter broke the protocol, so its writer cannot be judged."""

    def __init__(self, code: str, message: str, stderr: str = "") -> None:
        super().__init__(message)
        self.problem = Problem(code, message, HINTS[code], stderr)
