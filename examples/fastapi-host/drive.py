"""Starts the server on the given port, sends it a few requests, and stops it: a task that `sweep` can repeat."""

import json
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import Request, urlopen


def wait_until_listening(server: subprocess.Popen[bytes], port: int) -> None:
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    sys.exit("the server did not start")


def send(url: str, question: str | None = None) -> str:
    body = json.dumps({"question": question}).encode() if question else None
    with urlopen(Request(url, body, {"content-type": "application/json"})) as response:
        return str(response.read().decode())


def main(port: str) -> int:
    app = ["--app-dir", str(Path(__file__).parent), "--factory", "app:create_app"]
    server = subprocess.Popen([sys.executable, "-m", "uvicorn", *app, "--port", port, "--log-level", "warning"])
    try:
        wait_until_listening(server, int(port))
        session = f"http://127.0.0.1:{port}/s1"
        print(json.loads(send(f"{session}/answer", "When is high water?"))["text"])
        print(send(f"{session}/title"))
        print(send(f"{session}/stream", "And low water?"))
    finally:
        server.send_signal(signal.SIGINT)  # not a kill, so that open turns can end
        server.wait()
    return server.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
