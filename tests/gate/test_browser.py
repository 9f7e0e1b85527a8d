"""The HTML report in a real Chromium, offline."""

import shutil
from pathlib import Path

import pytest

from corteza_conformance.model.results import Case, Examination
from tests.gate.samples import GAP, GLUED, MARKUP, checked, everything, full_finding, gate, lane, saturated, swept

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

    def show(examination, **options):
        gate(examination, "--report-dir", "out")
        address = Path("out/report.html").resolve().as_uri()
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("console", complaints.append)
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: request.url == address or complaints.append(request.url))
        page.goto(address)
        return page

    yield show
    for context in contexts:
        context.close()
    assert complaints == []


def test_a_failed_area_leads_to_the_fault_the_damage_and_the_replay(show):
    page = show(checked(full_finding(GLUED), full_finding(GAP)))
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


def test_a_square_of_the_map_leads_to_the_finding_of_its_fault(show):
    page = show(swept())
    square = page.locator("[data-case=tear] a.square")
    square.hover()
    assert "tear at write a.jsonl" in page.locator("#map figcaption").inner_text()
    square.click()
    assert page.locator(".finding h3").all_inner_texts() == ["Broken by the tear."]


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
    assert page.locator(".finding").count() == 27
    assert page.locator("*").count() < 10_000
    page.locator("#filter").fill("number 99999.")
    assert page.locator("#matches").inner_text().startswith("1 finding matches")
    assert page.locator(".finding .at").inner_text() == "a.jsonl:100000"
