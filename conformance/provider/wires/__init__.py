"""One module for each wire, with the same four functions."""

from . import chat, messages, responses
from .common import Wire

# By the end of the path, since clients differ on whether the base URL holds `/v1`.
WIRES = {
    "/messages": Wire("messages", messages.question, messages.whole, messages.events, messages.counts_reported),
    "/chat/completions": Wire("chat_completions", chat.question, chat.whole, chat.events, chat.counts_reported),
    "/responses": Wire("responses", responses.question, responses.whole, responses.events, responses.counts_reported),
}
