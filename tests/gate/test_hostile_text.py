"""Text from records and adapters stays text, and credentials stay out, in every format."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from corteza_conformance.gate.grading import grade
from corteza_conformance.gate.redaction import redact
from corteza_conformance.gate.settings import Settings
from corteza_conformance.reports import render
from corteza_conformance.rules.judgement import MAX_VALUE_CHARS, Judgement
from corteza_conformance.rules.record import RECORD_SCHEMA
from tests.gate.samples import MARKUP, checked, finding, gate, saturated

CONTROLS = "a\x1b]0;title\x07\x00\x9b\u202e\ud800\r\n::error::x\n  ::add-mask::y ##[group]z ##vso[task.complete]"


def documents(text):
    assert gate(saturated(text), "--report-dir", "out").exit_code == 2
    return {path.name: path.read_bytes().decode() for path in Path("out").iterdir() if path.is_file()}


def structure(page):
    """Each kind of element in the page, with the names of its attributes."""
    seen = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: seen.add((tag, *(name for name, _ in attributes)))
    parser.feed(page)
    return seen


def test_credentials_reach_no_report_no_file_name_and_no_baseline():
    secret = "sk-" + "hunter2" * 5
    assert [name for name, document in documents(f"with {secret} in it").items() if "hunter2" in document] == []
    assert not list(Path("out").rglob("*hunter2*"))
    gate(checked(finding(message=secret)), "--write-baseline", "known.json")
    assert "hunter2" not in Path("known.json").read_text()


def test_no_format_can_command_a_terminal_or_a_ci_runner():
    for name, document in documents(CONTROLS).items():
        assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]|^\s*::|##\w*\[", document, re.MULTILINE), name


def test_markup_adds_no_element_to_html_markdown_or_xml():
    harmless, hostile = documents("words"), documents(MARKUP)
    assert structure(hostile["report.html"]) == structure(harmless["report.html"])
    assert hostile["report.html"].count("</script") == 2
    assert structure(hostile["junit.xml"]) == structure(harmless["junit.xml"])
    as_html = MarkdownIt().enable("table").render
    assert structure(as_html(hostile["summary.md"])) == structure(as_html(harmless["summary.md"]))


@pytest.mark.parametrize("text", [MARKUP, "##[group]\x1b\u202e"])
def test_json_keeps_the_exact_text(text):
    assert json.loads(documents(text)["report.json"])["findings"][0]["found"] == text


@settings(max_examples=25)
@given(st.text(st.characters() | st.sampled_from("\ud800\ufffe\x00<&`\n"), max_size=20))
def test_any_text_gives_well_formed_documents(text):
    report = grade(saturated(text), Settings())
    ElementTree.fromstring(render(report, "junit").encode())
    for form in ("json", "sarif"):
        json.loads(render(report, form).encode())
    assert render(report, "text").encode().startswith(b"COULD NOT JUDGE")


@pytest.mark.parametrize("secret", ["sk-" + "hunter2" * 5, "https://me:" + "hunter2" * 5 + "@host.invalid"])
def test_text_that_is_cut_before_redaction_keeps_no_part_of_a_credential(secret):
    for padding in range(MAX_VALUE_CHARS - len(secret), MAX_VALUE_CHARS):
        judgement = Judgement()
        judgement.fail(RECORD_SCHEMA, "Wrong.", found=f"{'x' * padding} {secret}")
        assert "hu" not in redact(judgement.findings[0].found)
