"""Appends each line of stdin to DIR/s.jsonl in one call, and answers with the count or the errno's name."""

import errno
import hashlib
import os
import resource
import sys

root, style = sys.argv[1:]
stream = os.path.join(root, "s.jsonl")
os.makedirs(root, exist_ok=True)
held = os.open(stream, os.O_WRONLY | os.O_CREAT | (0 if style in ("offset", "pwrite") else os.O_APPEND), 0o600)


def append(line):
    if style == "writev":
        return os.writev(held, [line[:3], b"", line[3:]])
    if style == "pwrite":
        return os.pwrite(held, line, os.fstat(held).st_size)
    if style == "reopen":
        with open(stream, "ab", buffering=0) as file:
            return file.write(line)
    if style == "retry":
        while True:
            try:
                return os.write(held, line)
            except OSError:
                pass
    return os.write(held, line)


def capture(size):
    content = b"x" * size
    name = hashlib.sha256(content).hexdigest()
    try:
        os.makedirs(f"{root}/payloads/s", exist_ok=True)
        with open(f"{root}/payloads/s/{name}.tmp", "wb") as file:
            file.write(content)
        os.rename(file.name, f"{root}/payloads/s/{name}")
    finally:
        append(b'{"hash":"%b"}\n' % name.encode())
    return size


def limit(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    return size


print("ready", flush=True)
for line in sys.stdin.buffer:
    verb, _, number = line.partition(b" ")
    try:
        command = {b"capture": capture, b"limit": limit}.get(verb)
        print(command(int(number)) if command else append(line), flush=True)
    except OSError as error:
        print(errno.errorcode[error.errno], flush=True)
