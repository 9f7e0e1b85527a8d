import re
import shlex
from pathlib import Path

import pytest

from corteza_conformance.cli import SUBCOMMANDS
from tests.commands import cli
from tests.pages import code_blocks

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = [README, *ROOT.glob("docs/**/*.md"), *ROOT.glob("*/README.md"), *ROOT.glob("examples/*/README.md")]


def links_of(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)]+)\)", prose)
    parts = (target.partition("#") for target in targets)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in links_of(page):
        assert path.exists(), path
        assert not anchor or anchor in anchors_of(path), (path, anchor)


def test_the_readme_leads_to_every_topic():
    assert {*ROOT.glob("docs/*.md"), *ROOT.glob("docs/guides/*.md")} <= {path for path, _ in links_of(README)}


def test_the_readmes_failure_is_real():
    prompt, *shown = code_blocks(README, "console")[0].splitlines()
    done = cli(*shlex.split(prompt)[2:], encoding="utf-8")
    assert done.returncode == 1
    assert [line for line in shown if line not in done.stdout.splitlines()] == []


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_each_help_has_an_example(subcommand):
    assert re.search(rf"Examples?:\s+corteza-conformance {subcommand}\b", cli(subcommand, "--help").stdout)
