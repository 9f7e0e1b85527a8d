from corteza_conformance.check import check_paths
from corteza_ref import PriceTable, Rate, audit_read

PRICES = PriceTable({"served": Rate(1e6, 1e6)})


def records(writer, *types):
    return [record for record in audit_read(writer.stream.path, redact=False).records if record["type"] in types]


def endings(writer):
    return records(writer, "request_end", "request_error")


def checked_totals(directory):
    """Turns, input tokens and output tokens, from a `check` that found nothing to report."""
    examination = check_paths([directory], jobs=1)
    assert not examination.problems
    assert [finding for case in examination.cases for finding in case.findings] == []
    summary = examination.summary
    assert summary.unresolved_turns == 0
    return summary.turns, summary.input_tokens, summary.output_tokens
