"""The count of records that a stream owes an explanation for."""

from .encoding import JsonObject


class Gap:
    def __init__(self) -> None:
        self.lost_records = 0
        self._first_failure = self._last_failure = ""

    def count(self, timestamp: str) -> None:
        if not self.lost_records:
            self._first_failure = timestamp
        self._last_failure = timestamp
        self.lost_records += 1

    def clear(self) -> None:
        self.lost_records = 0

    def fields(self) -> JsonObject:
        return {
            "lost_records": self.lost_records,
            "first_failure": self._first_failure,
            "last_failure": self._last_failure,
        }
