import re
import subprocess
from pathlib import Path

import pytest

from corteza_conformance.mutants.patching import replace
from corteza_conformance.mutants.registry import CONFORMING, MUTANTS, VARIANTS, adapter_command, host_command
from tests.commands import cli


def test_the_listing_names_every_writer_and_its_rule():
    rows = {line.split()[0]: line.split()[1] for line in cli("mutants").stdout.splitlines()}
    assert rows.keys() == VARIANTS.keys()
    assert all(rows[name] == mutant.rule for name, mutant in MUTANTS.items())


@pytest.mark.usefixtures("seccomp")
@pytest.mark.parametrize(
    ("arguments", "status", "shown"),
    [
        (["loss-uncounted"], 1, "error gap.exact-count"),
        (["blank-line-after-failure"], 1, "error tail.blank-line"),
        (["notice-on-stdout"], 1, "error host.output"),
        (["--sweep", "truncated-payload-committed"], 1, "payload.hash"),
        (["no-prices"], 0, "CONFORMS"),
    ],
)
def test_one_command_shows_the_verdict(arguments, status, shown):
    done = cli("mutants", *arguments)
    assert done.returncode == status
    assert shown in done.stdout
    assert VARIANTS[arguments[-1]].about in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["lines-gleud"], "Did you mean 'lines-glued'?"), (["--sweep", "credentials-stored"], "does not know the host's")],
)
def test_what_cannot_be_shown_is_refused_with_its_cause(arguments, cause):
    done = cli("mutants", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_a_misspelt_adapter_does_not_fall_back_on_the_reference():
    done = subprocess.run(adapter_command("lines-gleud"), stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 2
    assert "No writer is named 'lines-gleud'" in done.stderr


def test_the_workload_stays_out_of_the_real_audit_directory(tmp_path):
    done = subprocess.run(host_command(), env={"HOME": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1
    assert "CORTEZA_AUDIT_DIR" in done.stderr
    assert not any(tmp_path.iterdir())


def test_a_patch_of_a_name_that_is_gone_is_an_error():
    with pytest.raises(AttributeError):
        replace(Path, "_no_such_method", None)


def test_the_manual_names_real_writers_and_every_unusual_one():
    manual = (Path(__file__).parents[2] / "docs" / "mutants.md").read_text()
    named = set(re.findall(r"`([a-z]+(?:-[a-z]+)+)`", manual))
    assert CONFORMING.keys() <= named <= VARIANTS.keys()
