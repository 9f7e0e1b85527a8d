import json

from corteza_conformance.reports.escaping import as_prose
from corteza_conformance.rules.catalogue import CATALOGUE
from tests.commands import invoke
from tests.gate.samples import GAP, TOOL, WARNING
from tests.pages import DOCS

PAGE = DOCS / "rules.md"


def rules(*arguments):
    return invoke("rules", *arguments)


def listed(*arguments):
    return [line.split()[0] for line in rules(*arguments).stdout.splitlines()]


def test_the_list_has_a_line_for_each_rule_and_can_be_narrowed():
    assert listed() == list(CATALOGUE)
    assert TOOL in listed("--profile", "tools")
    assert GAP not in listed("--profile", "tools")
    assert WARNING in listed("--area", "turn")
    assert "tail.append-only" not in listed("--area", "tail", "--command", "check")


def test_a_named_rule_or_area_is_explained():
    for name in (GAP, "gap"):
        explanation = "".join(rules(name).stdout.split())
        assert "".join(CATALOGUE[GAP].statement.split()) in explanation
        assert "".join(CATALOGUE[GAP].hint.split()) in explanation


def test_an_unknown_rule_gets_a_suggestion():
    result = rules("gap.after-torn")
    assert result.exit_code == 2
    assert GAP in result.stderr


def test_json_describes_each_rule():
    [rule] = json.loads(rules(GAP, "--format", "json").stdout)["rules"]
    assert (rule["id"], rule["area"], rule["level"], rule["hint"]) == (GAP, "gap", "error", CATALOGUE[GAP].hint)


def test_markdown_keeps_code_and_escapes_the_rest():
    assert as_prose("<id> in `<id>_x` or a_b") == r"\<id\> in `<id>_x` or a\_b"


def test_the_published_page_is_current():
    current = rules("--format", "markdown").stdout == PAGE.read_text("utf-8")
    assert current, "run: corteza-conformance rules --format markdown > docs/rules.md"
