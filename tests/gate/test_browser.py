"""The HTML report in a real Chromium, offline."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from corteza_conformance.model.results import Case, Examination, Summary
from corteza_conformance.mutants.registry import host_command
from tests.commands import cli
from tests.gate.samples import BASIS, GAP, GLUED, MARKUP, checked, everything, full_finding, gate, lane, saturated

pytestmark = pytest.mark.full

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser):
    """Opens a report. The test fails if the page logs an error, which a refused style or script is, or fetches."""
    complaints, contexts = [], []

    def show(examination, *arguments, **options):
        if examination:
            gate(examination, "--report-dir", "out", *arguments)
        address = Path("out/report.html").resolve().as_uri()
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("console", complaints.append)
        page.on("pageerror", complaints.append)
        page.on(
            "request",
            lambda request: request.url.startswith(address.rpartition("/")[0]) or complaints.append(request.url),
        )
        page.goto(address)
        return page

    yield show
    for context in contexts:
        context.close()
    assert complaints == []


def test_a_failed_area_leads_to_the_fault_the_damage_and_the_replay(show):
    page = show(checked(full_finding(GLUED, line=90), full_finding(GAP)))
    assert page.locator("h1").inner_text().endswith("Fails")
    assert page.locator(".area").count() == 6
    page.locator(".area.fail", has_text="gap").click()
    finding = page.locator(f"[data-rule='{GAP}'] .finding")
    assert finding.locator("dd.fault").inner_text() == full_finding().fault
    assert finding.locator(".damaged mark").inner_text() == '{"type":"request_st'
    assert finding.locator(".line").count() == 3
    finding.get_by_role("button", name="Copy").click()
    assert page.evaluate("getSelection().toString()") == full_finding().replay


def test_the_line_of_a_finding_is_marked_though_it_is_whole(show):
    assert show(checked(full_finding(line=8))).locator(".named mark").inner_text() == '{"type":"turn_end"}'


def test_each_square_of_a_real_sweep_opens_its_own_run(show, seccomp):
    host = host_command("short-write-taken-for-success")
    assert cli("sweep", "--max-runs=12", "--scenario=tear*", "--report-dir=out", "--", *host).returncode == 1
    page = show(None)
    runs = []
    for square in page.locator("a.square").all():
        square.click()
        assert page.locator("#run > h3").inner_text().startswith(square.get_attribute("aria-label").split(": broke")[0])
        runs.append([page.locator(f"#run dd.{name}").first.inner_text() for name in ("fault", "replay", "evidence")])
    assert len(runs) > 2
    assert [len(set(column)) for column in zip(*runs, strict=True)][1:] == [len(runs)] * 2
    page.go_back()
    assert page.locator("#run dd.evidence").first.inner_text() == runs[-2][2]
    page.locator("#run .evidence a").first.click()
    assert Path(page.url.removeprefix("file://")).is_file()
    page.get_by_role("link", name="trace.txt").click()
    assert "write" in page.content()


@pytest.mark.parametrize("width", [400, 1200])
def test_the_stream_that_fails_is_named_marked_and_reached_by_keyboard(show, width):
    lanes = [lane(f"{number}.jsonl") for number in range(3)]
    failing = [full_finding(path="2.jsonl"), full_finding(BASIS, path="no-lane.jsonl")]
    page = show(checked(*failing, timeline=lanes, summary=Summary(streams=9)), viewport={"width": width, "height": 800})
    assert sorted(page.locator(".name.fail code").all_inner_texts()) == ["✗ 2.jsonl", "✗ no-lane.jsonl"]
    assert page.locator(".name.fail code").evaluate_all("all => all.every(n => n.scrollWidth <= n.clientWidth)")
    assert "5 of 9 streams" in page.locator("#undrawn").inner_text()
    page.locator("#timeline .scroll").focus()
    for key in ("Tab", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    assert page.locator("#timeline figcaption").inner_text().startswith("error: ")
    place = page.locator(":focus").get_attribute("data-place")
    page.keyboard.press("Enter")
    page.locator(".finding .at").first.wait_for()
    assert page.locator(".finding .at").all_inner_texts() == [place]
    page.get_by_role("button", name="Show whole lines").press("Enter")
    assert page.locator(".excerpt.whole").count() == 1


def test_the_counts_agree_and_the_filter_finds_what_is_shown_and_follows_back(show):
    findings = full_finding(occurrences=3, message="The `x` is wrong."), full_finding(BASIS, line=90, excerpt=None)
    examination = checked(*findings, timeline=[lane()])
    examination.cases[0].unlisted = {BASIS: 2}
    page = show(examination)
    assert "6 findings" in page.locator(".headline").inner_text()
    assert sum(int(re.search(r"\d+", pill)[0]) for pill in page.locator("summary .pill").all_inner_texts()) == 6
    for text, total in {"a.jsonl": 6, "The x is": 3, '"request_st': 3, "follows a fragment": 3, "zebra": 0}.items():
        page.locator("#filter").fill(text)
        assert page.locator("#matches").inner_text().startswith(f"{total} findings match"), text
    page.locator(".area.fail").first.click()
    assert (page.locator("#filter").input_value(), page.locator(".cause:visible").count()) == ("", 2)
    for step in (page.go_back, page.reload):
        step()
        assert (page.locator("#filter").input_value(), page.locator(".cause:visible").count()) == ("zebra", 0)


@pytest.mark.parametrize("arguments", [["--rule", BASIS], ["--require", "gap", "--allow-partial"]])
def test_a_pass_in_part_says_so(show, arguments):
    page = show(checked(), *arguments)
    assert "partial verdict" in page.locator("h1").inner_text()
    assert ("Only part of the suite" in page.locator("header").inner_text()) == ("--rule" in arguments)


def test_print_has_every_finding(show):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    page = show(checked(*(full_finding((GAP, BASIS)[n % 2], message=f"Number {n}.", line=n + 1) for n in range(60))))
    page.pdf(path="report.pdf")
    printed = subprocess.run(["pdftotext", "report.pdf", "-"], capture_output=True, text=True, check=True).stdout
    assert [n for n in range(60) if f"Number {n}." not in printed] == []


def test_a_mark_on_the_timeline_leads_to_the_findings_of_its_stream(show):
    page = show(checked(full_finding(), full_finding(GLUED, path="b.jsonl"), timeline=[lane(), lane("b.jsonl", 3)]))
    page.locator(".gap[data-place='b.jsonl:8'] path").click()
    assert page.locator(".finding .at").inner_text() == "b.jsonl:7"


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [360, 1400])
def test_the_page_follows_the_scheme_and_never_scrolls_sideways(show, scheme, width):
    page = show(saturated("long" * 200), color_scheme=scheme, viewport={"width": width, "height": 800})
    page.locator(".finding").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    red = page.evaluate("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])")
    assert (red < 64) == (scheme == "dark")


def test_markup_in_records_is_shown_and_not_run(show):
    page = show(saturated(MARKUP))
    assert page.locator(".finding .found").text_content() == MARKUP
    assert (page.evaluate("window.ran"), page.locator("img").count()) == (None, 0)


def test_without_scripts_the_findings_are_still_there(show):
    page = show(checked(full_finding()), java_script_enabled=False)
    assert full_finding().replay in page.locator("noscript pre").inner_text()


def test_a_hundred_thousand_findings_are_paged_and_searchable(show):
    rules = sorted(everything("check"))
    findings = [full_finding(rules[n % len(rules)], message=f"Number {n}.", line=n + 1) for n in range(100_000)]
    page = show(Examination(command="check", subject="audit", cases=[Case(name="audit", findings=findings)]))
    assert Path("out/report.html").stat().st_size < 15_000_000
    page.get_by_role("button", name="Show more").click()
    assert page.locator(".finding").count() == 26
    assert page.locator("*").count() < 10_000
    page.locator("#filter").fill("number 99999.")
    assert page.locator("#matches").inner_text().startswith("1 finding matches")
    assert page.locator(".finding .at").inner_text() == "a.jsonl:100000"
