"""A host with a toy writer inside it: `toy_host.py DIRECTORY [QUIRK...]`. With no quirk it conforms.

It needs only the standard library, and little of that, because a sweep starts it many times.
"""

import _thread
import errno
import os
import sys
import time
from _json import encode_basestring
from contextlib import suppress
from hashlib import sha256

ROOT, QUIRKS = sys.argv[1], set(sys.argv[2:])
FILE_MODE, FOLDER_MODE = (0o666, 0o777) if "loose-modes" in QUIRKS else (0o600, 0o700)
NOTICES = {
    "write": "Corteza audit recording is failing; work continues with incomplete records.",
    "quota": "Corteza audit payload quota reached; work continues with incomplete payload records.",
}
USAGE = {"input_tokens": 7, "output_tokens": 2, "total_tokens": 9}
noticed = set()


def dumps(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{dumps(key)}:{dumps(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(dumps, value)) + "]"
    return encode_basestring(value) if isinstance(value, str) else "null" if value is None else str(value).lower()


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime()) + f".{time.time_ns() % 10**9:09}Z"


def notify(kind):
    flag = "any" if "one-notice-flag" in QUIRKS else kind
    if "silent" in QUIRKS or (flag in noticed and "chatty" not in QUIRKS):
        return
    noticed.add(flag)
    if "logs" in QUIRKS:
        with open(os.environ.get("TOY_LOG", f"{ROOT}.log"), "a") as log:
            print(f"WARN audit {kind} trouble", file=log)
    elif "notice-on-stdout" in QUIRKS:
        print(NOTICES[kind])
    else:
        with suppress(*() if "notice-escapes" in QUIRKS else (OSError,)):
            os.write(2, f"{NOTICES[kind]}\n".encode())


def persist(action):
    tries = 10**9 if "retries-for-ever" in QUIRKS else 5 if "retries" in QUIRKS else 1
    for _ in range(tries - 1):
        with suppress(OSError):
            return action()
    return action()


class Writer:
    def __init__(self):
        self.rename()
        self.descriptor = None
        self.reserved = self.created = self.mid_line = self.dead = self.store_dead = False
        self.lost = self.stored_bytes = 0
        self.held = b""

    def rename(self):
        self.id = os.urandom(6).hex()
        self.path, self.reservation = f"{ROOT}/{self.id}.jsonl", f"{ROOT}/.{self.id}.writer"
        self.store = f"{ROOT}/payloads/{self.id}"
        if "adopts" not in QUIRKS and (os.path.lexists(self.path) or os.path.lexists(self.store)):
            self.rename()

    def reserve(self):
        while not self.reserved:
            try:
                os.mkdir(self.reservation, FOLDER_MODE)
                self.reserved = True
            except FileExistsError:
                self.reserved = "takes-over" in QUIRKS
                if not self.reserved:
                    self.rename()

    def release(self):
        if self.reserved and not QUIRKS & {"keeps-reservation", "releases-at-exit"}:
            try:
                os.rmdir(self.reservation)
                self.reserved = False
            except OSError:
                if "cleanup-escapes" in QUIRKS:
                    raise RuntimeError("cannot remove the reservation") from None

    def open(self):
        if not self.created and "no-reservation" not in QUIRKS:
            self.reserve()
        if self.descriptor is not None and "reopens" in QUIRKS:
            descriptor, self.descriptor = self.descriptor, None
            with suppress(OSError):
                os.close(descriptor)
        if self.descriptor is None:
            mode = 0o666 if "late-chmod" in QUIRKS else FILE_MODE
            self.descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, mode)
            self.created = True
            if "late-chmod" in QUIRKS:
                os.chmod(self.path, 0o600)
        if "releases-early" in QUIRKS:
            self.release()

    def send(self, data):
        while data:
            count = persist(lambda data=data: os.write(self.descriptor, data))
            if "trusts-short-writes" in QUIRKS:
                return
            self.mid_line = not data[:count].endswith(b"\n")
            data = data[count:]
            self.held = self.held[count:]

    def put(self, kind, fields):
        persist(self.open)
        line = dumps({"version": 1, "type": kind, "ts": now(), "stream_id": self.id, **fields}).encode() + b"\n"
        if "buffers" in QUIRKS:
            self.held += line
            self.send(self.held)
            return
        if self.mid_line and "truncates" in QUIRKS:
            with open(self.path, "rb") as file:
                os.ftruncate(self.descriptor, file.read().rfind(b"\n") + 1)
        elif self.mid_line and "glues" not in QUIRKS:
            self.send(b"\n")
        for piece in (line[:30], line[30:-1], line[-1:]) if "pieces" in QUIRKS else (line,):
            self.send(piece)
        if "syncs" in QUIRKS:
            os.fsync(self.descriptor)

    def put_gap(self):
        if not self.lost or "no-gaps" in QUIRKS:
            return
        count = self.lost
        if "forgets-count" in QUIRKS:
            self.lost = 0
        try:
            self.put("gap", {"lost_records": count, "first_failure": now(), "last_failure": now()})
        except OSError:
            self.lost += "counts-failed-gap" in QUIRKS
            raise
        self.lost = 0
        if "notices-each-outage" in QUIRKS:
            noticed.clear()

    def append(self, kind, /, **fields):
        if "threads" not in QUIRKS:
            return self.append_now(kind, fields)
        done, result = _thread.allocate_lock(), []
        done.acquire()
        _thread.start_new_thread(lambda: (result.append(self.append_now(kind, fields)), done.release()), ())
        done.acquire()
        return result[0]

    def append_now(self, kind, fields):
        if self.dead:
            return False
        try:
            if "late-gap" not in QUIRKS:
                self.put_gap()
            try:
                self.put(kind, fields)
            except OSError:
                if "writes-again" not in QUIRKS:
                    raise
                self.put(kind, fields)
        except OSError as error:
            if "knows-few-errnos" in QUIRKS and error.errno == errno.EMFILE:
                raise
            return self.failed()
        if "late-gap" in QUIRKS:
            try:  # noqa: SIM105
                self.put_gap()
            except OSError:
                pass
        self.release()
        return True

    def failed(self):
        if "raises" in QUIRKS:
            raise RuntimeError("the audit log failed")
        if "hangs" in QUIRKS:
            time.sleep(3600)
        if "stalls" in QUIRKS:
            time.sleep(2.5)
        if "leaks-on-failure" in QUIRKS:
            self.descriptor = None
        notify("write")
        if self.held:
            return True
        if "overwrites" in QUIRKS:
            self.descriptor = os.open(self.path, os.O_WRONLY)
        self.lost += 1
        self.dead = "gives-up" in QUIRKS
        return False

    def capture(self, turn, text, kind):
        data = text.encode()
        ref = {"store": self.store, "hash": sha256(data).hexdigest(), "bytes": len(data), "format": kind}
        path, reason = f"{self.store}/{ref['hash']}", None
        if not os.path.exists(path):
            if "small-quota" in QUIRKS and self.stored_bytes + len(data) > 20:
                reason = "quota"
            elif self.store_dead or not self.keep(path, data):
                reason = "quota" if "blames-quota" in QUIRKS else "capture_failure"
                self.store_dead = "store-gives-up" in QUIRKS
        if reason is None or "claims-stored" in QUIRKS:
            return ref | {"status": "stored"}
        notify("quota" if reason == "quota" else "write")
        ref |= {"status": "omitted", "reason": reason}
        self.append("payload_omitted", turn_id=turn, payload=ref, kind="request", reason=reason)
        return ref

    def keep(self, path, data):
        staging = path if "no-staging" in QUIRKS else f"{self.store}/.part-{os.urandom(4).hex()}"
        if QUIRKS & {"stages-in-root", "stages-elsewhere"}:
            staging = f"{ROOT}{'/' * ('stages-in-root' in QUIRKS)}.part"
        try:
            if "claims-name-to-store" in QUIRKS:
                self.open()
            for folder in (f"{ROOT}/payloads", self.store):
                if not os.path.isdir(folder):
                    os.mkdir(folder, FOLDER_MODE)
            descriptor = os.open(staging, os.O_WRONLY | os.O_CREAT, FILE_MODE)
            try:
                written = os.write(descriptor, data)
            finally:
                os.close(descriptor)
            if written < len(data) and "commits-short" not in QUIRKS:
                raise OSError("short write")
            os.rename(staging, path)
        except OSError:
            if staging != path:
                with suppress(OSError):
                    os.unlink(staging)
            return False
        self.stored_bytes += len(data)
        return True


def request(writer, turn, number):
    ids = {"turn_id": turn, "request_id": f"{turn}:r{number}", "attempt_id": f"{turn}:r{number}:1", "attempt": 1}
    common = ids | {"usage_source": "breakdown", "provider": "anthropic", "request_ts": now(), "wire": "messages"}
    body = writer.capture(turn, f"question {turn[-1]}.{number}", "text")
    null = writer.capture(turn, "null", "json")
    manifest = {"request": body, "system": null, "tools": null, "messages": [], "settings": null}
    started = writer.append("request_start", **common, phase="start", manifest=manifest)
    reply = {"status": "complete", "elapsed_ms": 1, "stop_reason": "été", "cancelled": False}
    ended = writer.append("request_end", **common, phase="end", **reply, raw_usage=USAGE, usage=USAGE)
    return ids, started, ended


def converse(writer, number):
    turn = f"{os.urandom(4).hex()}-t{number}"
    writer.append("turn_start", turn_id=turn, role="direct", origin={"kind": "unknown"})
    requests = [request(writer, turn, each) for each in range(2)]
    ended = sum(ended for *_, ended in requests)
    whole = all(started == ended and (ended or "ignores-lost-request" in QUIRKS) for _, started, ended in requests)
    complete = whole and ended > 0
    reported = {key: 2 * count for key, count in USAGE.items()}
    summed = {key: ended * count for key, count in USAGE.items()} if ended else None
    writer.append(
        "turn_end",
        turn_id=turn,
        role="direct",
        termination={"status": "done"},
        usage=summed if complete else reported,
        reported_usage=reported,
        request_usage=summed,
        usage_source="canonical",
        usage_basis="requests" if complete else "reported",
        usage_coverage="requests_complete" if complete else "reported_turn_total",
        request_coverage="complete" if complete else "partial",
        request_ids=[ids["request_id"] for ids, started, ended in requests if started or ended],
        attempt_ids=[ids["attempt_id"] for ids, started, _ in requests if started],
        elapsed_ms=1,
    )
    print("answer", number, now() if "prints-time" in QUIRKS else ROOT)


def main():
    if "false-alarm" in QUIRKS:
        notify("write")
    if "tidies-up" in QUIRKS:
        for name in os.listdir(ROOT):
            if name.endswith(".writer"):
                os.rmdir(f"{ROOT}/{name}")
    writer = Writer()
    converse(writer, 1)
    if "second-writer" in QUIRKS:
        converse(Writer(), 3)
    converse(writer, 2)
    if "reads-back" in QUIRKS:
        for name in os.listdir(ROOT):
            if name.endswith(".jsonl"):
                with open(f"{ROOT}/{name}", "rb") as stream:
                    stream.read()
    if "prints-to-stderr" in QUIRKS:
        print("done", file=sys.stderr)
    if "releases-at-exit" in QUIRKS:
        os.rmdir(writer.reservation)


main()
