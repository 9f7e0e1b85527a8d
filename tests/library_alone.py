"""Run by `tox -e library`, where only msgspec, google-re2 and platformdirs are installed."""

import importlib
import importlib.util
import pkgutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import corteza_ref

NEEDS_MORE = ("corteza_ref.__main__", "corteza_ref.cli", "corteza_ref.lazy_group", "corteza_ref.secret_options")

for absent in ("click", "genai_prices", "jsonschema", "corteza_conformance"):
    assert importlib.util.find_spec(absent) is None, f"{absent} is installed, so this proves nothing"

for module in pkgutil.walk_packages(corteza_ref.__path__, "corteza_ref.", onerror=lambda name: None):
    if not module.name.startswith(NEEDS_MORE):
        importlib.import_module(module.name)

with tempfile.TemporaryDirectory() as folder, corteza_ref.Writer(folder) as writer:
    with writer.turn(provider="anthropic", model="claude-sonnet-4-6") as turn:
        attempt = turn.request(provider="anthropic", model="claude-sonnet-4-6", wire="messages").attempt("{}")
        attempt.end(raw_usage={"input_tokens": 21, "output_tokens": 5})
    ending = corteza_ref.audit_read(turn.result.audit.stream).records[-1]

assert (ending["usage"]["total_tokens"], ending["usage"]["cost"]) == (26, None), ending
print("corteza_ref writes and reads with its three dependencies alone")
