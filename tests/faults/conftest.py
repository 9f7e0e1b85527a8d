import shutil
import subprocess
import sys
from functools import cache

import pytest

from tests.faults.toys import HERE


@pytest.fixture(scope="session")
def c_toy(tmp_path_factory):
    """Gives the command that runs one mode of the C toy."""

    @cache
    def build():
        if sys.platform != "linux" or not shutil.which("cc"):
            pytest.skip("it needs a C compiler on Linux")
        program = tmp_path_factory.mktemp("c") / "toy"
        subprocess.run(["cc", "-o", program, HERE / "toy_writer.c"], check=True)
        return str(program)

    return lambda mode: [build(), mode]
