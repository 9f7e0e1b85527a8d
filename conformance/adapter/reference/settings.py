"""The `settings` profile."""

from corteza_ref import Writer

from .core import runtime_for
from .host import Host, Message


def configure(host: Host, command: Message) -> None:
    host.writers[command["writer"]] = Writer.from_config(
        command["config"], journal_directory=command.get("journal_dir"), runtime=runtime_for(command)
    )
