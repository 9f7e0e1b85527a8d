import sys
from textwrap import dedent

import pytest

from corteza_conformance.cli.smoke import fitted_start_timeout
from corteza_conformance.drivers.adapter_process import AdapterConfig
from tests.commands import invoke
from tests.onboarding.support import PATIENT

# Speaks the protocol and records nothing. Each mistake is one edit of it.
HOLLOW = dedent("""
    import json, os, sys, time
    HELLO = {"protocol": 1, "name": "tiny", "profiles": ["core"], "notices": {"write_failure": "a", "quota": "b"}}
    out = open(1, "w")
    def send(**message):
        print(json.dumps({"id": command["id"], **message}), file=out, flush=True)
    for line in sys.stdin:
        command = json.loads(line)
        if command.get("cmd") == "request":
            send(effect="provider")
            sys.stdin.readline()
        send(result={"hello": HELLO, "begin_turn": {"turn_id": "t"}}.get(command.get("cmd"), {}))
""")
LOOP = "for line in sys.stdin:"


@pytest.fixture
def adapter(tmp_path):
    def edited(old="", new=""):
        assert old in HOLLOW
        path = tmp_path / "tiny.py"
        path.write_text(HOLLOW.replace(old, new))
        return sys.executable, "-S", str(path)

    return edited


def test_the_reference_passes_and_is_sent_on_to_run():
    result = invoke("smoke", *PATIENT)
    assert result.exit_code == 0, result.output
    assert "✓ handshake  corteza_ref" in result.output
    assert "✓ one turn" in result.output
    assert result.output.endswith("  corteza-conformance run\n")


@pytest.mark.parametrize(
    ("old", "new", "stage", "diagnosis"),
    [
        ("flush=True", "flush=False", "handshake", "no-flush"),
        (LOOP, "for line in sys.stdin.readlines():", "handshake", "no-flush"),
        ("flush=True", "flush=True, end=''", "handshake", "no-newline"),
        (LOOP, f"print('Starting', flush=True)\n{LOOP}", "handshake", "noise"),
        ('send(effect="provider")', "print('Sending', flush=True)", "one turn", "noise"),
        (LOOP, f"sys.exit('no licence')\n{LOOP}", "handshake", "exited"),
        (LOOP, "for line in [sys.stdin.readline()]:", "one turn", "exited"),
        ('command["id"]', "0", "handshake", "wrong-id"),
        ('command["id"]', "1", "one turn", "wrong-id"),
        ('"profiles": ["core"], ', "", "handshake", "bad-message"),
    ],
)
def test_each_mistake_is_named(adapter, old, new, stage, diagnosis):
    result = invoke("smoke", "--step-timeout", 120, "--", *adapter(old, new))
    assert result.exit_code == 2, result.output
    assert f"✗ {stage}" in result.output
    assert f"problem adapter-{diagnosis}\n" in result.output


def test_an_unflushed_effect_is_named(adapter):
    result = invoke("smoke", "--", *adapter("flush=True", "flush='effect' not in message"))
    assert result.exit_code == 2
    assert "adapter-no-flush" in result.output
    assert "`request`" in result.output


def test_a_missing_program_is_named(tmp_path):
    result = invoke("smoke", "--", tmp_path / "absent")
    assert result.exit_code == 2
    assert "adapter-not-started" in result.output


def test_an_adapter_that_records_nothing_fails(adapter):
    result = invoke("smoke", *PATIENT, "--", *adapter())
    assert result.exit_code == 1, result.output
    assert "✓ handshake  tiny (core)\n✗ one turn" in result.output


def test_a_slow_start_earns_a_longer_wait(adapter):
    config = AdapterConfig(command=adapter(LOOP, f"time.sleep(1)\n{LOOP}"))
    assert fitted_start_timeout(config) >= 7


def test_the_adapters_words_stay_text(adapter):
    result = invoke("smoke", *PATIENT, "--", *adapter('"tiny"', r'"tiny\n::error::x\x07"'))
    assert "\n::error" not in result.output
    assert "\x07" not in result.output
    assert "✓ handshake  tiny" in result.output
