"""Tool calls: every decision, the output cap, and outages in mid-call."""

from collections.abc import Iterable

from msgspec import structs

from ..model import Scenario, Step
from ..steps import begin, end, error, open_writer, request, scenario, tear, tool_call, under


def _turn(name: str, about: str, *steps: Step | Iterable[Step]) -> Scenario:
    return scenario(f"tool.{name}", about, open_writer(), begin("t"), *steps, end("t"), profiles=("tools",))


SCENARIOS = [
    _turn(
        "every-decision",
        "Calls are allowed, approved, declined and denied, and one tool fails.",
        request("t"),
        tool_call("t"),
        tool_call("t", approval="ask"),
        tool_call("t", approval="ask", approved=False),
        tool_call("t", approval="deny"),
        tool_call("t", "No such folder.", success=False),
        request("t"),
    ),
    _turn(
        "capped-output",
        "The full output is captured before the cap, with nested arguments and an empty output too.",
        tool_call("t", "ligne é\r\n" * 400, admitted="ligne é\r\n[cut]", arguments={"a": [1, 2.5, {"b": "字"}]}),
        tool_call("t", ""),
    ),
    structs.replace(_turn("slow-disk", "Each write of a call waits a moment.", tool_call("t")), write_delay=0.06),
    _turn("outage", "A whole call goes unrecorded, and runs once.", under(error(), tool_call("t")), tool_call("t")),
    _turn("torn", "A call's third record is torn.", under(tear(occurrence=3), tool_call("t")), tool_call("t")),
    _turn("store-fails", "A call's captures fail.", under(error("store"), tool_call("t")), tool_call("t")),
]
