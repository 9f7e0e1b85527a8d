"""The two commands in child processes, with little memory and a locale that knows only ASCII."""

import os
import resource
import subprocess
import sys

MEMORY_BYTES = 700 << 20
CPU_SECONDS = 60
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def _cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def _run(package, arguments, options):
    done = subprocess.run(
        [sys.executable, "-m", package, *map(str, arguments)],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "timeout": 900} | options,
        env=os.environ | ASCII_LOCALE | {"MALLOC_ARENA_MAX": "1"},  # or each thread reserves 64 MiB of addresses
        preexec_fn=_cap,
    )
    assert done.returncode >= 0
    assert "Traceback" not in done.stderr
    assert "Exception ignored" not in done.stderr
    return done


def suite(*arguments, **options):
    return _run("corteza_conformance", arguments, options)


def reference(*arguments, **options):
    return _run("corteza_ref", arguments, options)
