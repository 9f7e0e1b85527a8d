"""The host's history, transcripts and traces, beside the audit records."""

from ...evidence.conversation import Expectation
from ..model import Restart, Send
from ..steps import (
    AUDIT_DIR,
    HOST_FILES,
    MODEL,
    PRICES,
    Json,
    begin,
    body,
    disk_fails,
    end,
    expect,
    host_path,
    open_writer,
    request,
    scenario,
    send,
    under,
    whole_turn,
)

_PROFILES = ("journal",)
_QUESTION = "My pass" + 'word = "tr0ub4dor-and-3-more". Is it good ?'
_HISTORY = _QUESTION, "Assez, oui.", "And for 東京 ?"
_EDITED = "[removed]", *_HISTORY[1:]
_COMPACTED = ("We talked about passwords.",)


def _messages(*texts: str) -> list[Json]:
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


def _open(*history: str) -> tuple[Send, ...]:
    opened = send("open_journal", journal="j", dir=host_path("session.journal"))
    answer = Expectation("journal.exact", "Opening the journal", {"messages": _messages(*history)})
    return expect(opened, answer), send("open", writer="w", dir=AUDIT_DIR, prices=PRICES, journal="j")


def _write(change: str, messages: list[Json]) -> Send:
    return send("write_journal", journal="j", change=change, messages=messages)


def _transcribe(turn: str) -> Send:
    said = {"prompt": "Ready?", "reply": "Prêt.", "provider": "anthropic", "model": MODEL}
    return send("transcribe", path=host_path("sessions/s1.jsonl"), session="s1", turn=turn, **said)


SCENARIOS = [
    scenario(
        "journal.history-changes",
        "The history grows, is edited, is reopened by a new process and is compacted, with a request at each stage.",
        HOST_FILES,
        _open(),
        _write("append", _messages(*_HISTORY)[:1]),
        whole_turn("t1", sent=body(_QUESTION)),
        _write("append", _messages(*_HISTORY)[1:]),
        whole_turn("t2", sent=body(*_HISTORY)),
        _write("edit", _messages(*_EDITED)),
        whole_turn("t3", sent=body(*_EDITED)),
        Restart(),
        _open(*_EDITED),
        whole_turn("t4", sent=body(*_EDITED)),
        _write("compact", _messages(*_COMPACTED)),
        whole_turn("t5", sent=body(*_COMPACTED)),
        profiles=_PROFILES,
    ),
    scenario(
        "journal.reopened",
        "A message that looks like a credential comes back as it was written.",
        HOST_FILES,
        _open(),
        _write("append", _messages(*_HISTORY)),
        Restart(),
        _open(*_HISTORY),
        profiles=_PROFILES,
    ),
    scenario(
        "journal.disk-full",
        "On a full disk the journal's writes fail visibly, while a turn goes on unrecorded.",
        HOST_FILES,
        _open(),
        _write("append", _messages(*_HISTORY)),
        whole_turn("t1"),
        under(disk_fails("half"), _write("edit", _messages(*_EDITED)), *whole_turn("t2")),
        under(disk_fails(), _write("compact", _messages(*_COMPACTED))),
        whole_turn("t3"),
        profiles=_PROFILES,
    ),
    scenario(
        "transcript.derived",
        "Under umask 0, two turns are transcribed and traced. One has only a total in its provider's names.",
        HOST_FILES,
        open_writer(),
        begin("t1"),
        request("t1"),
        request("t1"),
        end("t1"),
        _transcribe("t1"),
        begin("t2", request_events=False),
        end("t2", reported={"prompt_tokens": 61, "completion_tokens": 7, "total_tokens": 68}),
        _transcribe("t2"),
        send("trace", path=host_path("traces/s1.jsonl"), entry={"tool": "list_files", "success": True}),
        profiles=_PROFILES,
        umask=0,
    ),
]
