"""The provider-native conversation history. It is the host's own state, so a write that fails raises."""

from collections.abc import Iterable
from pathlib import Path

from .documents import read_document, replace_document


class Journal:
    """`live.json` holds the current history; each compaction keeps the one before it as `segment-NNNN.json`.

    A journal has one writer at a time. Opening a directory that holds one resumes it.
    """

    def __init__(self, directory: str | Path) -> None:
        self.directory = Path(directory).expanduser().resolve()
        self.seq = 1
        self.messages: tuple[object, ...] = ()
        self._live = self.directory / "live.json"
        if self._live.exists():
            live = read_document(self._live)
            if not isinstance(live.get("seq"), int) or not isinstance(live.get("messages"), list):
                raise ValueError(f"{self._live} is not a journal: it needs an integer seq and a list of messages")
            self.seq, self.messages = live["seq"], tuple(live["messages"])

    def append(self, *messages: object) -> None:
        self._save(self.seq, (*self.messages, *messages))

    def rewrite(self, messages: Iterable[object]) -> None:
        """Edit the history in place."""
        self._save(self.seq, tuple(messages))

    def compact(self, messages: Iterable[object]) -> None:
        """Keep the history so far as a segment, and go on from `messages`."""
        replace_document(self.directory / f"segment-{self.seq:04d}.json", {"seq": self.seq, "messages": self.messages})
        self._save(self.seq + 1, tuple(messages))

    def _save(self, seq: int, messages: tuple[object, ...]) -> None:
        replace_document(self._live, {"seq": seq, "messages": messages})
        self.seq, self.messages = seq, messages
