"""What a writer creates is closed to other users, and holds no credentials."""

from __future__ import annotations

import os
import stat
from pathlib import PurePosixPath

from corteza_ref.format.tree import Node

from ..evidence.activity import Activity
from ..evidence.script import Script
from ..faults.places import place_of
from .judgement import Judgement
from .rule import Rule, on_process, on_script

PRIVACY_LOOSE_MODE = Rule(
    "privacy.loose-mode",
    statement="Streams, payloads and their directories are closed to other users from the moment they are made.",
    hint="Pass mode 0600 for files and 0700 for directories, parents included, to the call that creates them. The "
    "umask is the host's, and a later chmod leaves a window. Copying can loosen modes: `chmod -R go-rwx` "
    "restores them.",
    requirements="LAYOUT-3",
    level_at_rest="warning",
    formerly="privacy.on-creation",
)
PRIVACY_NO_CREDENTIALS = Rule(
    "privacy.no-credentials",
    statement="Authentication headers are never stored.",
    hint="Leave the request's headers out of records and payloads. `request_headers` is for a reply's request id.",
    requirements="REQUEST-5",
    needs="script",
)


_CREDENTIAL_HEADERS = ("authorization", "x-api-key")

OTHERS = 0o077  # the permissions of anyone but the owner


def judge_mode(judgement: Judgement, node: Node) -> bool:
    """Report a file or a store that others can reach, and say whether it is one."""
    judgement.exercise(PRIVACY_LOOSE_MODE)
    if os.name != "posix" or not node.mode & OTHERS or not (stat.S_ISREG(node.mode) or stat.S_ISDIR(node.mode)):
        return False
    expected, found = "0700" if stat.S_ISDIR(node.mode) else "0600", f"{stat.S_IMODE(node.mode):04o}"
    judgement.fail(PRIVACY_LOOSE_MODE, "This is open to other users.", path=node.path, expected=expected, found=found)
    return True


@on_process
def _judge_creation(activity: Activity, judgement: Judgement) -> None:
    modes = {(path, entry.mode) for state in activity.history for path, entry in state.items()}
    modes |= {(call.path, call.mode) for _, call in activity.calls if call.mode is not None and not call.existed}
    # The host may keep files of its own here. Of those places, only the folders that hold streams are the writer's.
    roots = {str(PurePosixPath(stream.path).parent) for stream in activity.streams}
    loose: dict[str, int] = {}
    for path, mode in sorted(modes):
        judged = place_of(path) != "other" or path in roots
        if judged and activity.is_own(path) and not activity.was_tampered_with(path) and not stat.S_ISLNK(mode):
            judgement.exercise(PRIVACY_LOOSE_MODE)
            if mode & OTHERS:
                loose[path] = stat.S_IMODE(mode)
    for path, mode in loose.items():
        message = f"This was created with mode {mode:04o}, which lets other users in."
        judgement.fail(PRIVACY_LOOSE_MODE, message, path=path, expected=f"{mode & ~OTHERS:04o}", found=f"{mode:04o}")


@on_script
def _judge_credentials(script: Script, judgement: Judgement) -> None:
    headers = {pair for exchange in script.commands("request") for pair in exchange.command.get("headers", {}).items()}
    for header, value in sorted(headers):
        if header.lower() in _CREDENTIAL_HEADERS:
            credential, disk = value.split()[-1].encode(), script.seen.after
            holder = next((path for path, entry in disk.items() if credential in (entry.content or b"")), None)
            judgement.require(PRIVACY_NO_CREDENTIALS, not holder, f"The `{header}` header was stored.", path=holder)
