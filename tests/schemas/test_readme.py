"""The loading recipes in schemas/README.md work as printed."""

import os
import subprocess
import sys

import pytest

from tests.pages import code_blocks
from tests.schemas.corpus import FOLDER, NODE_MODULES, needs_ajv


def recipes(language):
    return code_blocks(FOLDER / "README.md", language)


def output(*command):
    environment = os.environ | {"NODE_PATH": str(NODE_MODULES)}
    return subprocess.check_output(command, cwd=FOLDER.parent, env=environment, text=True)


@pytest.mark.parametrize("recipe", recipes("python"), ids=["every file", "one file by path"])
def test_python(recipe):
    assert output(sys.executable, "-c", recipe) == "True\n"


@needs_ajv
def test_node():
    (recipe,) = recipes("js")
    assert output("node", "-e", recipe) == "true\n"
