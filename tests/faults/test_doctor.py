import json
import subprocess
import sys

import pytest

from corteza_conformance.faults.tiers import TIER_VARIABLE, TIERS, best_tier
from tests.commands import invoke
from tests.faults.toys import needs, run


@pytest.mark.parametrize("tier", TIERS)
def test_the_variable_turns_stronger_tiers_off(monkeypatch, tier):
    monkeypatch.setenv(TIER_VARIABLE, tier)
    needs(tier)
    report = json.loads(invoke("doctor", "--format", "json").stdout)
    assert report["tier"] == best_tier() == tier
    missing = [each for each in report["tiers"] if not each["available"]]
    assert [each["tier"] for each in missing] == list(TIERS[: TIERS.index(tier)])
    assert all(TIER_VARIABLE in each["reason"] and each["cost"] for each in missing)


def test_a_bad_tier_name_is_a_usage_error(monkeypatch):
    monkeypatch.setenv(TIER_VARIABLE, "ptrace")
    result = invoke("doctor")
    assert result.exit_code == 2
    assert "must be one of seccomp, limit, paths" in result.stderr


def test_under_another_listener_it_falls_back_and_says_why(tmp_path):
    _, stdout = run(tmp_path, ["sh", "-c", '"$0" -m corteza_conformance doctor', sys.executable])
    assert "seccomp  missing  another seccomp listener" in stdout
    assert "Faults will use tier limit." in stdout


def test_the_portable_tier_needs_no_linux_module():
    script = """
import sys
import corteza_conformance.faults.tiers as tiers
sys.modules.update(resource=None, fcntl=None)
sys.platform = "darwin"
print(tiers.best_tier(), tiers.probe()[0].reason, [name for name in sys.modules if "seccomp" in name])
"""
    stdout = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert stdout == "paths it needs Linux, and this is darwin []\n"
