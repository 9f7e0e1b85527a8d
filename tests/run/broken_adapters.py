"""The reference adapter with one mistake or limitation, which the argument names."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from corteza_conformance.adapter.reference import core, server
from corteza_conformance.adapter.reference.host import Host
from corteza_ref.audit.stream_file import StreamFile


def replying(change):
    def send(host, **message):
        os.write(1, change({"id": host._command_id, **message}))

    Host.send = send


def line(message):
    return json.dumps(message).encode() + b"\n"


def on_request(action):
    core.request = lambda host, command: action(host)


def greeting(**changes):
    hello = server.hello
    server.hello = lambda host, command: hello(host, command) | changes


def no_flush():
    held = open(1, "wb", closefd=False)  # noqa: SIM115
    Host.send = lambda host, **message: held.write(line({"id": host._command_id, **message}))
    server.serve()
    held.flush()


def forever(action):
    while True:
        action()


def hang_with_a_child(host):
    child = subprocess.Popen(["sleep", "600"])
    Path(os.environ["PID_FOLDER"], f"{os.getpid()} {child.pid}").touch()
    time.sleep(600)


def keep_reservations():
    Path("was-here").touch()
    StreamFile.release_reservation = lambda file: None


def fail_at_exit():
    server.serve()
    sys.exit(3)


MISTAKES = {
    "no-flush": no_flush,
    "no-newline": lambda: replying(lambda message: line(message).rstrip()),
    "banner": lambda: print("Starting up", flush=True),
    "json-log": lambda: print('{"level":"info"}', flush=True),
    "wrong-id": lambda: replying(lambda message: line(message | {"id": 1})),
    "two-answers": lambda: replying(lambda message: line(message) * 2),
    "no-result": lambda: replying(lambda message: line({"id": message["id"]})),
    "no-notices": lambda: greeting(notices={}),
    "other-version": lambda: greeting(protocol=2),
    "unknown-profile": lambda: greeting(profiles=["core", "toolz"]),
    "bad-pattern": lambda: greeting(notices={"write_failure": "(", "quota": "q"}),
    "core-only": lambda: greeting(profiles=["core"]),
    "no-size-limit": lambda: greeting(can_limit_file_size=False),
    "keeps-reservations": keep_reservations,
    "early-exit": lambda: sys.exit("no such library"),
    "fail-at-exit": fail_at_exit,
    "dies": lambda: on_request(lambda host: os.abort()),
    "hangs": lambda: on_request(hang_with_a_child),
    "endless-line": lambda: on_request(lambda host: forever(lambda: os.write(1, b"{" * 65536))),
    "endless-log": lambda: on_request(lambda host: forever(lambda: os.write(2, b"x" * 65536))),
    "endless-effects": lambda: on_request(lambda host: forever(lambda: host.perform("provider"))),
}

if __name__ == "__main__":
    MISTAKES[sys.argv[1]]()
    server.serve()
