"""Records the model calls that go through httpx or httpx2, as those of the `anthropic` and `openai` SDKs do."""

from .install import record_all_clients, record_client
from .recorder import Recorder
from .transports import AsyncRecordingTransport, RecordingTransport

__all__ = ["AsyncRecordingTransport", "Recorder", "RecordingTransport", "record_all_clients", "record_client"]
