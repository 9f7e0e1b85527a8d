import sys
from pathlib import Path

from corteza_conformance.drivers.program import Program
from corteza_conformance.engine.kinds import ABOUT
from corteza_conformance.gate.grading import grade
from corteza_conformance.gate.selection import Selection
from corteza_conformance.gate.settings import Settings
from corteza_conformance.sweep import Options, sweep

HERE = Path(__file__).parent


def toy(*quirks):
    return (sys.executable, "-I", "-S", str(HERE / "toy_host.py"), "{dir}", *quirks)


def reference(*options):
    return (sys.executable, str(HERE / "reference_host.py"), *options)


def examine(command, *kinds, jobs=1, **options):
    settings = Settings(jobs=jobs, selection=Selection(scenarios=kinds))
    return sweep(Program(command=tuple(command)), Options(**options), settings)


def report_on(command, *kinds, **options):
    return grade(examine(command, *kinds, **options), Settings(), known_keys=ABOUT)


def broken(report):
    assert not report.problems
    return {finding.rule for finding in report.findings if finding.level != "note"}


def passed(report):
    return {rule.id for rule in report.rules if rule.outcome == "pass"}
