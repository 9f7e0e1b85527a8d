"""A defect that needs three particular steps in one turn: a checkpoint, then a tool call, then an ending without
a total. The call wipes the checkpoint."""

from corteza_conformance.adapter.reference import server
from corteza_ref import Turn
from corteza_ref.audit.usage import Ledger

tool_call = Turn.tool_call


def forgetful_tool_call(turn, *arguments):
    if not turn.ledger.saw_request:
        turn.ledger = Ledger(turn.ledger.has_request_callback)
    return tool_call(turn, *arguments)


Turn.tool_call = forgetful_tool_call
server.serve()
