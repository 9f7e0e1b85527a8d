import json
import subprocess
import sys
from pathlib import Path

CLI = [sys.executable, "-m", "corteza_conformance"]


def cli(*arguments, **options):
    return subprocess.run([*CLI, *map(str, arguments)], capture_output=True, text=True, timeout=1500, **options)


def judged(command, *arguments, **options):
    """The exit status and the JSON report."""
    done = cli(command, "--format", "json", *arguments, **options)
    assert "Traceback" not in done.stderr
    return done.returncode, json.loads(done.stdout)


def broken_adapter(name):
    return sys.executable, str(Path(__file__).with_name("broken_adapters.py")), name


def rules_with(report, outcome):
    return {rule["id"] for rule in report["rules"] if rule["outcome"] == outcome}
