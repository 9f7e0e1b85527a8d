"""Rules on tool calls, deliveries, auxiliary processes and evaluators."""

from ..rule import AT_REST, EVERYWHERE, Rule

RULES = (
    Rule(
        id="tool.call-first",
        statement="A call's decisions, events and captures follow its `tool_call` in the same turn.",
        hint="Make the call id and write `tool_call` before asking the policy. If that write fails, count it in a gap.",
        source="prose",
        commands=EVERYWHERE,
        profile="tools",
    ),
    Rule(
        id="tool.once",
        statement="A call id is issued once in a turn, and the call has at most one final outcome.",
        hint="Number calls with a counter that is safe under threads, and write one of `ran`, `deny` and `declined`.",
        source="prose",
        commands=EVERYWHERE,
        profile="tools",
    ),
    Rule(
        id="tool.identity",
        statement="The records of one call agree on its tool and its turn.",
        hint="Take the tool's name and the turn from the call, not from state that parallel calls share.",
        source="behaviour",
        commands=EVERYWHERE,
        profile="tools",
    ),
    Rule(
        id="tool.truncated",
        statement="`tool_payload.truncated` is true exactly when the admitted text differs from the full text.",
        hint="Capture the full text before applying the output cap, and compare the two texts.",
        source="behaviour",
        commands=EVERYWHERE,
        profile="tools",
    ),
    Rule(
        id="tool.sequence",
        statement="An executed call was allowed, and runs `policy`, `start`, `tool_payload`, `ran`, in that order.",
        hint=(
            "Record the decision, then `start` before executing, then the captured output. Do not execute a call that "
            "was refused."
        ),
        source="behaviour",
        commands=AT_REST,
        level="warning",
        profile="tools",
    ),
    Rule(
        id="effect.unresolved",
        statement=(
            "Every attempt, tool call, delivery, dispatch and capture has an ending. Without one its effect is unknown."
        ),
        hint=(
            "If the process did not die and is not still running, write the ending on every path, errors and "
            "interrupts included."
        ),
        source="prose",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="delivery.paired",
        statement="A delivery has one `delivery_start`, then at most one `delivery_end`.",
        hint="Give each send a new id and write its start before sending. Never send again because a write failed.",
        source="prose",
        commands=EVERYWHERE,
        profile="deliveries",
    ),
    Rule(
        id="delivery.same-message",
        statement="A delivery ends with the destination, operation, turn and text hashes that it started with.",
        hint="Build the shared fields once, from the text that is really posted, and write them in both records.",
        source="prose",
        commands=EVERYWHERE,
        profile="deliveries",
    ),
    Rule(
        id="delivery.acknowledgement",
        statement="A `confirmed` delivery was acknowledged. An `unconfirmed` one was not, and has no event ids.",
        hint="Derive `status`, `acknowledged` and `event_ids` from the room's one reply.",
        source="behaviour",
        commands=EVERYWHERE,
        profile="deliveries",
    ),
    Rule(
        id="auxiliary.paired",
        statement="A dispatch has one `auxiliary_dispatch`, then at most one `auxiliary_exit`, in the same stream.",
        hint="Give each dispatch a new id, and write both records from the process that starts the model subprocess.",
        source="prose",
        commands=EVERYWHERE,
        profile="auxiliary",
    ),
    Rule(
        id="auxiliary.lineage",
        statement=(
            "A child has a turn id of its own and names the parent or dispatch that names it. A subprocess has its "
            "own stream."
        ),
        hint="Hand the parent's turn reference and the dispatch id to the child, and put them in its `origin`.",
        source="prose",
        commands=EVERYWHERE,
        profile="auxiliary",
    ),
    Rule(
        id="evaluator.paired",
        statement="Each `tool_capture_end` follows the `tool_capture_start` of its call.",
        hint="Write `tool_capture_start` before evaluating, and one ending on every path.",
        source="behaviour",
        commands=EVERYWHERE,
        profile="evaluators",
    ),
    Rule(
        id="evaluator.identity",
        statement="An evaluator's capture names the turn and the call that it was made for, in a stream of its own.",
        hint=(
            "Hand the parent's turn reference and call id to the evaluator for each call, and copy them back unchanged."
        ),
        source="prose",
        commands=EVERYWHERE,
        profile="evaluators",
    ),
)
