"""Rules on token counts and on what a total says of itself."""

from ..rule import AT_REST, EVERYWHERE, LIVE, Rule

RULES = (
    Rule(
        id="usage.normalised",
        statement="A request's `usage` holds the counts of its `raw_usage`, under the normalised names.",
        hint=(
            "Copy the provider's counts unchanged, zeros included. `total_tokens` is input plus output, and cache "
            "counts are not added to either."
        ),
        source="behaviour",
        commands=EVERYWHERE,
    ),
    Rule(
        id="usage.not-invented",
        statement="A request's `usage` holds no count that the provider did not send.",
        hint="Write null for a missing count, never 0, and leave `usage` out when there is no `raw_usage`.",
        source="prose",
        commands=EVERYWHERE,
    ),
    Rule(
        id="usage.unknown-cost",
        statement="A cost is null when a count that it needs is missing, and so is any sum that includes such a cost.",
        hint=(
            "Price a request only when its input and output counts are both known. One unknown cost makes the sum's "
            "cost null."
        ),
        source="reading",
        commands=EVERYWHERE,
    ),
    Rule(
        id="usage.request-sum",
        statement="`turn_end.request_usage` is the sum of the usage on the turn's own request records.",
        hint=(
            "Add every written attempt once, failed ones included. Leave out nested turns, and leave a count that no "
            "attempt has unknown."
        ),
        source="prose",
        commands=EVERYWHERE,
    ),
    Rule(
        id="usage.coverage",
        statement=(
            "`request_coverage` is `complete` exactly when every attempt has a written start and a written, complete "
            "ending with both counts."
        ),
        hint=(
            "Use `partial` when an attempt failed, lacked a count or lost a record; `unobserved` when there was no "
            "attempt; and `unavailable` when the client cannot report attempts."
        ),
        source="prose",
        commands=EVERYWHERE,
    ),
    Rule(
        id="usage.basis",
        statement=(
            "`usage_basis` is `requests` under complete coverage. Otherwise a returned, reported total comes first, "
            "then the request sum or checkpoints."
        ),
        hint="Let the request sum replace the reported total only when coverage is `complete`.",
        source="prose",
        commands=EVERYWHERE,
    ),
    Rule(
        id="usage.canonical",
        statement="Canonical `usage` is the total that `usage_basis` names.",
        hint=(
            "Copy `request_usage` for `requests` and `reported_usage` for `reported`, and never add the two. Label "
            "checkpoint usage `checkpoints`."
        ),
        source="prose",
        commands=EVERYWHERE,
    ),
    Rule(
        id="usage.coverage-label",
        statement=(
            "`usage_coverage` agrees with the basis and the request coverage, and is `unknown` exactly when usage is."
        ),
        hint=(
            "Derive the label last: `requests_complete`, `requests_partial`, `reported_turn_total` or "
            "`checkpoints_partial`, and `unknown` for null usage."
        ),
        source="behaviour",
        commands=EVERYWHERE,
    ),
    Rule(
        id="usage.written-only",
        statement="A turn's request ids and request sum leave out the records that the writer lost.",
        hint="Add a request record's ids and usage to its turn only after the write has succeeded.",
        source="reading",
        commands=LIVE,
    ),
    Rule(
        id="usage.counts-lost-record",
        statement=(
            "A turn's request ids and request sum can be verified, because they rest on no record that was lost in a "
            "gap."
        ),
        hint="Add a request record's ids and usage to its turn only after the write has succeeded.",
        source="reading",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="usage.zero-total",
        statement=(
            "A reported total of zero tokens rests on a provider's reply. Otherwise it probably stands for unknown "
            "usage."
        ),
        hint="Start the client's total from nothing and not from zeros, and report null when no reply carried usage.",
        source="prose",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="usage.cost-sum",
        statement="A cost summed from requests is the sum of their costs. Prices themselves are not judged.",
        hint="Add the costs of the written request records, without rounding or pricing them again.",
        source="behaviour",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="usage.derived",
        statement="Derived usage repeats the canonical token counts of the turns that it cites.",
        hint="List every originating turn in `usage_turns`. Sum only `turn_end` usage, never derived usage.",
        source="prose",
        commands=AT_REST,
        level="warning",
        profile="jobs",
    ),
)
