"""The `tools` profile."""

from .host import Host, Message


def tool_call(host: Host, command: Message) -> None:
    with host.turns[command["turn"]].tool_call(command["tool"], command["arguments"]) as call:
        ruling = host.perform("policy")
        call.policy(ruling["decision"])
        allowed = ruling["decision"]["approval"] == "allow"
        if ruling["decision"]["approval"] == "ask":
            ruling = host.perform("approval")
            call.approval(allowed := ruling["approved"])
        if not allowed:
            call.end(ruling["message"])
            return
        call.start()
        produced = host.perform("tool")
        call.output(produced["output"], produced["admitted"])
        call.end(produced["admitted"], success=produced["success"])
