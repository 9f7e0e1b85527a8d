"""Both columns of the table are held to the kernel's headers, as a machine runs only one of them."""

import shutil
import subprocess

import pytest

from corteza_conformance.faults.seccomp.syscalls import SYSCALLS

HEADERS = {
    "x86_64": "#include <asm/unistd_64.h>",
    # The generic table, with the optional calls that arm64's own unistd.h asks for.
    "aarch64": "#define __ARCH_WANT_RENAMEAT\n#define __ARCH_WANT_NEW_STAT\n#include <asm-generic/unistd.h>",
}
FIRST_SHARED_NUMBER = 424  # from here on, a call has one number on both


def numbers_in_headers(machine):
    if not shutil.which("cc"):
        pytest.skip("it needs a C compiler")
    source = "\n".join([HEADERS[machine], *(f"{call.name} __NR_{call.name}" for call in SYSCALLS)])
    done = subprocess.run(["cc", "-E", "-P", "-"], input=source, capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"it needs the Linux headers for {machine}")
    pairs = map(str.split, done.stdout.splitlines()[-len(SYSCALLS) :])
    return {name: int(number) if number.isdigit() else None for name, number in pairs}


@pytest.mark.parametrize("machine", HEADERS)
def test_each_number_is_the_kernels(machine):
    numbers = numbers_in_headers(machine)
    for call in SYSCALLS:
        newer_than_headers = numbers[call.name] is None and call.x86_64 >= FIRST_SHARED_NUMBER
        assert getattr(call, machine) == (call.x86_64 if newer_than_headers else numbers[call.name]), call.name
