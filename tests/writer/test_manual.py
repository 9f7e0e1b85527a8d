import subprocess
import sys

from tests.pages import DOCS, code_blocks
from tests.writer.support import read


def test_the_examples_in_the_manual_run_and_lose_nothing(tmp_path):
    program = "\n".join(code_blocks(DOCS / "library.md", "python"))
    finished = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")
    records = [record for path in tmp_path.glob("**/audit/**/*.jsonl") for record in read(path)]
    types = {record["type"] for record in records}
    assert types >= {"auxiliary_exit", "delivery_end", "monitor_verdict", "tool_capture_child", "tool_capture_end"}
    assert not types & {"gap", "torn", "payload_omitted"}
    assert next(record for record in records if record["type"] == "request_end")["usage"]["cost"] > 0
