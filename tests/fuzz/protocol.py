"""Whatever an adapter prints, the client gives a named diagnosis, or the very answers that were printed."""

import json
import os
import tempfile
from contextlib import suppress
from types import SimpleNamespace

from corteza_conformance.adapter.client import HINTS, AdapterError, Client
from tests.check.build import encode, usage

_COMMANDS = ("open", "begin_turn", "request", "end_turn")
_HELLO = {"protocol": 1, "name": "a", "profiles": ["core"], "notices": {"write_failure": "failing", "quota": "full"}}
_ENDING = {"audit": {"stream": "/a/w1.jsonl", "turn_id": "t1"}, "usage": usage(), "usage_coverage": "complete"}


def seeds():
    opening = [{"id": 1, "result": _HELLO}, {"id": 2, "result": {}}, {"id": 3, "result": {"turn_id": "t1"}}]
    yield encode([*opening, {"id": 4, "effect": "provider"}, {"id": 4, "result": {}}, {"id": 5, "result": _ENDING}])
    yield encode([*opening, {"id": 4, "error": "no"}, {"id": 5, "result": {}}])


def probe(data):
    """Returns whether the conversation was accepted."""
    with tempfile.TemporaryFile() as stdout, open(os.devnull, "rb") as stderr, open(os.devnull, "wb") as stdin:
        stdout.write(data)
        stdout.seek(0)
        exits = {"wait": lambda timeout: 0, "wait_for_descendants": lambda timeout: True, "killed": False}
        client = Client(SimpleNamespace(pid=0, stdin=stdin, stdout=stdout, stderr=stderr, **exits), step_timeout=60)
        try:
            answers, effects = _converse(client)
        except AdapterError as error:
            problem = error.problem
        else:
            _require_faithful(data, answers, effects)
            return True
        finally:
            client.drain()
    assert problem.code in HINTS.keys() - {"adapter-hang", "adapter-no-flush"}
    return False


def _converse(client):
    effects = []
    client.greet(60)
    answers = [client.call({"cmd": name}, lambda effect: effects.append(effect) or {}) for name in _COMMANDS]
    client.finish()
    return answers, effects


def _require_faithful(data, answers, effects):
    _, *printed = map(json.loads, data.removesuffix(b"\n").split(b"\n"))
    assert answers == [message for message in printed if "effect" not in message]
    assert effects == [message["effect"] for message in printed if "effect" in message]
    assert [answer["id"] for answer in answers] == [2, 3, 4, 5]
    assert all(("result" in answer) != ("error" in answer) for answer in answers)
    with suppress(KeyError):  # an error in place of a result
        assert isinstance(answers[1]["result"]["turn_id"], str)
