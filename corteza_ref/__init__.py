"""The reference implementation of Corteza's audit records."""

from importlib import import_module
from typing import TYPE_CHECKING

from .version import __version__ as __version__

if TYPE_CHECKING:
    from .audit.conditions import Condition as Condition
    from .audit.current import current_turn as current_turn
    from .audit.deliveries import Delivery as Delivery
    from .audit.dispatch import Dispatch as Dispatch
    from .audit.evaluator import Evaluation as Evaluation
    from .audit.lineage import CaptureReceipt as CaptureReceipt
    from .audit.lineage import Context as Context
    from .audit.lineage import TurnRef as TurnRef
    from .audit.lineage import TurnResult as TurnResult
    from .audit.notices import Notices as Notices
    from .audit.requests import Attempt as Attempt
    from .audit.requests import Request as Request
    from .audit.runtime import Runtime as Runtime
    from .audit.settings import Limits as Limits
    from .audit.tools import ToolCall as ToolCall
    from .audit.turn import Turn as Turn
    from .audit.writer import Writer as Writer
    from .format.redaction import Redactor as Redactor
    from .housekeeping.expiry import audit_payload_expire as audit_payload_expire
    from .housekeeping.job import HousekeepingError as HousekeepingError
    from .housekeeping.pins import audit_payload_pin as audit_payload_pin
    from .housekeeping.pins import audit_payload_unpin as audit_payload_unpin
    from .journal import Journal as Journal
    from .providers.prices import PriceTable as PriceTable
    from .providers.prices import Rate as Rate
    from .reading.payloads import InvalidReferenceError as InvalidReferenceError
    from .reading.payloads import PayloadDamagedError as PayloadDamagedError
    from .reading.payloads import PayloadError as PayloadError
    from .reading.payloads import PayloadExpiredError as PayloadExpiredError
    from .reading.payloads import PayloadMissingError as PayloadMissingError
    from .reading.payloads import PayloadOmittedError as PayloadOmittedError
    from .reading.payloads import audit_payload_read as audit_payload_read
    from .reading.streams import AuditRead as AuditRead
    from .reading.streams import MalformedLine as MalformedLine
    from .reading.streams import audit_iter as audit_iter
    from .reading.streams import audit_read as audit_read
    from .required.jobs import Job as Job
    from .required.transcripts import Trace as Trace
    from .required.transcripts import Transcript as Transcript

# Each name is imported on first use, so a host that only writes never loads the readers, nor a reader the writer.
_NAMES_BY_MODULE = {
    "audit.conditions": ["Condition"],
    "audit.current": ["current_turn"],
    "audit.deliveries": ["Delivery"],
    "audit.dispatch": ["Dispatch"],
    "audit.evaluator": ["Evaluation"],
    "audit.lineage": ["CaptureReceipt", "Context", "TurnRef", "TurnResult"],
    "audit.notices": ["Notices"],
    "format.redaction": ["Redactor"],
    "audit.requests": ["Attempt", "Request"],
    "audit.runtime": ["Runtime"],
    "audit.settings": ["Limits"],
    "audit.tools": ["ToolCall"],
    "audit.turn": ["Turn"],
    "audit.writer": ["Writer"],
    "housekeeping.expiry": ["audit_payload_expire"],
    "housekeeping.job": ["HousekeepingError"],
    "housekeeping.pins": ["audit_payload_pin", "audit_payload_unpin"],
    "providers.prices": ["PriceTable", "Rate"],
    "reading.payloads": [
        "InvalidReferenceError",
        "PayloadDamagedError",
        "PayloadError",
        "PayloadExpiredError",
        "PayloadMissingError",
        "PayloadOmittedError",
        "audit_payload_read",
    ],
    "reading.streams": ["AuditRead", "MalformedLine", "audit_iter", "audit_read"],
    "required.jobs": ["Job"],
    "journal": ["Journal"],
    "required.transcripts": ["Trace", "Transcript"],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

if not TYPE_CHECKING:  # type checkers would take every misspelt name for one that `__getattr__` supplies
    __all__ = sorted(_MODULE_BY_NAME)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f".{_MODULE_BY_NAME[name]}", __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
