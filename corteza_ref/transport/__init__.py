"""Records the model calls of the `anthropic` and `openai` SDKs. Like them, this package needs httpx2."""

from .install import record_client
from .recorder import Recorder
from .transports import AsyncRecordingTransport, RecordingTransport

__all__ = ["AsyncRecordingTransport", "Recorder", "RecordingTransport", "record_client"]
