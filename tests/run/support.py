import sys
from pathlib import Path


def broken_adapter(name):
    return sys.executable, str(Path(__file__).with_name("broken_adapters.py")), name


def rules_with(report, outcome):
    return {rule["id"] for rule in report["rules"] if rule["outcome"] == outcome}
