"""The `overlap` profile: requests in flight together, threads, and a change of directory."""

import os

from . import core
from .host import Host, Message
from .server import handler_for


def begin_request(host: Host, command: Message) -> None:
    turn = host.turns[command["turn"]]
    logical = turn.request(provider=command["provider"], model=command["model"], wire=command["wire"])
    host.attempts[command["request"]] = logical.attempt(command["body"])


def end_request(host: Host, command: Message) -> None:
    core.end_attempt(host.attempts[command["request"]], command["outcome"])


def together(host: Host, command: Message) -> Message:
    from concurrent.futures import ThreadPoolExecutor  # most processes load this module only to look for a command

    def play(lane: list[Message]) -> list[Message]:
        return [handler_for(each["cmd"])(host, each) or {} for each in lane]

    with ThreadPoolExecutor(len(command["lanes"])) as pool:
        return {"results": list(pool.map(play, command["lanes"]))}


def change_directory(host: Host, command: Message) -> None:
    os.chdir(command["path"])
