"""One short workload, with the main kinds of fault of `sweep` tried at its points."""

from ...engine.kinds import BY_NAME
from ..steps import begin, body, end, open_writer, request, scenario

_WORKLOAD = (
    open_writer(),
    begin("t1", role="réviseur"),
    request("t1", sent=body("Un")),
    end("t1"),
    begin("t2"),
    request("t2", sent=body("Un", "Deux")),
    end("t2"),
)

SCENARIOS = [
    scenario(f"sweep.{name}", kind.about, _WORKLOAD, sweep=name) for name, kind in BY_NAME.items() if kind.in_run
]
