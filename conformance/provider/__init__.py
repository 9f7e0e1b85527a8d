"""A model provider on the loopback address, which logs what it serves. It shares no code with the reference.

`server` speaks HTTP, and `service` answers and logs each call. `wires` reads a request into a `Question` and writes a
`Reply`, `script` chooses what the reply says, and `environment` points a program at the server.
"""

from .script import Script, Step
from .server import Provider

__all__ = ["Provider", "Script", "Step"]
