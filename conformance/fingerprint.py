"""Tells one build of the suite from another. It is also sent to workers, so it uses only the standard library."""

from hashlib import sha256
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path


def of_installed_suite() -> str:
    """The version, and a digest of the source, since builds between releases share a version."""
    spec = find_spec("corteza_conformance")
    if spec is None or spec.origin is None:
        return "not installed"
    digest = sha256()
    for path in sorted(Path(spec.origin).parent.rglob("*.py")):
        digest.update(path.read_text("utf-8").encode())
    return f"{version('corteza-conformance')} ({digest.hexdigest()[:8]})"


if __name__ == "__channelexec__":
    globals()["channel"].send(of_installed_suite())
