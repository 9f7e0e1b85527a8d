"""Everything that a writer takes from the outside world."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from ..providers.prices import Prices, default_prices
from ..version import __version__
from .clock import format_timestamp, unique_id
from .files import Files
from .notices import PROCESS_NOTICES, Notices


@dataclass(frozen=True, kw_only=True)
class Runtime:
    """A host may want its own `prices`, `notices` and `version`. Replacing the rest makes output repeatable."""

    prices: Prices = field(default_factory=default_prices)
    notices: Notices = PROCESS_NOTICES
    version: str = __version__
    now_ns: Callable[[], int] = time.time_ns
    monotonic_ns: Callable[[], int] = time.monotonic_ns
    new_id: Callable[[], str] = unique_id
    recorded_path: Callable[[Path], str] = str
    files: Files = field(default_factory=Files)

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.now_ns() / 1e9, UTC)

    def timestamp(self) -> str:
        return format_timestamp(self.now_ns() // 1_000_000)
