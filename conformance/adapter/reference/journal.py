"""The `journal` profile: history, transcripts and traces."""

from corteza_ref import Journal, Trace, Transcript

from .host import Host, Message, may_fail


def open_journal(host: Host, command: Message) -> Message:
    host.journals[command["journal"]] = journal = Journal(command["dir"])
    return {"messages": journal.messages}


@may_fail(OSError)
def write_journal(host: Host, command: Message) -> None:
    journal = host.journals[command["journal"]]
    match command["change"]:
        case "append":
            journal.append(*command["messages"])
        case "edit":
            journal.rewrite(command["messages"])
        case "compact":
            journal.compact(command["messages"])


def transcribe(host: Host, command: Message) -> None:
    transcript = Transcript(command["path"], command["session"])
    transcript.user(command["prompt"])
    result = host.turns[command["turn"]].result
    transcript.assistant(command["reply"], provider=command["provider"], model=command["model"], turn=result)


def trace(host: Host, command: Message) -> None:
    Trace(command["path"]).add(command["entry"])
