"""The output that `expire`, `archive` and `cleanup` share."""

from collections import Counter
from collections.abc import Iterable

from ..housekeeping.job import Action, HousekeepingError
from ..terminal import printable
from . import common
from .output import plural, write_json

JSON_VERSION = 1


def report_actions(actions: Iterable[Action], verb: str, applied: bool, output_format: str) -> None:
    # All the work is done before anything is printed, so that a closed pipe cannot stop it half way.
    try:
        listed = list(actions)
    except HousekeepingError:  # The job could not start.
        if output_format == "text":
            print("Nothing was changed.")
        raise
    done = [action for action in listed if action.outcome not in ("kept", "failed")]
    counts = Counter(action.outcome for action in listed)
    if output_format == "json":
        write_json({"version": JSON_VERSION, "applied": applied, "actions": [action._asdict() for action in listed]})
    else:
        for action in listed:
            outcome = f"would {verb}" if action.outcome == "eligible" else action.outcome
            print(printable(f"{outcome} {action.path}: {action.detail}"))
        amount = f"{plural(len(done), 'item')}, {plural(sum(action.bytes for action in done), 'byte')}."
        amount += "".join(f" {counts[outcome]:,} {outcome}." for outcome in ("kept", "failed") if counts[outcome])
        if applied:
            print(f"{verb.capitalize()}d {amount}")
        else:
            print(f"Would {verb} {amount} Nothing was changed" + ("; add --apply to do it." if done else "."))
    if counts["failed"]:
        raise SystemExit(common.PARTIAL if done else common.FAILED)
    if applied and any(action.run_again for action in listed):
        raise SystemExit(common.PARTIAL)
