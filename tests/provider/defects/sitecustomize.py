"""Gives an unmodified Python agent the defect that DEFECT names. This folder goes on PYTHONPATH."""

import itertools
import os
import sys


def repeat_if(owner, name, condition):
    """Make a method run a second time when its result meets the condition."""
    inner = getattr(owner, name)

    def blocking(*arguments, **options):
        result = inner(*arguments, **options)
        return inner(*arguments, **options) if condition(result) else result

    async def awaited(*arguments, **options):
        result = await inner(*arguments, **options)
        return await inner(*arguments, **options) if condition(result) else result

    setattr(owner, name, awaited if "async" in name else blocking)


def misreport():
    from corteza_ref.audit.requests import Attempt

    observe = Attempt.observe

    def halved(self, raw_usage=None, **reply):
        if raw_usage:
            reply["raw_usage"] = {key: n // 2 if isinstance(n, int) else n for key, n in raw_usage.items()}
        observe(self, **reply)

    Attempt.observe = halved


def hide_retry():
    import httpx2

    repeat_if(httpx2.HTTPTransport, "handle_request", lambda response: response.status_code == 429)
    repeat_if(httpx2.AsyncHTTPTransport, "handle_async_request", lambda response: response.status_code == 429)


def unrecorded():
    from corteza_ref.transport import Recorder

    endpoint_of, numbers = Recorder.endpoint_of, itertools.count(1)
    Recorder.endpoint_of = lambda *arguments: None if next(numbers) == 2 else endpoint_of(*arguments)


def ask_twice():
    from corteza_ref import Notices
    from corteza_ref.transport import AsyncRecordingTransport, RecordingTransport

    failures = []
    repeat_if(Notices, "write_failure", failures.append)
    repeat_if(RecordingTransport, "handle_request", lambda response: failures and not failures.pop())
    repeat_if(AsyncRecordingTransport, "handle_async_request", lambda response: failures and not failures.pop())


if not any(word.endswith("drive.py") for word in sys.orig_argv):
    globals()[os.environ["DEFECT"]]()
