"""Install the project and its peers in a scratch folder, measure them side by side, and print Markdown tables.

Needs Linux, Node.js with npm, sha256sum, and 3 GB of disk. It takes about eight minutes.

Example:
  python benchmarks/run.py --seed 7 check usage
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
RACES = (
    "check",
    "streams",
    "payloads",
    "startup",
    "append",
    "store",
    "usage",
    "redact",
    "crashes",
    "generate",
    "backup",
)
COSTS = ("turn", "body", "source", "run", "scale", "archive")


def install(scratch: Path) -> None:
    """The project is installed as users get it, from a wheel and with its bytecode compiled."""
    source = scratch / "source"  # setuptools builds inside the tree that it is given
    shutil.rmtree(source, ignore_errors=True)
    shutil.copytree(
        HERE.parent, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "node_modules")
    )
    if not (scratch / "venv").exists():
        venv.create(scratch / "venv", with_pip=True)
    pip = [scratch / "venv/bin/pip", "install", "-qq", source, "-r", HERE / "requirements.txt"]
    subprocess.run(pip, check=True, stdout=sys.stderr)
    shutil.copy(HERE / "package.json", scratch)
    subprocess.run(["npm", "install", "--silent", "--no-package-lock"], cwd=scratch, check=True, stdout=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(RACES + COSTS)} (default: all)")
    parser.add_argument("--seed", type=int, default=1, help="the seed of every input (default: 1)")
    parser.add_argument("--rounds", type=int, default=3, help="timed rounds of each row (default: 3)")
    parser.add_argument("--scratch", type=Path, help="keep the installed peers here, for the next run")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*RACES, *COSTS}:
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if missing := [tool for tool in ("node", "npm", "sha256sum") if not shutil.which(tool)]:
        parser.error(f"not on PATH: {', '.join(missing)}")
    with tempfile.TemporaryDirectory(prefix="corteza-benchmarks-") as temporary:
        scratch = Path(arguments.scratch or temporary).resolve()
        try:
            install(scratch)
        except subprocess.CalledProcessError as error:
            sys.exit(f"{error.cmd[0]} could not install the peers")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        environment["PATH"] = f"{scratch / 'venv/bin'}{os.pathsep}{os.environ['PATH']}"
        environment["NODE_PATH"] = str(scratch / "node_modules")
        names = [name for name in RACES + COSTS if name in arguments.names or not arguments.names]
        measure = ["python", "-B", HERE / "measure.py", str(arguments.seed), str(arguments.rounds), *names]
        with tempfile.TemporaryDirectory(dir=scratch) as inputs:
            environment["CORTEZA_AUDIT_DIR"] = os.path.join(inputs, "audit")
            return subprocess.run(measure, cwd=inputs, env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
