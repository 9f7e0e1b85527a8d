"""Kingfisher, a maintained secret scanner, as an oracle for what a view should hide.

Its rules' own patterns make the fake keys, so none is ours. It runs with validation and update checks off.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from corteza_ref import Redactor

pytestmark = pytest.mark.full

# Rules for what is no secret on its own: ids, hosts and public keys.
PUBLIC = re.compile(r"-(id|url|host|domain|username|address|name|public-key|endpoint)(\.\d)?$")
# What stands between a vendor's name and its key, in the rules that need the name.
LABEL = re.compile(r"\(\?:\[ \\t\\w\.-\]\{0,\d+\}\).*?\{0,5\}")
SYNTAXES = ('{NAME}_KEY="{}"', "{name}_key: {}", '"{name}Token": "{}"')


def kingfisher(*arguments):
    program = shutil.which("kingfisher", path=str(Path(sys.executable).parent)) or pytest.skip("no kingfisher-bin")
    command = [program, *arguments, "--no-update-check", "--quiet"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def findings(path):
    options = ("--no-validate", "--no-dedup", "--no-base64", "--no-rule-cache", "--confidence", "low")
    lines = map(json.loads, kingfisher("scan", path, *options, "--format", "jsonl").splitlines())
    return [(line["rule"]["id"], line["finding"]["snippet"]) for line in lines if "finding" in line]


def samples(rule, rstr):
    pattern = re.sub(r"\(\?[ix]\)|(?<=\(\?)-?i(?=:)", "", rule["pattern"]).replace("[[:alnum:]]", "[A-Za-z0-9]")
    name = re.split(r"[.-]", rule["id"])[1]
    for syntax in SYNTAXES:
        *label, value = LABEL.split(pattern, maxsplit=1)
        try:
            with warnings.catch_warnings(action="ignore"):
                text = rstr.xeger(value.split(r"(?:\\?[")[0])
        except (re.error, KeyError, ValueError):
            return  # A pattern that Python cannot read.
        if text.isascii() and text.isprintable():
            yield syntax.format(text, name=name, NAME=name.upper()) if label else f"it said {text} then"


def test_what_the_scanner_finds_is_hidden(tmp_path):
    rstr = pytest.importorskip("rstr.xeger").Xeger(random.Random(0))
    rules = [rule for rule in json.loads(kingfisher("rules", "list", "--format", "json")) if rule["visible"]]
    lines = [line for rule in rules if not PUBLIC.search(rule["id"]) for line in samples(rule, rstr)]
    (tmp_path / "said.txt").write_text("\n".join(lines))
    found = [(rule, secret) for rule, secret in findings(tmp_path / "said.txt") if not PUBLIC.search(rule)]
    view = "\n".join(map(Redactor().text, lines))
    missed = [(rule, secret) for rule, secret in found if secret in view]
    print(f"{len(found)} findings of {len(dict(found))} rules; {len(missed)} missed:", *dict(missed).items(), sep="\n")
    assert len(dict(found)) > 250
    # Loose rules also make strings that no vendor issues.
    assert len(missed) < 0.03 * len(found)
